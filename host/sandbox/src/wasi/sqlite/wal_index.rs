//! A connection's use of the `-shm` file, with the locks of <https://sqlite.org/walformat.html>.
//!
//! The file is valid only while some connection holds its dead man's switch lock. If one does, a
//! reader attaches to the file read-only, and shares a read mark that another connection has set.
//! If none does, the guest builds a private index, and its locks are only recorded here. The first
//! write opens the file for writing, and a private index becomes its contents.

use std::io;
use std::ops::Range;
use std::time::SystemTime;

use guildhall_access::{Stat, View};
use guildhall_policy::{Action, GuestPath, Verdict};

use super::database::PRIVATE_READER_BYTE;
use super::range_locks::{LockType, LockableFile};
use super::sidecar::{get_sidecar_path, open_sidecar};
use super::{Error, IndexState, OpenMode, SqliteResult};
use super::{open_existing, read_at, report_fault, stat_existing};

const SLOT_COUNT: u8 = 8;
const FIRST_SLOT_OFFSET: u64 = 120;
const WRITE_SLOT: u8 = 0;
/// A checkpoint locks this slot exclusively while it writes to the database.
const FIRST_READ_SLOT: u8 = 3;
const BACKFILL_BYTE: Range<u64> = 123..124;
const DEAD_MAN_SWITCH_BYTE: Range<u64> = 128..129;
const HEADER_BYTES: usize = 96;
/// Native SQLite maps whole pages of memory, and this is the largest page size in use.
const ALLOCATION_BYTES: u64 = 64 << 10;
/// How often a read-only connection finds an invalid header before it stops waiting for another
/// connection to repair it. SQLite has slept for about 20 ms by then.
const MAX_RECOVERY_ATTEMPTS: u32 = 20;

pub(super) struct WalIndex {
    database_path: GuestPath,
    path: GuestPath,
    file: Option<LockableFile>,
    mode: Mode,
    /// One bit for each slot that the guest has locked.
    locked_slots: u8,
    /// The state of the files from which the private index was built.
    source: Option<Fingerprint>,
    /// `Some` from `attach` until the last `unlock`, while the index is private.
    snapshot: Option<Snapshot>,
    recovery_attempts: u32,
    /// A lower bound of the length of `file`, while it is writable.
    allocated_bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Private,
    ReadOnly,
    /// The dead man's switch is locked exclusively while the guest writes out its private index.
    Publishing,
    Writable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Snapshot {
    /// [`BACKFILL_BYTE`] is locked, so no checkpoint can write the database or restart the log.
    Locked,
    /// There is no `-shm` file to lock, so each read has to be checked.
    Unlocked,
}

/// Changes with every commit and checkpoint.
#[derive(PartialEq, Eq)]
struct Fingerprint {
    database: FileVersion,
    log: Option<FileVersion>,
    index_header: Vec<u8>,
}

#[derive(PartialEq, Eq)]
struct FileVersion {
    size: u64,
    modified: SystemTime,
}

impl From<Stat> for FileVersion {
    fn from(Stat { size, modified, .. }: Stat) -> Self {
        Self { size, modified }
    }
}

impl WalIndex {
    pub(super) fn new(database_path: &GuestPath) -> Self {
        Self {
            database_path: database_path.clone(),
            path: get_sidecar_path(database_path, "-shm"),
            file: None,
            mode: Mode::Private,
            locked_slots: 0,
            source: None,
            snapshot: None,
            recovery_attempts: 0,
            allocated_bytes: 0,
        }
    }

    pub(super) fn has_private_snapshot(&self) -> bool {
        self.snapshot.is_some()
    }

    fn get_file(&self) -> Result<&LockableFile, Error> {
        self.file.as_ref().ok_or(Error::Io)
    }
}

/// A [`WalIndex`] with what its operations need.
pub(super) struct IndexAccess<'a> {
    pub(super) index: &'a mut WalIndex,
    pub(super) database: &'a LockableFile,
    pub(super) view: &'a View,
}

impl IndexAccess<'_> {
    pub(super) async fn attach(&mut self) -> SqliteResult<IndexState> {
        if self.index.mode != Mode::Private {
            return Ok(IndexState::Shared);
        }
        let result = self.attach_or_take_snapshot().await;
        if matches!(result, Ok(IndexState::Shared) | Err(_)) {
            self.release_snapshot()?;
        }
        result
    }

    async fn attach_or_take_snapshot(&mut self) -> SqliteResult<IndexState> {
        self.database.set_lock(PRIVATE_READER_BYTE, LockType::Shared)?;
        self.index.snapshot = Some(Snapshot::Unlocked);
        // The database's version is read before the file is looked for: a checkpoint that changes
        // the database later has created the file, and `check_snapshot` detects it.
        let mut source = self.compute_fingerprint(None)?;
        self.open_if_created().await?;
        if let Some(file) = &self.index.file {
            if !file.is_locked_by_other(DEAD_MAN_SWITCH_BYTE)? {
                file.set_lock(BACKFILL_BYTE, LockType::Shared)?;
                self.index.snapshot = Some(Snapshot::Locked);
            }
            // A connection that arrived before that lock may already have run a checkpoint.
            match (file.get_other_lock(DEAD_MAN_SWITCH_BYTE)?, self.index.snapshot) {
                (LockType::Shared, _) => {
                    file.set_lock(DEAD_MAN_SWITCH_BYTE, LockType::Shared)?;
                    self.index.mode = Mode::ReadOnly;
                    self.index.source = None;
                    return Ok(IndexState::Shared);
                }
                (LockType::Unlocked, Some(Snapshot::Locked)) => {}
                _ => return Err(Error::Busy.into()),
            }
            source = self.compute_fingerprint(Some(file))?;
        }
        let is_current = self.index.source.as_ref() == Some(&source);
        self.index.source = Some(source);
        Ok(if is_current { IndexState::Private } else { IndexState::Stale })
    }

    /// The database's shared lock keeps other connections from deleting the file afterwards.
    async fn open_if_created(&mut self) -> SqliteResult<()> {
        if self.index.file.is_none() {
            self.index.file = open_existing(self.view, &self.index.path).await?.map(LockableFile);
        }
        Ok(())
    }

    fn compute_fingerprint(&self, file: Option<&LockableFile>) -> SqliteResult<Fingerprint> {
        let log_path = get_sidecar_path(&self.index.database_path, "-wal");
        let index_header = file.map(|file| read_at(file.file(), 0, HEADER_BYTES)).transpose()?;
        Ok(Fingerprint {
            database: self.get_database_version()?,
            log: stat_existing(self.view, &log_path)?.map(FileVersion::from),
            index_header: index_header.unwrap_or_default(),
        })
    }

    fn get_database_version(&self) -> io::Result<FileVersion> {
        Stat::of_file(self.database.file()).map(FileVersion::from)
    }

    pub(super) async fn check_snapshot(&mut self) -> SqliteResult<()> {
        if self.index.snapshot != Some(Snapshot::Unlocked) {
            return Ok(());
        }
        self.open_if_created().await?;
        let Some(file) = &self.index.file else { return Ok(()) };
        // Locking fails during a checkpoint. The next read then tries again.
        let is_locked = file.set_lock(BACKFILL_BYTE, LockType::Shared).is_ok();
        let version = self.get_database_version()?;
        if self.index.source.as_ref().is_none_or(|source| source.database != version) {
            let message = format!(
                "another program opened {} and ran a checkpoint during a read transaction: repeat \
                 the transaction",
                self.index.database_path
            );
            report_fault(self.view, message);
            return Err(Error::StaleSnapshot.into());
        }
        if is_locked {
            self.index.snapshot = Some(Snapshot::Locked);
        }
        Ok(())
    }

    pub(super) fn release_unused_snapshot(&mut self) -> SqliteResult<()> {
        if self.index.locked_slots == 0 { self.release_snapshot() } else { Ok(()) }
    }

    fn release_snapshot(&mut self) -> SqliteResult<()> {
        if self.index.snapshot.take().is_none() {
            return Ok(());
        }
        if let Some(file) = &self.index.file {
            file.set_lock(BACKFILL_BYTE, LockType::Unlocked)?;
        }
        self.database.set_lock(PRIVATE_READER_BYTE, LockType::Unlocked)
    }

    /// Opens the file for writing. Returns whether the guest has to publish its private index.
    pub(super) async fn upgrade(&mut self) -> SqliteResult<bool> {
        if matches!(self.index.mode, Mode::Publishing | Mode::Writable) {
            return Ok(self.index.mode == Mode::Publishing);
        }
        let file = LockableFile(open_sidecar(self.view, &self.index.path, OpenMode::Create).await?);
        let is_private = self.index.mode == Mode::Private;
        if is_private {
            file.set_lock(DEAD_MAN_SWITCH_BYTE, LockType::Exclusive)?;
            if self.index.source != Some(self.compute_fingerprint(Some(&file))?) {
                return Err(Error::Busy.into());
            }
            file.set_len(0)?;
        } else {
            file.set_lock(DEAD_MAN_SWITCH_BYTE, LockType::Shared)?;
        }
        // Only shared locks are held before the first write.
        for slot in (0..SLOT_COUNT).filter(|slot| self.index.locked_slots & (1 << slot) != 0) {
            file.set_lock(get_slot_bytes(&(slot..slot + 1))?, LockType::Shared)?;
        }
        self.release_snapshot()?;
        self.index.file = Some(file);
        self.index.mode = if is_private { Mode::Publishing } else { Mode::Writable };
        Ok(is_private)
    }

    pub(super) async fn lock(&mut self, slots: Range<u8>, is_exclusive: bool) -> SqliteResult<()> {
        let bytes = get_slot_bytes(&slots)?;
        if self.index.mode == Mode::Publishing {
            self.index.get_file()?.set_lock(DEAD_MAN_SWITCH_BYTE, LockType::Shared)?;
            self.index.mode = Mode::Writable;
        }
        if self.index.mode == Mode::ReadOnly && is_exclusive && slots.start == WRITE_SLOT {
            self.prepare_recovery().await?;
        }
        match self.index.mode {
            Mode::Private => {}
            Mode::ReadOnly if is_exclusive => return Err(Error::Busy.into()),
            _ if !is_exclusive => self.index.get_file()?.set_lock(bytes, LockType::Shared)?,
            _ if bytes == BACKFILL_BYTE
                && self.database.is_locked_by_other(PRIVATE_READER_BYTE)? =>
            {
                return Err(Error::Busy.into());
            }
            _ => self.index.get_file()?.set_lock(bytes, LockType::Exclusive)?,
        }
        if slots.start >= FIRST_READ_SLOT {
            self.index.recovery_attempts = 0;
        }
        self.index.locked_slots |= get_slot_mask(slots);
        Ok(())
    }

    /// Handles a reader's request for the write lock, which means that the header was invalid.
    /// Usually a writer was updating it. If it stays invalid, the reader repairs it or detaches.
    async fn prepare_recovery(&mut self) -> SqliteResult<()> {
        self.index.recovery_attempts += 1;
        if self.index.recovery_attempts < MAX_RECOVERY_ATTEMPTS {
            return Ok(());
        }
        if self.view.explain(&Action::Write(self.index.path.clone())).1 == Verdict::Allow {
            return self.upgrade().await.map(drop);
        }
        self.index.get_file()?.set_lock(DEAD_MAN_SWITCH_BYTE, LockType::Unlocked)?;
        self.index.mode = Mode::Private;
        Err(Error::Busy.into())
    }

    pub(super) fn unlock(&mut self, slots: Range<u8>) -> SqliteResult<()> {
        let bytes = get_slot_bytes(&slots)?;
        if self.index.mode != Mode::Private {
            self.index.get_file()?.set_lock(bytes, LockType::Unlocked)?;
        }
        self.index.locked_slots &= !get_slot_mask(slots);
        self.release_unused_snapshot()
    }

    pub(super) fn read(&self, offset: u64, length: usize) -> SqliteResult<Vec<u8>> {
        Ok(read_at(self.index.get_file()?.file(), offset, length)?)
    }

    pub(super) fn write(&mut self, offset: u64, bytes: &[u8]) -> SqliteResult<()> {
        let file = self.index.file.as_ref().ok_or(Error::Io)?;
        let end = offset.saturating_add(bytes.len() as u64);
        if end > self.index.allocated_bytes {
            let end = end.checked_next_multiple_of(ALLOCATION_BYTES).ok_or(Error::Full)?;
            let length = file.file().metadata()?.len();
            // Zeros are written, because a hole on a full disk would crash a program that maps it.
            // SQLite grows the file by one region at a time, so one allocation is enough.
            let start = length.max(end - ALLOCATION_BYTES);
            file.write_at(&vec![0; end.saturating_sub(start) as usize], start)?;
            self.index.allocated_bytes = end;
        }
        Ok(file.write_at(bytes, offset)?)
    }

    pub(super) async fn close(&mut self, should_delete: bool) -> SqliteResult<()> {
        self.release_snapshot()?;
        let closed = std::mem::replace(self.index, WalIndex::new(&self.index.database_path));
        if should_delete {
            self.view.asking(|view| view.remove_file(&closed.path, closed.path.as_str())).await?;
        }
        Ok(())
    }
}

fn get_slot_bytes(slots: &Range<u8>) -> Result<Range<u64>, Error> {
    if slots.is_empty() || slots.end > SLOT_COUNT {
        return Err(Error::Io);
    }
    Ok(FIRST_SLOT_OFFSET + u64::from(slots.start)..FIRST_SLOT_OFFSET + u64::from(slots.end))
}

fn get_slot_mask(slots: Range<u8>) -> u8 {
    slots.fold(0, |mask, slot| mask | (1 << slot))
}
