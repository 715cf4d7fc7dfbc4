//! The sandbox's `git`, which only reads.
//!
//! gix reads objects, references and the index. Every path that it finds there is judged by the
//! member's view before it is shown, and every file of the work tree is read through that view. No
//! filter, hook, driver or other program of a repository's configuration is ever run.

mod arguments;
mod attributes;
mod changes;
mod commands;
mod dates;
mod error;
mod history;
mod lines;
mod pretty;
mod references;
mod renames;
mod report;
mod repository;
mod revision;
mod scope;
mod text;
mod untracked;
mod worktree;

use std::io::Write;

use guildhall_access::{AuditEvent, View, abridge};
use guildhall_policy::GuestPath;

use crate::error::Error;
pub use crate::lines::write_unified_diff;

/// One run of the command.
pub struct Invocation<'a> {
    pub view: &'a View,
    /// Without the command's own name.
    pub words: &'a [String],
    pub cwd: GuestPath,
    pub time_zone: &'a str,
    /// Asked often, since this work cannot be interrupted from outside.
    pub is_stopped: &'a dyn Fn() -> bool,
}

/// Gives the exit status.
pub fn run(invocation: Invocation<'_>, stdout: &mut dyn Write, stderr: &mut dyn Write) -> u8 {
    let view = invocation.view;
    let ran = commands::dispatch(invocation, stdout, stderr);
    let error = match stdout.flush().map_err(Error::from).and(ran) {
        Ok(status) => return status,
        Err(error) => error,
    };
    if let Error::Lacks(what) | Error::Writes(what) = &error {
        view.trail().push(AuditEvent::Missing { command: abridge(&format!("git {what}")) });
    }
    if !matches!(error, Error::Stopped) {
        drop(writeln!(stderr, "fatal: {error}"));
    }
    error.status()
}
