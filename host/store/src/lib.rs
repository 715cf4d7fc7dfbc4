//! The database: runs, each mission's events, each member's transcript, the audit log, and the
//! journal of file changes.
//!
//! All of Guildhall's SQL is in this crate. It decides nothing, and knows no model or engine.

mod audit;
mod batch;
mod changes;
mod database;
mod inquiries;
mod integrity;
mod policy_files;
mod runs;
mod schema;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::Transaction;

pub use crate::audit::AuditRow;
pub use crate::batch::Batch;
pub use crate::changes::ExpiredRecords;
use crate::database::Database;
pub use crate::policy_files::PolicyFiles;
pub use crate::runs::{NewRun, Run, RunId, RunKind, Which};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "{} is damaged or is not Guildhall's database ({detail}). It has not been changed. Restore \
         it, or move it away to start with an empty one", path.display()
    )]
    Damaged { path: PathBuf, detail: String },
    #[error("{} was written by a newer Guildhall (format {found}). Upgrade Guildhall", path.display())]
    Newer { path: PathBuf, found: u32 },
    #[error("the database failed: {0}")]
    Sqlite(#[source] rusqlite::Error),
    #[error("the database holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("cannot open the database: {0}")]
    Io(#[from] std::io::Error),
}

impl StoreError {
    /// For `map_err`: adds `path` to the message of an I/O error.
    fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io(io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }
}

pub struct Store(Mutex<Database>);

impl Store {
    /// Opens the database, and creates or migrates it first if it needs that.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        schema::open(path, schema::MIGRATIONS).map(|database| Self(Mutex::new(database)))
    }

    fn connection(&self) -> MutexGuard<'_, Database> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Commits a transaction. It survives the end of the process at once, and a power failure from
    /// the next checkpoint.
    fn write<T>(
        &self,
        write: impl FnOnce(&Transaction<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.connection().run_transaction(write)
    }

    /// Like [`Self::write`], but syncs the write-ahead log before it returns, so this commit and
    /// every earlier one survive a power failure. A transaction that changes nothing syncs nothing.
    fn write_durably<T>(
        &self,
        write: impl FnOnce(&Transaction<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut connection = self.connection();
        // SQLite does not allow this pragma inside a transaction.
        connection.pragma_update(None, "synchronous", "FULL")?;
        let result = connection.run_transaction(write);
        let restored = connection.pragma_update(None, "synchronous", "NORMAL");
        let value = result?;
        restored?;
        Ok(value)
    }
}

/// Appends `suffix` to the file name, as SQLite does for its `-wal` and `-shm` files.
fn add_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

fn timestamp(microseconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(microseconds).unwrap_or_default()
}

fn as_text<S: serde::Serializer>(at: &jiff::Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(at)
}
