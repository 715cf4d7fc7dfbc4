//! Recording one run's changes as it makes them.

mod backup;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::SystemTime;

use rustix::io::Errno;

use super::originals::{InterruptCheck, compute_digest};
use super::stamp::to_nanoseconds;
use super::stamp_log::{Progress, StampWriter};
use super::{
    JournalError, JournalPath, Ledger, Location, Originals, Record, RecordEnd, RecordId, Rename,
    Stamp, State,
};
use crate::Identity;
use crate::view::lock;

/// Appending destroys nothing, so a log that another program also appends to is copied at most this
/// often in one call. After that its version counts as mixed, and an undo leaves it.
const MAX_RECORDS_PER_APPENDED_FILE: u32 = 4;

type JournalResult<T> = Result<T, JournalError>;
type StampCheck<'a> = &'a dyn Fn(Stamp) -> Result<(), Errno>;

/// One run's part of the journal.
pub struct Journal {
    ledger: Box<dyn Ledger>,
    originals: Originals,
    /// Locked from the comparison of a stamp until the stamp after the change is stored.
    tracker: Mutex<Tracker>,
    writers: Mutex<HashMap<Identity, Weak<Mutex<Option<JournalPath>>>>>,
}

struct Tracker {
    stamps: StampWriter,
    latest_records: HashMap<Location, TrackedRecord>,
    /// By inode, the last stamp of each file whose contents the run wrote.
    written_files: HashMap<u64, Stamp>,
    backed_up_inodes: HashSet<u64>,
    /// Ends that the ledger has not accepted yet.
    pending_ends: Vec<RecordEnd>,
}

/// The run's latest record of a location.
struct TrackedRecord {
    id: RecordId,
    slot: u64,
    path: JournalPath,
    before: State,
    /// The stamp that the location has if nobody else has changed it.
    stamp: Stamp,
    is_modified: bool,
    is_open: bool,
    /// How many records the location has had since one was last closed by the end of a call.
    record_count: u32,
}

/// The records that one call has opened. Dropping it closes them.
#[derive(Default)]
pub(crate) struct Touched {
    journal: OnceLock<Arc<Journal>>,
    locations: Mutex<HashSet<Location>>,
    backups: Mutex<backup::BackupCounts>,
}

/// Takes a file to copy ahead, and returns whether it takes more.
pub(crate) type Offer<'a> = &'a mut dyn FnMut(JournalPath) -> bool;

/// What the journal needs from the call that makes a change.
pub(crate) struct CallContext<'a> {
    pub(crate) touched: &'a Touched,
    pub(crate) check_interrupt: InterruptCheck<'a>,
    /// Charges the bytes of a copy to the member's disk quota.
    pub(crate) charge_bytes: &'a dyn Fn(u64) -> io::Result<()>,
    /// Offers the files that the call is likely to overwrite next.
    pub(crate) list_candidates: &'a dyn Fn(Offer<'_>),
    /// Whether every change unlinks the old inode, so that a hard link can serve as its backup.
    pub(crate) always_unlinks: bool,
}

/// What a successful change leaves at a path. Anything else shows that another program wrote at the
/// same moment.
#[derive(Clone, Copy)]
pub(crate) enum Expected {
    Absent,
    /// An empty file or directory, where there must have been nothing.
    Created,
    Size(u64),
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteKind {
    /// Adds this many bytes at the end.
    Append(u64),
    /// Writes the bytes from `start` to `end`.
    Range {
        start: u64,
        end: u64,
    },
    Resize(u64),
    Metadata,
}

/// The current path of a file that is open for writing, or `None` while that is not journalled.
pub(crate) type WriterPath = Arc<Mutex<Option<JournalPath>>>;

impl Journal {
    /// `stamp_file` is empty, and is read with [`super::StampLog::read`].
    pub fn new(ledger: Box<dyn Ledger>, originals: Originals, stamp_file: File) -> Arc<Self> {
        let tracker = Tracker {
            stamps: StampWriter::new(stamp_file),
            latest_records: HashMap::new(),
            written_files: HashMap::new(),
            backed_up_inodes: HashSet::new(),
            pending_ends: Vec::new(),
        };
        Arc::new(Self {
            ledger,
            originals,
            tracker: Mutex::new(tracker),
            writers: Mutex::default(),
        })
    }

    /// Closes every open record. The stamp file is needed until this has succeeded.
    pub fn close_records(&self) -> io::Result<()> {
        let tracker = &mut *lock(&self.tracker);
        let ends = tracker.latest_records.values_mut().filter_map(TrackedRecord::close);
        tracker.pending_ends.extend(ends);
        self.flush_ends(tracker)
    }

    /// Backs up what is at `paths`, and then calls `operation`, which changes them.
    pub(crate) fn change_paths<T>(
        self: &Arc<Self>,
        call: &CallContext<'_>,
        paths: &[(JournalPath, Expected)],
        operation: impl FnOnce() -> io::Result<T>,
    ) -> JournalResult<T> {
        let is_creation = paths.iter().any(|(_, expected)| matches!(expected, Expected::Created));
        let check_stamp = |stamp| match is_creation && stamp != Stamp::ABSENT {
            true => Err(Errno::EXIST),
            false => Ok(()),
        };
        self.change_if(call, paths, &check_stamp, operation)
    }

    /// As [`Self::change_paths`], but fails unless the stamp of each path passes `check_stamp`.
    pub(super) fn change_if<T>(
        self: &Arc<Self>,
        call: &CallContext<'_>,
        paths: &[(JournalPath, Expected)],
        check_stamp: StampCheck<'_>,
        operation: impl FnOnce() -> io::Result<T>,
    ) -> JournalResult<T> {
        let tracker = &mut *lock(&self.tracker);
        let all_paths: Vec<_> = paths.iter().map(|(path, _)| path).collect();
        self.back_up_until_stable(tracker, call, &all_paths, check_stamp)?;
        for path in all_paths {
            self.start_change(tracker, call, &path.location)?;
        }
        let result = operation();
        for (path, expected) in paths {
            // A failed operation has changed nothing, so any new stamp is someone else's.
            let stamp = match (&result, path.find_target()) {
                (Err(_), _) => tracker.latest_records[&path.location].stamp,
                (Ok(_), Ok(target)) => expected.verify(target.get_stamp()),
                (Ok(_), Err(_)) => Stamp::MIXED,
            };
            tracker.finish_change(&path.location, stamp, result.is_ok())?;
        }
        result.map_err(JournalError::Operation)
    }

    /// Backs up `file` if it is not as this run left it, and then calls `operation`.
    pub(crate) fn write_file(
        self: &Arc<Self>,
        call: &CallContext<'_>,
        path: &JournalPath,
        file: &File,
        kind: WriteKind,
        operation: impl FnOnce() -> io::Result<()>,
    ) -> JournalResult<()> {
        let tracker = &mut *lock(&self.tracker);
        let read_stamp = || Stamp::from_file(file).map_err(JournalError::Source);
        let mut before = read_stamp()?;
        let location = &path.location;
        if !tracker.has_stamp(location, before) {
            let is_append = kind.is_append(before.size);
            let at_path = path.find_target().map_err(JournalError::Source)?.get_stamp();
            if at_path.inode != before.inode {
                // Another program has removed or renamed the file, and its new path is unknown.
                let is_unlinked = rustix::fs::fstat(file).is_ok_and(|stat| stat.st_nlink == 0);
                return match is_append || is_unlinked {
                    true => operation().map_err(JournalError::Operation),
                    false => Err(JournalError::Source(io::Error::other(
                        "another program moved the file while it was open",
                    ))),
                };
            }
            let latest = tracker.latest_records.get(location);
            if !is_append {
                self.back_up_until_stable(tracker, call, &[path], &|_| Ok(()))?;
            } else if latest
                .is_none_or(|latest| latest.record_count < MAX_RECORDS_PER_APPENDED_FILE)
            {
                self.back_up(tracker, call, &[path])?;
            }
            before = read_stamp()?;
        }
        let is_exclusive = tracker.has_stamp(location, before);
        self.start_change(tracker, call, location)?;
        let result = operation();
        let after = match read_stamp() {
            Ok(after) if is_exclusive && result.is_err() => after,
            Ok(after) if is_exclusive => Expected::Size(kind.get_size(before.size)).verify(after),
            _ => Stamp::MIXED,
        };
        if kind != WriteKind::Metadata {
            tracker.written_files.insert(after.inode, after);
        }
        tracker.finish_change(location, after, result.is_ok())?;
        result.map_err(JournalError::Operation)
    }

    /// Records the rename that `operation` makes within one root, and copies nothing. The records that
    /// it could affect are ended first, so each record's path is valid for its whole interval.
    pub(crate) fn rename(
        self: &Arc<Self>,
        call: &CallContext<'_>,
        from: &JournalPath,
        to: &JournalPath,
        reverts: Option<RecordId>,
        operation: impl FnOnce() -> io::Result<()>,
    ) -> JournalResult<()> {
        let tracker = &mut *lock(&self.tracker);
        let source = from.find_target().map_err(JournalError::Source)?;
        let before = source.read_state_with(JournalError::Source, |file| {
            compute_digest(file, call.check_interrupt).map_err(JournalError::Operation)
        })?;
        // An unrelated file that the run keeps writing would otherwise be copied after every rename.
        let written_files = &tracker.written_files;
        let superseded = tracker.latest_records.extract_if(|location, record| {
            let written = written_files.get(&record.stamp.inode).filter(|_| record.stamp.is_file());
            !written.is_some_and(|written| written.has_same_contents(record.stamp))
                || [from, to].iter().any(|path| location.strip_ancestor(&path.location).is_some())
        });
        tracker.pending_ends.extend(superseded.filter_map(|(_, mut record)| record.close()));
        self.flush_ends(tracker).map_err(JournalError::Storage)?;
        let record = Record {
            id: 0,
            location: from.location.clone(),
            before: before.clone(),
            before_stamp: Some(source.get_stamp()),
            after: None,
            after_stamp: None,
            rename: Some(Rename { destination: to.location.path.clone(), reverts }),
        };
        let id = self.ledger.insert(&[record], true).map_err(JournalError::Storage)?[0];
        let result = (call.check_interrupt)().and_then(|()| operation());
        let after = Some(if result.is_ok() { before } else { State::Absent });
        tracker.pending_ends.push(RecordEnd { id, after, after_stamp: source.get_stamp() });
        self.flush_ends(tracker).map_err(JournalError::Storage)?;
        result.map_err(JournalError::Operation)
    }

    /// Registers a file that has been opened for writing at `path`.
    pub(crate) fn add_writer(&self, identity: Identity, path: Option<JournalPath>) -> WriterPath {
        let mut writers = lock(&self.writers);
        if writers.len() == writers.capacity() {
            writers.retain(|_, writer| writer.strong_count() > 0);
        }
        let writer = writers.get(&identity).and_then(Weak::upgrade).unwrap_or_default();
        writers.insert(identity, Arc::downgrade(&writer));
        *lock(&writer) = path;
        writer
    }

    /// Updates the path of a renamed file, if it is open for writing.
    pub(crate) fn move_writer(
        &self,
        identity: Identity,
        get_path: impl FnOnce() -> Option<JournalPath>,
    ) {
        if let Some(writer) = lock(&self.writers).get(&identity).and_then(Weak::upgrade) {
            *lock(&writer) = get_path();
        }
    }

    /// Notes that the run wrote all of `file`, other than through [`Self::write_file`].
    pub(crate) fn add_written_file(&self, file: &File) -> io::Result<()> {
        let stamp = Stamp::from_file(file)?;
        lock(&self.tracker).written_files.insert(stamp.inode, stamp);
        Ok(())
    }

    /// Returns whether the run was the last to write the contents of `file`.
    pub(crate) fn has_written(&self, file: &File) -> bool {
        Stamp::from_file(file).is_ok_and(|stamp| {
            let written = lock(&self.tracker).written_files.get(&stamp.inode).copied();
            written.is_some_and(|written| written.has_same_contents(stamp))
        })
    }

    fn start_change(
        self: &Arc<Self>,
        tracker: &mut Tracker,
        call: &CallContext<'_>,
        location: &Location,
    ) -> JournalResult<()> {
        call.touched.insert(self, location)?;
        if !tracker.latest_records[location].is_open {
            self.flush_ends(tracker).map_err(JournalError::Storage)?;
        }
        let record = tracker.latest_records.get_mut(location).expect("the path is backed up");
        if !record.is_open {
            self.ledger.reopen(record.id).map_err(JournalError::Storage)?;
            record.is_open = true;
        }
        let progress = Progress::Modifying(to_nanoseconds(SystemTime::now()));
        tracker.stamps.write_slot(record.slot, record.id, progress).map_err(JournalError::Storage)
    }

    fn flush_ends(&self, tracker: &mut Tracker) -> io::Result<()> {
        if !tracker.pending_ends.is_empty() {
            self.ledger.close(&tracker.pending_ends)?;
            tracker.pending_ends.clear();
        }
        Ok(())
    }
}

impl Tracker {
    fn has_stamp(&self, location: &Location, stamp: Stamp) -> bool {
        self.latest_records.get(location).is_some_and(|record| record.stamp == stamp)
    }

    fn finish_change(
        &mut self,
        location: &Location,
        stamp: Stamp,
        has_succeeded: bool,
    ) -> JournalResult<()> {
        let record = self.latest_records.get_mut(location).expect("the change has started");
        // With a coarse clock, a write can leave the stamp as it was.
        record.is_modified |= has_succeeded || stamp != record.stamp;
        record.stamp = stamp;
        let progress =
            if record.is_modified { Progress::Modified(stamp) } else { Progress::Unmodified };
        self.stamps.write_slot(record.slot, record.id, progress).map_err(JournalError::Storage)
    }
}

impl TrackedRecord {
    /// Returns `None` if it is closed already. This hashes the file.
    fn close(&mut self) -> Option<RecordEnd> {
        std::mem::take(&mut self.is_open).then_some(())?;
        self.record_count = 0;
        let after = match self.stamp {
            _ if !self.is_modified => Some(self.before.clone()),
            Stamp::ABSENT => Some(State::Absent),
            stamp => {
                let target = self.path.find_target().ok();
                let unchanged = target.filter(|target| target.get_stamp() == stamp);
                unchanged.and_then(|target| target.read_state().ok())
            }
        };
        Some(RecordEnd { id: self.id, after, after_stamp: self.stamp })
    }
}

impl Expected {
    fn verify(self, stamp: Stamp) -> Stamp {
        match self {
            // Whatever another program has created since is compared with this later.
            Self::Absent => Stamp::ABSENT,
            Self::Created => Self::Size(0).verify(stamp),
            Self::Size(size) if stamp == Stamp::ABSENT || stamp.size != size => Stamp::MIXED,
            Self::Size(_) | Self::Any => stamp,
        }
    }
}

impl WriteKind {
    /// Returns the size of a file of `size` bytes after the write.
    pub(crate) fn get_size(self, size: u64) -> u64 {
        match self {
            Self::Append(length) => size.saturating_add(length),
            Self::Range { end, .. } => size.max(end),
            Self::Resize(new_size) => new_size,
            Self::Metadata => size,
        }
    }

    fn is_append(self, size: u64) -> bool {
        match self {
            Self::Append(_) => true,
            Self::Range { start, .. } => start >= size,
            Self::Resize(_) | Self::Metadata => false,
        }
    }
}

impl Touched {
    /// Each location takes memory until the call ends.
    const MAX_LOCATIONS: usize = 1_000_000;

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.locations).is_empty()
    }

    /// Closes the call's records. If that fails, they stay open as those of a killed run do.
    pub(crate) fn close_records(&self) -> io::Result<()> {
        let locations = std::mem::take(&mut *lock(&self.locations));
        let Some(journal) = self.journal.get().filter(|_| !locations.is_empty()) else {
            return Ok(());
        };
        let tracker = &mut *lock(&journal.tracker);
        for location in &locations {
            let end = tracker.latest_records.get_mut(location).and_then(TrackedRecord::close);
            tracker.pending_ends.extend(end);
        }
        journal.flush_ends(tracker)
    }

    fn insert(&self, journal: &Arc<Journal>, location: &Location) -> JournalResult<()> {
        self.journal.get_or_init(|| journal.clone());
        let mut locations = lock(&self.locations);
        if !locations.contains(location) {
            if locations.len() >= Self::MAX_LOCATIONS {
                let message = format!("one call changes at most {} paths", Self::MAX_LOCATIONS);
                return Err(JournalError::Source(io::Error::other(message)));
            }
            locations.insert(location.clone());
        }
        Ok(())
    }
}

impl Drop for Touched {
    fn drop(&mut self) {
        // The ends stay pending, and `Journal::close_records` reports a failure that lasts.
        drop(self.close_records());
    }
}
