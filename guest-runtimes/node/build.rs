fn main() {
    // More than `STACK` in lib.rs, so that QuickJS throws before this runs out and traps.
    println!("cargo::rustc-link-arg-cdylib=-zstack-size=4194304");
}
