//! Builds the guests, and tells `src/lib.rs` where they are.

fn main() -> anyhow::Result<()> {
    for input in guildhall_guests::inputs() {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    for guest in guildhall_guests::build()? {
        std::fs::copy(&guest.path, out.join(guest.name).with_extension("zst"))?;
        std::fs::write(out.join(guest.name).with_extension("sha256"), guest.digest)?;
    }
    Ok(())
}
