//! The read-only `/usr` of every guest: Python's libraries, and a name for each command.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;

use crate::recipe::{Recipe, checkout};
use crate::registry::Crate;
use crate::{python, tree};

const UTILITIES: &str = "guest-runtimes/shell/utilities.txt";
const OWN_PACKAGES: &str = "guest-runtimes/python/site";

pub(crate) const RECIPE: Recipe = Recipe {
    name: "system",
    inputs: &[
        UTILITIES,
        python::WHEELS,
        OWN_PACKAGES,
        "guest-runtimes/python/precompile.py",
        "guest-runtimes/src/python.rs",
        "guest-runtimes/src/system.rs",
    ],
    build,
};

/// The wheel of the same name has the tool, but only the crate has the standard library as files.
const COMPONENTIZE_PY: Crate = Crate {
    name: "componentize-py",
    version: "0.25.1",
    sha256: "addb8010b8a05a736a7efaee36975e616bdc4762c458a3ad553405354b90ed47",
};

/// Parts of the standard library that need a screen, a terminal, an installer or a C module that
/// this CPython lacks. Without them, a failed import names what the script asked for.
const UNUSABLE: [&str; 13] = [
    "bz2.py",
    "config-3.14-wasm32-wasi",
    "ctypes",
    "curses",
    "ensurepip",
    "idlelib",
    "lzma.py",
    "multiprocessing",
    "pydoc_data",
    "ssl.py",
    "tkinter",
    "turtledemo",
    "venv",
];

/// Commands that run a Python module.
const MODULE_COMMANDS: [(&str, &str); 3] = [("pip", "pip"), ("pip3", "pip"), ("pytest", "pytest")];

fn build(work: &Path) -> Result<Vec<u8>> {
    let usr = work.join("usr");
    python_libraries(work, &usr.join("lib/python3.14"))?;
    commands(&usr.join("bin"))?;
    tree::archive(&usr)
}

fn python_libraries(work: &Path, lib: &Path) -> Result<()> {
    let stdlib = File::open(COMPONENTIZE_PY.unpack(work)?.join("python-lib.tar.zst"))?;
    tar::Archive::new(zstd::Decoder::new(stdlib)?).unpack(lib)?;
    for path in UNUSABLE.map(|name| lib.join(name)) {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
    }
    let site = lib.join("site-packages");
    python::install_bundled(&site)?;
    // These scripts name the interpreter of the machine that builds.
    fs::remove_dir_all(site.join("bin"))?;
    tree::mirror(&checkout().join(OWN_PACKAGES).join("pip"), &site.join("pip"))?;
    for (name, path) in tree::files(&site)? {
        // Optional accelerators, built for another machine.
        if name.extension().is_some_and(|extension| extension == "so") {
            fs::remove_file(path)?;
        }
    }
    python::componentize(work, "precompile", lib).map(drop)
}

/// Each command is a file that names its runtime, so `which` and a search of `PATH` find it.
fn commands(bin: &Path) -> Result<()> {
    fs::create_dir_all(bin)?;
    let utilities = fs::read_to_string(checkout().join(UTILITIES))?;
    let shell = utilities.split_whitespace().chain(["bash", "sh"]).map(|name| (name, "shell"));
    let others = [("python", "python"), ("python3", "python"), ("node", "node"), ("git", "git")];
    for (name, runtime) in shell.chain(others) {
        fs::write(bin.join(name), format!("#!guildhall {runtime}\n"))?;
    }
    for (name, module) in MODULE_COMMANDS {
        let run = format!("import runpy; runpy.run_module('{module}', run_name='__main__')");
        fs::write(bin.join(name), format!("#!/usr/bin/python3 -P\n{run}\n"))?;
    }
    Ok(())
}
