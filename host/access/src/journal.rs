//! The journal: what each of the user's files was before a run changed it, and how the run left it.
//!
//! A record holds two states and not an operation, so an undo can stop and start anywhere. The one
//! exception is a rename of a directory or a large file, whose contents are not copied.
//!
//! The run's versions are told from everyone else's by [`Stamp`]: one is taken after each change,
//! and compared before the next.

mod databases;
mod history;
mod originals;
mod recorder;
mod stamp;
mod stamp_log;
mod state;
mod undo;

use std::io;
use std::path::PathBuf;

pub(crate) use self::databases::is_shared_memory_file;
pub use self::history::{History, NetChange};
pub use self::originals::{Originals, Removal};
pub use self::recorder::Journal;
pub(crate) use self::recorder::{CallContext, Expected, Offer, Touched, WriteKind, WriterPath};
pub use self::stamp::Stamp;
pub use self::stamp_log::StampLog;
pub use self::state::State;
pub use self::undo::Undone;
use crate::HostFolder;

/// A path in one of the user's directories.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub root: PathBuf,
    pub path: String,
}

/// A [`Location`] with the handle of its root.
#[derive(Clone)]
pub(crate) struct JournalPath {
    root: HostFolder,
    location: Location,
}

/// Records are numbered in one sequence across all runs.
pub type RecordId = i64;

/// An interval in which one run alone changed one location.
#[derive(Clone, Debug)]
pub struct Record {
    /// It is assigned by [`Ledger::insert`].
    pub id: RecordId,
    pub location: Location,
    pub before: State,
    pub before_stamp: Option<Stamp>,
    /// `None` while the record is open, and if someone else replaced the run's version before it was
    /// hashed. For a rename it is the state at the destination, or `Absent` if the rename failed.
    pub after: Option<State>,
    pub after_stamp: Option<Stamp>,
    pub rename: Option<Rename>,
}

/// The destination of a record that moved its location with everything beneath it.
#[derive(Clone, Debug)]
pub struct Rename {
    /// Relative to the same root.
    pub destination: String,
    /// The rename that this one reverses, if an undo made it.
    pub reverts: Option<RecordId>,
}

/// Which run a record belongs to, relative to the run whose [`History`] is being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    ThisRun,
    /// A run that the user has asked to undo, so its versions may be discarded.
    UndoneRun,
    Undo,
    OtherRun,
}

/// The values that close a [`Record`].
#[derive(Clone, Debug)]
pub struct RecordEnd {
    pub id: RecordId,
    pub after: Option<State>,
    pub after_stamp: Stamp,
}

/// Where one run's records are stored.
pub trait Ledger: Send + Sync {
    /// Adds open records and returns their ids. With `is_durable`, they are synced to disk first.
    fn insert(&self, records: &[Record], is_durable: bool) -> io::Result<Vec<RecordId>>;

    /// Clears a record's `after` and `after_stamp`.
    fn reopen(&self, id: RecordId) -> io::Result<()>;

    fn close(&self, ends: &[RecordEnd]) -> io::Result<()>;
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum JournalError {
    /// The user's file cannot be read, or is being modified too often to copy.
    #[error("its original cannot be kept: {0}")]
    Source(io::Error),
    /// The journal cannot be written, so no further change is safe.
    #[error("its original cannot be kept: the journal cannot be written: {0}")]
    Storage(io::Error),
    /// The change itself failed, was interrupted, or exceeded a quota.
    #[error(transparent)]
    Operation(io::Error),
}

impl Location {
    fn with_path(&self, path: String) -> Self {
        Self { root: self.root.clone(), path }
    }

    /// Returns the part of the path after `ancestor`, which is empty or starts with a slash.
    fn strip_ancestor(&self, ancestor: &Self) -> Option<&str> {
        let suffix = self.path.strip_prefix(&ancestor.path)?;
        (self.root == ancestor.root && (suffix.is_empty() || suffix.starts_with('/')))
            .then_some(suffix)
    }
}

impl JournalPath {
    pub(crate) fn new(root: &HostFolder, path: &str) -> Self {
        let location = Location { root: root.path.clone(), path: path.into() };
        Self { root: root.clone(), location }
    }

    pub(crate) fn has_same_root(&self, other: &Self) -> bool {
        self.location.root == other.location.root
    }

    fn find_target(&self) -> io::Result<state::Target<'_>> {
        state::Target::find(&self.root, &self.location.path)
    }
}

impl Record {
    fn is_open(&self) -> bool {
        self.after.is_none() && self.after_stamp.is_none()
    }
}
