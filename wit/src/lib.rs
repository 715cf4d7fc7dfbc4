//! Locates the guest contract for build scripts. It owns no bindings and knows no engine.

/// A folder with the `guildhall:expert` package, and WASI's own definitions under `deps/`.
pub const DIR: &str = concat!(env!("OUT_DIR"), "/wit");
