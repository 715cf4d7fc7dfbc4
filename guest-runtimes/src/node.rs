//! Node: QuickJS and parts of wasm-rquickjs's Node API, patched, with `node/js/` loaded.
//!
//! JavaScript is not compiled in but handed over for the snapshot, so a change to it compiles nothing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::recipe::Recipe;
use crate::registry::Crate;
use crate::{c_compiler, cargo, snapshot, tree};

const WORKSPACE: &str = "guest-runtimes/node";
/// Where the stage keeps wasm-rquickjs's built-in modules. `node/natives/lib.rs` names it too.
const SKELETON: &str = "wasm-rquickjs";

pub(crate) const RECIPE: Recipe = Recipe {
    name: "node",
    inputs: &[
        WORKSPACE,
        "guest-runtimes/src/component.rs",
        "guest-runtimes/src/node.rs",
        "guest-runtimes/src/snapshot.rs",
    ],
    build,
};

const QUICKJS: Crate = Crate {
    name: "rquickjs-sys",
    version: "0.14.0",
    sha256: "cee271d0eeba64f0915b846cb7ae02e16faf3dfdffdca91731101d9d30fe3423",
};

/// A generator of components. Only the modules of its skeleton that do no I/O are used.
const WASM_RQUICKJS: Crate = Crate {
    name: "wasm-rquickjs",
    version: "0.4.14",
    sha256: "29216875b0cb88b95f03503ebcf9402e3a2b8926242761e277dbf02379b5289d",
};

fn build(_work: &Path) -> Result<Vec<u8>> {
    let workspace = stage()?;
    let component = fs::read(cargo::build(&workspace)?.join("node.wasm"))?;
    let folders = [("skeleton/", cargo::stage_root()?.join(SKELETON)), ("", workspace.join("js"))];
    let mut sources = String::new();
    for (prefix, folder) in folders {
        for (name, path) in tree::files(&folder)? {
            if name.extension().is_some_and(|extension| extension == "js") {
                sources += &format!("{prefix}{}\0{}\0", name.display(), fs::read_to_string(path)?);
            }
        }
    }
    snapshot::take(&component, sources.as_bytes())
}

pub(crate) fn stage() -> Result<PathBuf> {
    c_compiler::install()?;
    let (workspace, root) = (cargo::stage(WORKSPACE)?, cargo::stage_root()?);
    let patches = workspace.join("patches");
    tree::mirror(&QUICKJS.patched(&patches.join("quickjs"))?, &root.join("rquickjs-sys"))?;
    let generator = WASM_RQUICKJS.patched(&patches.join("wasm-rquickjs"))?;
    tree::mirror(&generator.join("skeleton/src/builtin"), &root.join(SKELETON))?;
    Ok(workspace)
}
