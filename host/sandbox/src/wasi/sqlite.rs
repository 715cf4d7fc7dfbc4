//! `guildhall:expert/sqlite`: the host's half of the guests' SQLite VFS.

mod database;
mod range_locks;
mod sidecar;
mod wal_index;

use std::io;

use guildhall_access::{AccessError, AccessResult, AuditEvent, Kind, Node, OpenFile};
use guildhall_access::{OpenOptions, Stat, View};
use guildhall_policy::GuestPath;
use wasmtime::component::{Resource, ResourceTableError};

use self::database::Database;
use self::sidecar::Sidecar;
use super::Guest;
use super::streams::read_at;
use crate::bindings::imports::guildhall::expert::sqlite::{
    self, Error, FileKind, IndexState, LockLevel, OpenMode,
};

pub enum SqliteFile {
    Database(Box<Database>),
    Sidecar(Sidecar),
}

/// An error for SQLite, or a trap for an invalid handle.
pub enum SqliteError {
    Code(Error),
    Trap(wasmtime::Error),
}

type SqliteResult<T> = Result<T, SqliteError>;

impl From<Error> for SqliteError {
    fn from(code: Error) -> Self {
        Self::Code(code)
    }
}

impl From<ResourceTableError> for SqliteError {
    fn from(error: ResourceTableError) -> Self {
        match error {
            ResourceTableError::Full => Self::Code(Error::Io),
            _ => Self::Trap(error.into()),
        }
    }
}

impl From<AccessError> for SqliteError {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Denied(_) | AccessError::Ask(_) => Self::Code(Error::ReadOnly),
            AccessError::Io(error) => error.into(),
        }
    }
}

impl From<io::Error> for SqliteError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        Self::Code(match error.kind() {
            NotFound => Error::NotFound,
            PermissionDenied | ReadOnlyFilesystem => Error::ReadOnly,
            StorageFull | QuotaExceeded | FileTooLarge => Error::Full,
            _ => Error::Io,
        })
    }
}

const READ_WRITE: OpenOptions = OpenOptions { write: true, ..OpenOptions::READ };

fn open_file(view: &View, path: &GuestPath, options: OpenOptions) -> AccessResult<OpenFile> {
    match view.open(path, path.as_str(), options)? {
        Node::File { file, .. } => Ok(file),
        _ => Err(rustix::io::Errno::INVAL.into()),
    }
}

/// Opens `path` for reading, or returns `None` if it does not exist.
async fn open_existing(view: &View, path: &GuestPath) -> AccessResult<Option<OpenFile>> {
    ignore_not_found(view.asking(|view| open_file(view, path, OpenOptions::READ)).await)
}

fn stat_existing(view: &View, path: &GuestPath) -> AccessResult<Option<Stat>> {
    ignore_not_found(view.stat(path, path.as_str(), true))
}

fn ignore_not_found<T>(result: AccessResult<T>) -> AccessResult<Option<T>> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        result => result.map(Some),
    }
}

/// Tells the model and the user the cause of an error, which SQLite's message does not name.
fn report_fault(view: &View, message: String) {
    view.trail().push(AuditEvent::Fault { message });
}

type Handle = Resource<SqliteFile>;

impl Guest {
    fn get_sqlite_file(&mut self, handle: &Handle) -> SqliteResult<(&mut SqliteFile, &View)> {
        Ok((self.table.get_mut(handle)?, &self.share.tree.view))
    }

    fn get_database(&mut self, handle: &Handle) -> SqliteResult<(&mut Database, &View)> {
        match self.get_sqlite_file(handle)? {
            (SqliteFile::Database(database), view) => Ok((database, view)),
            _ => Err(Error::Io.into()),
        }
    }

    /// Returns `None` for a write-ahead log that does not exist yet.
    async fn get_readable_file(&mut self, handle: &Handle) -> SqliteResult<Option<&OpenFile>> {
        match self.get_sqlite_file(handle)? {
            (SqliteFile::Database(database), _) => Ok(Some(database.get_file())),
            (SqliteFile::Sidecar(sidecar), view) => sidecar.open_for_reading(view).await,
        }
    }

    async fn get_writable_file(&mut self, handle: &Handle) -> SqliteResult<&OpenFile> {
        match self.get_sqlite_file(handle)? {
            (SqliteFile::Database(database), view) => database.open_for_writing(view).await,
            (SqliteFile::Sidecar(sidecar), view) => sidecar.open_for_writing(view).await,
        }
    }
}

impl sqlite::Host for Guest {
    fn convert_error(&mut self, error: SqliteError) -> wasmtime::Result<Error> {
        match error {
            SqliteError::Code(code) => Ok(code),
            SqliteError::Trap(trap) => Err(trap),
        }
    }

    async fn open(&mut self, path: String, kind: FileKind, mode: OpenMode) -> SqliteResult<Handle> {
        let view = self.view();
        let path = resolve_path(view, &path)?;
        let file = match kind {
            FileKind::Database => {
                let database = Database::open(view, path, mode, self.command.umask).await?;
                SqliteFile::Database(Box::new(database))
            }
            FileKind::WriteAheadLog => SqliteFile::Sidecar(Sidecar::open_log(view, path).await?),
            FileKind::Other => SqliteFile::Sidecar(Sidecar::open(view, path, mode).await?),
        };
        Ok(self.table.push(file)?)
    }

    async fn delete(&mut self, path: String) -> SqliteResult<()> {
        Ok(self.view().asking(|view| view.remove_file(&GuestPath::root(), &path)).await?)
    }

    fn exists(&mut self, path: String) -> SqliteResult<bool> {
        match self.view().stat(&GuestPath::root(), &path, true) {
            Ok(stat) => Ok(stat.kind != Kind::File || stat.size > 0),
            Err(AccessError::Io(error)) if error.kind() != io::ErrorKind::NotFound => {
                Err(error.into())
            }
            // A grant of the database alone hides its journal.
            Err(_) => Ok(false),
        }
    }

    fn resolve_path(&mut self, path: String) -> SqliteResult<String> {
        Ok(resolve_path(self.view(), &path)?.to_string())
    }
}

/// A `path` that cannot be resolved yet is only normalized. Opening it reports the error or asks.
fn resolve_path(view: &View, path: &str) -> AccessResult<GuestPath> {
    match view.resolve(&GuestPath::root(), path) {
        Err(error) if error.is_not_found() || matches!(error, AccessError::Ask(_)) => {
            Ok(GuestPath::root().join(path))
        }
        result => result,
    }
}

impl sqlite::HostFile for Guest {
    async fn read(&mut self, handle: Handle, offset: u64, length: u32) -> SqliteResult<Vec<u8>> {
        match self.get_readable_file(&handle).await? {
            Some(file) => Ok(read_at(file.file(), offset, length as usize)?),
            None => Ok(Vec::new()),
        }
    }

    async fn write(&mut self, handle: Handle, offset: u64, bytes: Vec<u8>) -> SqliteResult<()> {
        Ok(self.get_writable_file(&handle).await?.write_at(&bytes, offset)?)
    }

    async fn truncate(&mut self, handle: Handle, size: u64) -> SqliteResult<()> {
        Ok(self.get_writable_file(&handle).await?.set_len(size)?)
    }

    async fn sync(&mut self, handle: Handle) -> SqliteResult<()> {
        match self.get_readable_file(&handle).await? {
            Some(file) => Ok(file.file().sync_data()?),
            None => Ok(()),
        }
    }

    async fn get_size(&mut self, handle: Handle) -> SqliteResult<u64> {
        match self.get_readable_file(&handle).await? {
            Some(file) => Ok(file.file().metadata()?.len()),
            None => Ok(0),
        }
    }

    async fn lock(&mut self, handle: Handle, level: LockLevel) -> SqliteResult<()> {
        let (database, view) = self.get_database(&handle)?;
        database.lock(view, level).await
    }

    fn unlock(&mut self, handle: Handle, level: LockLevel) -> SqliteResult<()> {
        self.get_database(&handle)?.0.unlock(level)
    }

    fn is_reserved(&mut self, handle: Handle) -> SqliteResult<bool> {
        self.get_database(&handle)?.0.is_reserved()
    }

    fn has_moved(&mut self, handle: Handle) -> SqliteResult<bool> {
        let (database, view) = self.get_database(&handle)?;
        Ok(database.has_moved(view)?)
    }

    async fn attach_index(&mut self, handle: Handle) -> SqliteResult<IndexState> {
        let (database, view) = self.get_database(&handle)?;
        database.borrow_index(view).attach().await
    }

    async fn upgrade_index(&mut self, handle: Handle) -> SqliteResult<bool> {
        let (database, view) = self.get_database(&handle)?;
        let result = match database.open_for_writing(view).await {
            Ok(_) => database.borrow_index(view).upgrade().await,
            Err(error) => Err(error),
        };
        database.borrow_index(view).release_unused_snapshot()?;
        result
    }

    async fn lock_index(
        &mut self,
        handle: Handle,
        first: u8,
        count: u8,
        is_exclusive: bool,
    ) -> SqliteResult<()> {
        let (database, view) = self.get_database(&handle)?;
        database.borrow_index(view).lock(first..first.saturating_add(count), is_exclusive).await
    }

    fn unlock_index(&mut self, handle: Handle, first: u8, count: u8) -> SqliteResult<()> {
        let (database, view) = self.get_database(&handle)?;
        database.borrow_index(view).unlock(first..first.saturating_add(count))
    }

    fn read_index(&mut self, handle: Handle, offset: u64, length: u32) -> SqliteResult<Vec<u8>> {
        let (database, view) = self.get_database(&handle)?;
        database.borrow_index(view).read(offset, length as usize)
    }

    fn write_index(&mut self, handle: Handle, offset: u64, bytes: Vec<u8>) -> SqliteResult<()> {
        let (database, view) = self.get_database(&handle)?;
        database.borrow_index(view).write(offset, &bytes)
    }

    async fn check_snapshot(&mut self, handle: Handle) -> SqliteResult<()> {
        let (database, view) = self.get_database(&handle)?;
        database.borrow_index(view).check_snapshot().await
    }

    async fn close_index(&mut self, handle: Handle, should_delete: bool) -> SqliteResult<()> {
        let (database, view) = self.get_database(&handle)?;
        database.borrow_index(view).close(should_delete).await
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }
}
