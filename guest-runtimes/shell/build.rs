fn main() {
    // The interpreter recurses deeply; the default of 1 MiB overflows on ordinary scripts.
    println!("cargo::rustc-link-arg-bins=-zstack-size=8388608");
}
