//! A database's main file, with the locking protocol of SQLite's `unix` VFS.

use std::ops::Range;

use guildhall_access::{AccessResult, OpenFile, OpenOptions, Stat, View};
use guildhall_policy::{Action, GuestPath};

use super::range_locks::{LockType, LockableFile};
use super::sidecar::get_sidecar_path;
use super::wal_index::{IndexAccess, WalIndex};
use super::{Error, LockLevel, OpenMode, READ_WRITE, SqliteError, SqliteResult};
use super::{open_existing, open_file, report_fault, stat_existing};

const PENDING_BYTE: Range<u64> = 0x4000_0000..0x4000_0001;
const RESERVED_BYTE: Range<u64> = PENDING_BYTE.end..PENDING_BYTE.end + 1;
const SHARED_BYTES: Range<u64> = RESERVED_BYTE.end..RESERVED_BYTE.end + 510;
const ALL_LOCK_BYTES: Range<u64> = PENDING_BYTE.start..SHARED_BYTES.end;
/// Not SQLite's: a guest holds this while it reads with a private wal-index.
pub(super) const PRIVATE_READER_BYTE: Range<u64> = SHARED_BYTES.end..SHARED_BYTES.end + 1;

pub struct Database {
    path: GuestPath,
    file: LockableFile,
    access: Access,
    level: LockLevel,
    /// Whether `file` had other hard links when it was opened.
    was_linked: bool,
    index: WalIndex,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    ReadOnly,
    /// Open for reading until the first write.
    Deferred,
    Writable,
}

impl Database {
    pub(super) async fn open(
        view: &View,
        path: GuestPath,
        mode: OpenMode,
        umask: u32,
    ) -> SqliteResult<Self> {
        let (file, access) = match (open_existing(view, &path).await?, mode) {
            (Some(file), OpenMode::ReadOnly) => (file, Access::ReadOnly),
            (Some(file), OpenMode::ReadWrite | OpenMode::Create) => (file, Access::Deferred),
            (_, OpenMode::Create | OpenMode::CreateNew) => {
                let exclusive = mode == OpenMode::CreateNew;
                let options = OpenOptions { create: true, exclusive, umask, ..READ_WRITE };
                (view.asking(|view| open_file(view, &path, options)).await?, Access::Writable)
            }
            (None, _) => return Err(Error::NotFound.into()),
        };
        Ok(Self {
            was_linked: Stat::of_file(file.file())?.links > 1,
            index: WalIndex::new(&path),
            path,
            file: LockableFile(file),
            access,
            level: LockLevel::None,
        })
    }

    pub(super) fn get_file(&self) -> &OpenFile {
        &self.file
    }

    pub(super) fn borrow_index<'a>(&'a mut self, view: &'a View) -> IndexAccess<'a> {
        IndexAccess { index: &mut self.index, database: &self.file, view }
    }

    /// Reopens the file for writing, if it is not yet, and keeps its locks.
    pub(super) async fn open_for_writing(&mut self, view: &View) -> SqliteResult<&OpenFile> {
        if self.access == Access::ReadOnly {
            return Err(Error::ReadOnly.into());
        }
        if self.access == Access::Deferred {
            let file = LockableFile(view.asking(|view| self.reopen_for_writing(view)).await??);
            if self.level != LockLevel::None {
                file.set_lock(SHARED_BYTES, LockType::Shared)?;
            }
            if self.index.has_private_snapshot() {
                file.set_lock(PRIVATE_READER_BYTE, LockType::Shared)?;
            }
            self.file = file;
            self.access = Access::Writable;
            self.was_linked = false;
        }
        Ok(&self.file)
    }

    fn reopen_for_writing(&self, view: &View) -> AccessResult<Result<OpenFile, Error>> {
        view.check(&Action::Write(self.path.clone()))?;
        if self.has_moved(view)? {
            return Ok(Err(Error::Moved));
        }
        // The view replaces a hard-linked file with a copy, which other connections would not see.
        let original = Stat::of_file(self.file.file())?;
        let mut is_linked = original.links > 1;
        for suffix in ["-wal", "-shm"] {
            let sidecar = stat_existing(view, &get_sidecar_path(&self.path, suffix))?;
            is_linked |= sidecar.is_some_and(|stat| stat.links > 1);
        }
        if is_linked && self.file.is_locked_by_other(ALL_LOCK_BYTES)? {
            let message = format!(
                "{} has other hard links, so it cannot be written while another connection uses it",
                self.path
            );
            report_fault(view, message);
            return Ok(Err(Error::Busy));
        }
        let file = open_file(view, &self.path, READ_WRITE)?;
        let is_same_file = Stat::of_file(file.file())?.identity == original.identity;
        Ok(if is_same_file || original.links > 1 { Ok(file) } else { Err(Error::Moved) })
    }

    pub(super) fn has_moved(&self, view: &View) -> AccessResult<bool> {
        let identity = Stat::of_file(self.file.file())?.identity;
        Ok(stat_existing(view, &self.path)?.is_none_or(|stat| stat.identity != identity))
    }

    pub(super) async fn lock(&mut self, view: &View, level: LockLevel) -> SqliteResult<()> {
        if level as u8 <= self.level as u8 {
            return Ok(());
        }
        match (self.level, level) {
            (LockLevel::None, LockLevel::Shared) => self.lock_shared(view).await?,
            (LockLevel::Shared, LockLevel::Reserved) => {
                self.open_for_writing(view).await?;
                self.file.set_lock(RESERVED_BYTE, LockType::Exclusive)?;
            }
            // The reserved byte stays unlocked, so that other connections still see a hot journal.
            (LockLevel::Shared, LockLevel::Exclusive) => {
                if let Err(error) = self.open_for_writing(view).await {
                    return Err(self.explain_write_error(view, error));
                }
                self.file.set_lock(SHARED_BYTES, LockType::Exclusive)?;
            }
            (LockLevel::Reserved | LockLevel::Pending, LockLevel::Exclusive) => {
                self.file.set_lock(PENDING_BYTE, LockType::Exclusive)?;
                self.level = LockLevel::Pending;
                self.file.set_lock(SHARED_BYTES, LockType::Exclusive)?;
            }
            _ => return Err(Error::Io.into()),
        }
        self.level = level;
        Ok(())
    }

    async fn lock_shared(&mut self, view: &View) -> SqliteResult<()> {
        // Another guest's write has replaced the hard-linked file with a copy.
        if self.was_linked
            && self.has_moved(view)?
            && let Some(file) = open_existing(view, &self.path).await?
        {
            self.file = LockableFile(file);
            self.was_linked = false;
        }
        self.file.set_lock(PENDING_BYTE, LockType::Shared)?;
        let result = self.file.set_lock(SHARED_BYTES, LockType::Shared);
        self.file.set_lock(PENDING_BYTE, LockType::Unlocked)?;
        result
    }

    /// Reports a hot journal, if that is why an exclusive lock was requested without permission.
    fn explain_write_error(&self, view: &View, error: SqliteError) -> SqliteError {
        let journal = get_sidecar_path(&self.path, "-journal");
        if !matches!(error, SqliteError::Code(Error::ReadOnly))
            || !matches!(stat_existing(view, &journal), Ok(Some(_)))
        {
            return error;
        }
        let message = format!(
            "{journal} is the hot journal of an interrupted transaction: the database cannot be \
             read until a program that may write it has rolled that back"
        );
        report_fault(view, message);
        Error::ReadOnlyRollback.into()
    }

    pub(super) fn unlock(&mut self, level: LockLevel) -> SqliteResult<()> {
        if level as u8 >= self.level as u8 {
            return Ok(());
        }
        match level {
            LockLevel::None => self.file.set_lock(ALL_LOCK_BYTES, LockType::Unlocked)?,
            LockLevel::Shared => {
                self.file.set_lock(SHARED_BYTES, LockType::Shared)?;
                self.file.set_lock(PENDING_BYTE.start..RESERVED_BYTE.end, LockType::Unlocked)?;
            }
            _ => return Err(Error::Io.into()),
        }
        self.level = level;
        Ok(())
    }

    pub(super) fn is_reserved(&self) -> SqliteResult<bool> {
        Ok(self.level as u8 >= LockLevel::Reserved as u8
            || self.file.is_locked_by_other(RESERVED_BYTE)?)
    }
}
