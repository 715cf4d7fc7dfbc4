//! Runs cargo on the Rust guests, which compile only once a recipe has staged them:
//! `cargo run --release --bin guest-cargo -- clippy`.

fn main() -> anyhow::Result<()> {
    guildhall_guests::cargo(&std::env::args_os().skip(1).collect::<Vec<_>>())
}
