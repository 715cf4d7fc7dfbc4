//! Finds what an expert package reaches for, without running it.
//!
//! This crate owns the review's rules and the forms of their results. It reads only through the
//! folder that it is handed, and follows no link. It knows nothing of the policy in force, and of
//! the sandbox only what [`Runtime`] says. Its answers are a best effort, and grant nothing.

/// A regular expression that is compiled once. `\b` and `\w` are ASCII, since their Unicode forms
/// are many times slower on Chinese text, and Chinese puts no space before a Latin word.
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            let source = concat!($($part),+).replace(r"\b", r"(?-u:\b)");
            let source = source.replace(r"\w", "[[:word:]]");
            regex::Regex::new(&source).expect("the pattern is valid")
        });
        &*PATTERN
    }};
}

mod component;
mod connectors;
mod credentials;
mod file;
mod finding;
mod fitness;
mod hooks;
mod kind;
mod literal;
mod needs;
mod policy;
mod prompts;
mod reach;
mod rule;
mod runtime;
mod sarif;
mod script;
mod since;
mod summary;
mod syntax;
mod text;
mod walk;

use std::io;

use cap_std::fs::Dir;
use guildhall_package::{Contents, Package};
use rayon::prelude::*;

pub use crate::finding::{Finding, Level};
pub use crate::fitness::Fitness;
pub use crate::reach::{Reach, SecretUse};
pub use crate::runtime::Runtime;
pub use crate::sarif::sarif;

use crate::file::File;
use crate::since::Snapshot;

/// Reviews the package in `folder`. What cannot be read is a finding, and not an error.
pub fn examine(
    folder: &Dir,
    package: &Package,
    contents: &Contents,
    runtime: &Runtime,
) -> io::Result<Reach> {
    let (paths, unread) = walk::walk(folder)?;
    let context = prompts::Context::new(package.name(), contents, runtime, &paths);
    let mut files: Vec<_> =
        paths.par_iter().map(|path| File::read(folder, path, &context)).collect();
    files.extend(unread);
    let commands = hooks::command_lines(folder, &contents.hooks);
    let mut findings = hooks::judge(&contents.hooks, &commands, &files, runtime);
    let snapshot = Snapshot::of(package, contents, &files);
    files.extend(commands);

    findings.extend(script::judge(&files));
    findings.extend(needs::judge(&files, runtime));
    findings.extend(files.iter_mut().flat_map(|file| file.findings.drain(..)));
    Ok(Reach::new(package.name(), contents, &files, findings, snapshot))
}

#[cfg(test)]
mod tests;
