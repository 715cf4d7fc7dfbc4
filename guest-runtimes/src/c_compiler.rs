//! A C compiler for WASI: the clang inside zig, which PyPI has for every platform.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::recipe::{cache, checkout};
use crate::{registry, tree};

pub(crate) const TOOLCHAIN: &str = "guest-runtimes/node/toolchain";
const PIN: &str = "zig.txt";

pub(crate) fn install() -> Result<()> {
    let (source, folder) = (checkout().join(TOOLCHAIN), folder()?);
    if fs::read(folder.join(PIN)).ok() != Some(fs::read(source.join(PIN))?) {
        tree::make_empty(&folder)?;
        registry::install_wheels(&source.join(PIN), &folder, &[])?;
    }
    for (name, path) in tree::files(&source)? {
        fs::copy(path, folder.join(name))?;
    }
    Ok(())
}

/// The environment in which a guest's build scripts find the compiler, once it is installed.
pub(crate) fn settings() -> Result<[(&'static str, OsString); 5]> {
    let folder = folder()?;
    Ok([
        ("CC_wasm32_wasip2", folder.join("cc").into()),
        ("AR_wasm32_wasip2", folder.join("ar").into()),
        ("ZIG_GLOBAL_CACHE_DIR", folder.join("cache").into()),
        ("ZIG_LOCAL_CACHE_DIR", folder.join("cache").into()),
        // QuickJS's build script would download another compiler.
        ("RQUICKJS_SYS_NO_WASI_SDK", "1".into()),
    ])
}

/// Installs the compiler and returns a command that runs it. It caches what it compiles.
pub(crate) fn create_command() -> Result<Command> {
    install()?;
    let mut compiler = Command::new(folder()?.join("cc"));
    compiler.envs(settings()?);
    Ok(compiler)
}

fn folder() -> Result<PathBuf> {
    Ok(cache()?.join("zig"))
}
