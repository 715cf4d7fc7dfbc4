//! Detecting damage to the database file.

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rusqlite::{ErrorCode, OpenFlags};

use crate::{StoreError, add_suffix, database};

/// SQLite's smallest page. It would initialize a file of zero or one bytes as a new database.
const MIN_DATABASE_BYTES: u64 = 512;

/// Damage by the storage device leaves a file's stamp as it was, and shows only as a failed query.
static CORRUPTION_ERROR_COUNT: AtomicU64 = AtomicU64::new(0);

/// Returns how many queries of this process have failed on a corrupt page.
pub(crate) fn count_corruption_errors() -> u64 {
    CORRUPTION_ERROR_COUNT.load(Relaxed)
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        if is_corruption(&error) {
            CORRUPTION_ERROR_COUNT.fetch_add(1, Relaxed);
        }
        Self::Sqlite(error)
    }
}

impl StoreError {
    /// Converts SQLite's report of corruption to [`Self::Damaged`], which names the file.
    pub(crate) fn with_path(self, path: &Path) -> Self {
        match self {
            Self::Sqlite(error) if is_corruption(&error) => {
                Self::Damaged { path: path.into(), detail: error.to_string() }
            }
            error => error,
        }
    }
}

fn is_corruption(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

/// Reads the whole database, through a read-only connection that has no pages cached.
pub(crate) fn check_database(path: &Path) -> Result<(), StoreError> {
    let size_bytes = path.metadata().map_err(StoreError::file(path))?.len();
    match find_damage(path, size_bytes) {
        Ok(None) => Ok(()),
        Ok(Some(detail)) => Err(StoreError::Damaged { path: path.into(), detail }),
        Err(error) => Err(StoreError::Sqlite(error).with_path(path)),
    }
}

fn find_damage(path: &Path, size_bytes: u64) -> rusqlite::Result<Option<String>> {
    let truncated = Some(format!("it is truncated to {size_bytes} bytes"));
    if size_bytes < MIN_DATABASE_BYTES {
        return Ok(truncated);
    }
    let connection = database::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let report: String = connection.query_one("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if report != "ok" {
        return Ok(Some(report.lines().last().unwrap_or_default().into()));
    }
    // SQLite reads the missing end of a page as zeros. A checkpoint that ran out of disk space also
    // leaves part of a page, but then the log still has that page.
    let page_bytes: u32 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
    let has_wal = add_suffix(path, "-wal").metadata().is_ok_and(|metadata| metadata.len() > 0);
    Ok(truncated.filter(|_| !has_wal && !size_bytes.is_multiple_of(page_bytes.into())))
}
