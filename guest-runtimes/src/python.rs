//! Python: CPython from componentize-py, with the launcher in `python/` already imported.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::recipe::{Recipe, checkout, run};
use crate::settle::settle;
use crate::{c_compiler, cargo, registry, sqlite, tree};

const SOURCE: &str = "guest-runtimes/python";
pub(crate) const WHEELS: &str = "guest-runtimes/python/bundled.txt";

pub(crate) const RECIPE: Recipe = Recipe {
    name: "python",
    inputs: &[
        SOURCE,
        c_compiler::TOOLCHAIN,
        "guest-runtimes/src/component.rs",
        "guest-runtimes/src/python.rs",
        "guest-runtimes/src/settle.rs",
        "guest-runtimes/src/sqlite.rs",
    ],
    build: |work| {
        let site = work.join("site");
        install_bundled(&site)?;
        let source = stage_source(work)?;
        compile_native(&source, &sqlite::compile(work, &source)?)?;
        settle(&sqlite::redirect_calls(&componentize(work, "snapshot", &site)?)?)
    },
};

pub(crate) fn install_bundled(site: &Path) -> Result<()> {
    // Asks for one platform's wheels on every machine, so that one hash pins each.
    let guest = ["--python-version=3.14", "--platform=manylinux_2_28_x86_64"];
    registry::install_wheels(&checkout().join(WHEELS), site, &guest)
}

/// Runs the Python module `app` inside the guest's own interpreter and returns the snapshot.
///
/// The module finds `folder` at `/1`, and may write to it.
pub(crate) fn componentize(work: &Path, app: &str, folder: &Path) -> Result<Vec<u8>> {
    let (tool, source, output) = (work.join("tool"), stage_source(work)?, work.join("out.wasm"));
    registry::install_wheels(&source.join("build-tools.txt"), &tool, &[])?;

    // Without a virtual environment, the tool puts the machine's own packages on the guest's path.
    let empty_environment = work.join("environment");
    fs::create_dir_all(empty_environment.join("lib/site-packages"))?;

    let mut command = Command::new("python3");
    command.args(["-c", "import componentize_py; componentize_py.script()"]);
    command.env("PYTHONPATH", tool).env("VIRTUAL_ENV", empty_environment).current_dir(work);
    command.args(["--wit-path", guildhall_wit::DIR, "--wit-path"]).arg(source.join("world.wit"));
    command.args(["--world", "guildhall:python/interpreter", "componentize", app]);
    for path in [&source, folder] {
        command.arg("--python-path").arg(path);
    }
    run(command.arg("--output").arg(&output))?;
    Ok(fs::read(output)?)
}

/// Returns the copy of [`SOURCE`] in `work`, which the first call makes.
fn stage_source(work: &Path) -> Result<PathBuf> {
    let source = work.join("source");
    if !source.exists() {
        tree::mirror(&checkout().join(SOURCE), &source)?;
    }
    Ok(source)
}

pub(crate) fn stage_native() -> Result<PathBuf> {
    cargo::stage(&format!("{SOURCE}/native"))
}

/// Builds `native/` with `objects` into `source`. componentize-py links in each extension module
/// that it finds on the path.
fn compile_native(source: &Path, objects: &[PathBuf]) -> Result<()> {
    let linker_options = [
        "-shared",
        "--experimental-pic",
        "--unresolved-symbols=import-dynamic",
        "--skip-wit-component",
    ];
    let mut rustc = cargo::command(&stage_native()?)?;
    rustc.args(["rustc", "--release", "--locked", "--"]);
    rustc.args(["-Crelocation-model=pic", "-Clink-self-contained=no"]);
    rustc.args(linker_options.map(|option| format!("-Clink-arg={option}")));
    run(rustc.args(objects.iter().map(|object| format!("-Clink-arg={}", object.display()))))?;
    let library = cargo::get_output_directory()?.join("guildhall_native.wasm");
    fs::copy(library, source.join("_guildhall_native.cpython-314-wasm32-wasi.so"))?;
    Ok(())
}
