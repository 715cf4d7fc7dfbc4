//! The example team with its Rust components in place, and what `demo` needs to run it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::recipe::{Recipe, checkout};
use crate::{cargo, tree};

const EXAMPLE: &str = "guest-examples/expense-audit";

pub(crate) const RECIPE: Recipe =
    Recipe { name: "demo", inputs: &[EXAMPLE, "guest-runtimes/src/examples.rs"], build };

/// Each component as cargo names it, and its place in the package.
const COMPONENTS: [(&str, &str); 2] = [
    ("flag-expenses.wasm", "package/bin/flag-expenses.wasm"),
    ("mask_cards.wasm", "package/hooks/mask-cards.wasm"),
];

fn build(work: &Path) -> Result<Vec<u8>> {
    let built = cargo::build(&stage()?)?;
    tree::mirror(&checkout().join(EXAMPLE), work)?;
    fs::remove_dir_all(work.join("components"))?;
    for (component, place) in COMPONENTS {
        fs::create_dir_all(work.join(place).with_file_name(""))?;
        fs::copy(built.join(component), work.join(place))?;
    }
    tree::archive(work)
}

pub(crate) fn stage() -> Result<PathBuf> {
    cargo::stage(&format!("{EXAMPLE}/components"))
}
