//! A connection that does not write to a damaged database.
//!
//! In WAL mode only a checkpoint changes the database file. Guildhall makes every checkpoint
//! itself, under the lock file, and then records the file's stamp there. Any other stamp means that
//! something else has changed the file, or that a checkpoint was killed, and calls for a full check.

use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use guildhall_fs::{FileStamp, LockMode, LockWait};
use log::Level;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use crate::{StoreError, integrity};

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// After this long without the lock file, closing leaves the checkpoint to the next process.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
/// SQLite's default for automatic checkpoints.
const CHECKPOINT_PAGE_COUNT: i32 = 1000;

pub(crate) struct Database {
    /// `None` only while it is dropped.
    connection: Option<Connection>,
    path: PathBuf,
    /// The file's stamp when it was last known to be intact.
    intact_stamp: FileStamp,
    /// [`integrity::count_corruption_errors`] at that time.
    corruption_error_count: u64,
    wal_page_count: Arc<AtomicI32>,
}

/// The locked file that serializes creation, migration, checks and checkpoints, and holds the stamp.
pub(crate) struct DatabaseLock(File);

impl DatabaseLock {
    pub(crate) fn acquire(database_path: &Path) -> Result<Self, StoreError> {
        let path = database_path.with_extension("lock");
        let file = guildhall_fs::acquire_lock(&path, LockMode::Exclusive, Level::Warn);
        file.map(Self).map_err(StoreError::file(&path))
    }

    fn try_acquire(database_path: &Path, timeout: Duration) -> io::Result<Option<Self>> {
        let path = database_path.with_extension("lock");
        let file = guildhall_fs::open_lock_file(&path)?;
        let mut wait = LockWait::new(&path, Level::Warn);
        while !guildhall_fs::try_lock(&file, LockMode::Exclusive)? {
            if wait.elapsed() >= timeout {
                return Ok(None);
            }
            thread::sleep(wait.record_retry());
        }
        Ok(Some(Self(file)))
    }

    fn has_stamp(&self, stamp: FileStamp) -> bool {
        let expected = stamp.to_string().into_bytes();
        let mut recorded = vec![0; expected.len()];
        self.0.read_exact_at(&mut recorded, 0).is_ok() && recorded == expected
    }

    /// It is not synced, and may fail on a full disk: a lost stamp costs only a full check.
    fn record_stamp(&self, stamp: FileStamp) {
        if let Err(error) = self.0.write_all_at(stamp.to_string().as_bytes(), 0) {
            log::info!("cannot record the database's stamp: {error}");
        }
    }

    /// Returns the stamp of the database, after a full check if that is not the recorded one.
    fn verify_database(&self, path: &Path) -> Result<FileStamp, StoreError> {
        let stamp = read_stamp(path)?;
        if !self.has_stamp(stamp) {
            integrity::check_database(path)?;
            self.record_stamp(stamp);
        }
        Ok(stamp)
    }

    fn clear_stamp(&self) -> io::Result<()> {
        self.0.set_len(0)
    }
}

impl Database {
    /// Opens an existing database, unless it is damaged.
    pub(crate) fn open(path: &Path, lock: &DatabaseLock) -> Result<Self, StoreError> {
        let corruption_error_count = integrity::count_corruption_errors();
        let intact_stamp = lock.verify_database(path)?;
        let mut connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // This hook replaces SQLite's automatic checkpoints.
        let wal_page_count = Arc::new(AtomicI32::new(0));
        let shared_count = wal_page_count.clone();
        connection.wal_hook(Some(move |_: &mut _, page_count| {
            shared_count.store(page_count, Relaxed);
            Ok(())
        }))?;
        Ok(Self {
            connection: Some(connection),
            path: path.into(),
            intact_stamp,
            corruption_error_count,
            wal_page_count,
        })
    }

    /// The write lock is taken first: SQLite does not wait when it upgrades a read to a write.
    pub(crate) fn run_transaction<T>(
        &mut self,
        write: impl FnOnce(&Transaction<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.ensure_intact()?;
        let commit = |connection: &mut Connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let written = write(&transaction)?;
            transaction.commit()?;
            Ok(written)
        };
        let written = commit(self).map_err(|error: StoreError| error.with_path(&self.path))?;
        // The commit stands if the checkpoint fails, and the next commit tries again.
        if self.wal_page_count.swap(0, Relaxed) >= CHECKPOINT_PAGE_COUNT
            && let Err(error) = self.checkpoint(Duration::ZERO, Self::copy_wal_pages)
        {
            log::info!("cannot checkpoint {}: {error}", self.path.display());
        }
        Ok(written)
    }

    fn ensure_intact(&mut self) -> Result<(), StoreError> {
        let error_count = integrity::count_corruption_errors();
        let has_new_errors = error_count != self.corruption_error_count;
        if !has_new_errors && read_stamp(&self.path)? == self.intact_stamp {
            return Ok(());
        }
        let lock = DatabaseLock::acquire(&self.path)?;
        if has_new_errors {
            lock.clear_stamp().map_err(StoreError::file(&self.path))?;
        }
        self.intact_stamp = lock.verify_database(&self.path)?;
        self.corruption_error_count = error_count;
        Ok(())
    }

    /// Runs `operation`, which writes the database file, and records the new stamp. It does nothing
    /// if the file may be damaged, or if the lock file stays locked for `timeout`.
    fn checkpoint(
        &mut self,
        timeout: Duration,
        operation: fn(&mut Self) -> rusqlite::Result<()>,
    ) -> Result<(), StoreError> {
        let lock = DatabaseLock::try_acquire(&self.path, timeout);
        let Some(lock) = lock.map_err(StoreError::file(&self.path))? else { return Ok(()) };
        if integrity::count_corruption_errors() != self.corruption_error_count {
            return lock.clear_stamp().map_err(StoreError::file(&self.path));
        }
        if lock.has_stamp(read_stamp(&self.path)?) {
            operation(self)?;
            self.intact_stamp = read_stamp(&self.path)?;
            lock.record_stamp(self.intact_stamp);
        }
        Ok(())
    }

    fn copy_wal_pages(&mut self) -> rusqlite::Result<()> {
        self.query_one("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
    }

    /// The last connection to close makes a checkpoint and removes the write-ahead log.
    fn close_connection(&mut self) -> rusqlite::Result<()> {
        let Some(connection) = self.connection.take() else { return Ok(()) };
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        connection.close().map_err(|(_, error)| error)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Err(error) = self.checkpoint(CLOSE_TIMEOUT, Self::close_connection) {
            log::info!("cannot checkpoint {}: {error}", self.path.display());
        }
    }
}

impl Deref for Database {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("only `drop` takes the connection")
    }
}

impl DerefMut for Database {
    fn deref_mut(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("only `drop` takes the connection")
    }
}

/// Opens a connection that reports a long wait for a lock, and makes no checkpoint when it closes.
pub(crate) fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let mut connection =
        Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let path = path.to_owned();
    let mut wait = LockWait::new(&path, Level::Warn);
    connection.busy_handler(Some(move |retry_count| {
        if retry_count == 0 {
            wait = LockWait::new(&path, Level::Warn);
        }
        thread::sleep(wait.record_retry());
        wait.elapsed() < BUSY_TIMEOUT
    }))?;
    Ok(connection)
}

/// Uses the path, because closing another descriptor of the file would release SQLite's locks.
fn read_stamp(path: &Path) -> Result<FileStamp, StoreError> {
    Ok(FileStamp::from(&path.metadata().map_err(StoreError::file(path))?))
}
