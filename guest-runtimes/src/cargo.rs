//! Runs cargo for WASI from inside the host's own cargo build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::recipe::{cache, checkout, run};
use crate::{c_compiler, tree};

const TARGET: &str = "wasm32-wasip2";

/// What the outer cargo sets for the host. Left in place, clippy and the host's linker flags
/// would apply to the guests.
const HOST_SETTINGS: [&str; 6] = [
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WRAPPER",
    "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_INCREMENTAL",
    "CLIPPY_CONF_DIR",
];

/// The copy of the checkout's layout in which guests compile. Its `wit/` has WASI's definitions.
pub(crate) fn stage_root() -> Result<PathBuf> {
    Ok(cache()?.join("stage"))
}

/// Copies a guest workspace of the checkout into the stage, and returns the copy.
pub(crate) fn stage(workspace: &str) -> Result<PathBuf> {
    let root = stage_root()?;
    tree::mirror(Path::new(guildhall_wit::DIR), &root.join("wit"))?;
    tree::mirror(&checkout().join(workspace), &root.join(workspace))?;
    Ok(root.join(workspace))
}

/// Builds a staged workspace and returns the folder that holds its components.
pub(crate) fn build(workspace: &Path) -> Result<PathBuf> {
    run(command(workspace)?.args(["build", "--release", "--locked"]))?;
    get_output_directory()
}

pub(crate) fn get_output_directory() -> Result<PathBuf> {
    Ok(target_dir()?.join(TARGET).join("release"))
}

pub(crate) fn command(workspace: &Path) -> Result<Command> {
    target()?;
    let mut cargo = Command::new("cargo");
    for name in HOST_SETTINGS {
        cargo.env_remove(name);
    }
    // A build folder shared with the outer cargo, which holds its lock, would deadlock.
    cargo.env("CARGO_TARGET_DIR", target_dir()?).env("CARGO_BUILD_BUILD_DIR", target_dir()?);
    cargo.env("CARGO_BUILD_TARGET", TARGET).current_dir(workspace);
    cargo.envs(c_compiler::settings()?);
    Ok(cargo)
}

fn target_dir() -> Result<PathBuf> {
    Ok(cache()?.join("target"))
}

/// The guests' target, which is added to the toolchain if it is missing.
fn target() -> Result<&'static str> {
    let libdir = run(Command::new("rustc").args(["--print=target-libdir", "--target", TARGET]))?;
    if fs::read_dir(libdir.trim()).is_err() {
        run(Command::new("rustup").args(["target", "add", TARGET])).with_context(|| {
            format!("Rust's {TARGET} target is missing: add it with `rustup target add {TARGET}`")
        })?;
    }
    Ok(TARGET)
}
