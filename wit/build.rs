//! Puts our WIT beside WASI's, which comes from the wasmtime-wasi-http crate that Cargo.lock pins.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?).join("wit");
    copy_wit(Path::new("."), &out)?;
    copy_wit(&wasmtime_wasi_http()?.join("wit/deps"), &out.join("deps"))
}

fn copy_wit(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    println!("cargo::rerun-if-changed={}", from.display());
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "wit") {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

#[expect(clippy::disallowed_methods, reason = "this is the build, not the host")]
fn wasmtime_wasi_http() -> Result<PathBuf> {
    let output = Command::new(env::var("CARGO")?)
        .args(["metadata", "--format-version=1", "--locked", "--filter-platform"])
        .arg(env::var("HOST")?)
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "wasmtime-wasi-http");
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.context("wasmtime-wasi-http is not in Cargo.lock")?).with_file_name(""))
}
