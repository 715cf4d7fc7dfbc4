//! Builds the guests that Guildhall embeds, one recipe each, from pinned registry packages.
//!
//! This crate owns the guest build and its cache. It knows nothing of the host, which is handed
//! the finished bytes.

#![expect(clippy::disallowed_methods, reason = "this is the build, not the host")]

mod c_compiler;
mod cargo;
mod component;
mod examples;
mod node;
mod python;
mod recipe;
mod registry;
mod settle;
mod shell;
mod snapshot;
mod sqlite;
mod system;
mod tree;

use std::ffi::OsString;

use anyhow::Result;

pub use crate::recipe::Artifact;
use crate::recipe::Recipe;

const RECIPES: [Recipe; 5] =
    [python::RECIPE, system::RECIPE, shell::RECIPE, node::RECIPE, examples::RECIPE];

/// Builds every guest that the cache does not hold yet.
pub fn build() -> Result<Vec<Artifact>> {
    RECIPES.iter().map(Recipe::artifact).collect()
}

/// The files and folders that [`build`] reads, relative to the checkout.
pub fn inputs() -> impl Iterator<Item = &'static str> {
    RECIPES.iter().flat_map(|recipe| recipe.inputs).copied()
}

/// Runs a cargo command in each guest workspace, as the recipes stage them.
pub fn cargo(args: &[OsString]) -> Result<()> {
    for workspace in [python::stage_native, shell::stage, node::stage, examples::stage] {
        let _lock = recipe::lock()?;
        print!("{}", recipe::run(cargo::command(&workspace()?)?.args(args))?);
    }
    Ok(())
}
