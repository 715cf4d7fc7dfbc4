//! The sandbox beside its peers: `benches/run sandbox [FILTER]`.
//!
//! Each sandboxed call is a fresh instance under the built-in policy, and commits its audit rows.
//! A row runs if its name contains the filter.

#![expect(clippy::disallowed_methods, reason = "the peers are programs of the host")]

mod busy;
mod component;
mod files;
mod first_use;
mod growth;
mod memory;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/e2e/support/server.rs"]
mod model;
mod peers;
mod python;
mod real;
mod servers;
mod stage;
mod table;
mod tools;
mod usage;

use std::env;

use crate::stage::Stage;
use crate::table::Table;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    // cargo adds `--bench`.
    let filter = env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let (stage, table) = (Stage::new()?, Table::new(filter.unwrap_or_default()));
    for rows in [component::rows, python::rows, real::rows, files::rows, first_use::rows] {
        rows(&stage, &table)?;
    }
    tools::rows(&stage, &table)?;
    busy::rows(&stage, &table)?;
    println!(
        "\n| Work | Size | At that size | At ten times that | Time grows |\n|---|---|---|---|---|"
    );
    growth::rows(&stage, &table)
}
