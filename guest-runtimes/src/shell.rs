//! The shell: bashkit, patched, inside the small program in `shell/`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::recipe::Recipe;
use crate::registry::Crate;
use crate::{cargo, tree};

const WORKSPACE: &str = "guest-runtimes/shell";

pub(crate) const RECIPE: Recipe =
    Recipe { name: "shell", inputs: &[WORKSPACE, "guest-runtimes/src/shell.rs"], build };

const BASHKIT: Crate = Crate {
    name: "bashkit",
    version: "0.20.2",
    sha256: "f1b90af3743cfadbd07957b760b5bb91dc2137526e8d2b38aca902c23598891f",
};

fn build(_work: &Path) -> Result<Vec<u8>> {
    Ok(fs::read(cargo::build(&stage()?)?.join("shell.wasm"))?)
}

pub(crate) fn stage() -> Result<PathBuf> {
    let workspace = cargo::stage(WORKSPACE)?;
    let bashkit = BASHKIT.patched(&workspace.join("patches"))?;
    tree::mirror(&bashkit, &cargo::stage_root()?.join("bashkit"))?;
    Ok(workspace)
}
