//! Opening records: copying the user's files, and making the copies durable in batches.
//!
//! A guest overwrites one file at a time, and each copy must be synced before its overwrite. So once
//! a call has overwritten several files, each sync also covers the small files that are likely to
//! be next. One that is never overwritten leaves a record that shows no change.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use cap_std::fs::MetadataExt;

use super::{CallContext, Journal, JournalResult, StampCheck, TrackedRecord, Tracker};
use crate::journal::originals::{MAX_BUFFERED_BYTES, hash_file};
use crate::journal::{JournalError, JournalPath, Record, Stamp, State};
use crate::view::lock;

/// How often a file is copied before the run gives up on a program that keeps modifying it.
const MAX_BACKUP_ATTEMPTS: usize = 3;
/// A call that overwrites fewer files than this has nothing copied ahead.
const MIN_OVERWRITES_FOR_PREFETCH: usize = 8;
/// The number of unused copies is at most this many times the number of used ones.
const MAX_PREFETCH_RATIO: usize = 4;
const MAX_PREFETCH_FILES: usize = 2048;
const MAX_PREFETCH_FILE_BYTES: u64 = 128 << 10;

#[derive(Default)]
pub(super) struct BackupCounts {
    /// The files that were copied because a change needed it.
    demanded_count: usize,
    prefetched: Vec<JournalPath>,
    /// Those of `prefetched` that have been modified, and were removed from it.
    used_count: usize,
    /// Whether a search has found no candidate, so that another would be wasted.
    is_exhausted: bool,
}

impl Journal {
    /// Backs up `paths` with one sync, ahead of their changes. A path that cannot be backed up is
    /// skipped, and its change reports the error.
    pub(in crate::journal) fn prefetch(
        self: &Arc<Self>,
        call: &CallContext<'_>,
        paths: &[JournalPath],
    ) -> JournalResult<()> {
        let tracker = &mut *lock(&self.tracker);
        let copy = |path| Some((path, self.copy_if_small(call, path, MAX_BUFFERED_BYTES)?));
        let is_untracked =
            |path: &&JournalPath| !tracker.latest_records.contains_key(&path.location);
        let batch = paths.iter().filter(is_untracked).filter_map(copy).collect();
        self.insert_records(tracker, call, batch)
    }

    /// On return, the latest record of each path has the path's current stamp.
    pub(super) fn back_up_until_stable(
        self: &Arc<Self>,
        tracker: &mut Tracker,
        call: &CallContext<'_>,
        paths: &[&JournalPath],
        check_stamp: StampCheck<'_>,
    ) -> JournalResult<()> {
        for attempt in 0..=MAX_BACKUP_ATTEMPTS {
            let mut stale_paths = Vec::new();
            for path in paths {
                (call.check_interrupt)().map_err(JournalError::Operation)?;
                let stamp = path.find_target().map_err(JournalError::Source)?.get_stamp();
                check_stamp(stamp).map_err(|errno| JournalError::Operation(errno.into()))?;
                if !tracker.has_stamp(&path.location, stamp) {
                    stale_paths.push(*path);
                }
            }
            if stale_paths.is_empty() {
                return Ok(());
            } else if attempt < MAX_BACKUP_ATTEMPTS {
                self.back_up(tracker, call, &stale_paths)?;
            }
        }
        Err(JournalError::Source(io::Error::other("another program keeps modifying it")))
    }

    /// Opens a new record for each path.
    pub(super) fn back_up(
        self: &Arc<Self>,
        tracker: &mut Tracker,
        call: &CallContext<'_>,
        paths: &[&JournalPath],
    ) -> JournalResult<()> {
        let mut batch = Vec::new();
        for path in paths {
            (call.check_interrupt)().map_err(JournalError::Operation)?;
            batch.push((*path, self.copy(tracker, call, path)?));
        }
        let has_file = batch.iter().any(|(_, (state, _))| matches!(state, State::File { .. }));
        let candidates =
            if has_file { choose_candidates(tracker, call, paths) } else { Vec::new() };
        for path in &candidates {
            (call.check_interrupt)().map_err(JournalError::Operation)?;
            let copied = self.copy_if_small(call, path, MAX_PREFETCH_FILE_BYTES);
            batch.extend(copied.map(|copied| (path, copied)));
        }
        self.insert_records(tracker, call, batch)
    }

    fn copy(
        &self,
        tracker: &mut Tracker,
        call: &CallContext<'_>,
        path: &JournalPath,
    ) -> JournalResult<(State, Stamp)> {
        let target = path.find_target().map_err(JournalError::Source)?;
        let mut stamp = target.get_stamp();
        let state = target.read_state_with(JournalError::Source, |file| {
            // The user's files bound the size of first copies. Only a quota bounds the others.
            let is_first_copy = tracker.backed_up_inodes.insert(stamp.inode);
            let written = tracker.written_files.get(&stamp.inode);
            if !is_first_copy || written.is_some_and(|written| written.has_same_contents(stamp)) {
                (call.charge_bytes)(stamp.size).map_err(JournalError::Operation)?;
            }
            // An undo after a full disk has no space for a copy of the file that filled it.
            let stored = self.originals.store(file, stamp.size, call.check_interrupt);
            if call.always_unlinks
                && matches!(stored, Err(JournalError::Storage(_)))
                && target.get_metadata().is_some_and(|metadata| metadata.nlink() == 1)
                && let Some(parent) = &target.parent
                && let Ok(digest) = target.open().and_then(|file| hash_file(&file))
                && self.originals.adopt(parent, target.name, &digest).is_ok()
            {
                let linked = Stamp::from_file(file).map_err(JournalError::Source)?;
                stamp = if linked.has_same_contents(stamp) { linked } else { stamp };
                return Ok(digest);
            }
            stored
        })?;
        Ok((state, stamp))
    }

    fn copy_if_small(
        &self,
        call: &CallContext<'_>,
        path: &JournalPath,
        max_bytes: u64,
    ) -> Option<(State, Stamp)> {
        let target = path.find_target().ok()?;
        let stamp = Some(target.get_stamp()).filter(|stamp| stamp.size <= max_bytes)?;
        let state = target.read_state_with(JournalError::Source, |file| {
            self.originals.store(file, stamp.size, call.check_interrupt)
        });
        Some((state.ok()?, stamp))
    }

    fn insert_records(
        self: &Arc<Self>,
        tracker: &mut Tracker,
        call: &CallContext<'_>,
        batch: Vec<(&JournalPath, (State, Stamp))>,
    ) -> JournalResult<()> {
        let mut records = Vec::new();
        let mut digests = HashSet::new();
        for (path, (before, stamp)) in &batch {
            call.touched.insert(self, &path.location)?;
            if let State::File { sha256, .. } = before {
                digests.insert(sha256.as_str());
            }
            records.push(Record {
                id: 0,
                location: path.location.clone(),
                before: before.clone(),
                before_stamp: Some(*stamp),
                after: None,
                after_stamp: None,
                rename: None,
            });
        }
        if !digests.is_empty() {
            self.originals.sync(&digests).map_err(JournalError::Storage)?;
        }
        let ids =
            self.ledger.insert(&records, !digests.is_empty()).map_err(JournalError::Storage)?;
        for (id, (path, (before, stamp))) in ids.into_iter().zip(batch) {
            let slot = tracker.stamps.allocate_slot(id).map_err(JournalError::Storage)?;
            let mut record_count = 1;
            if let Some(previous) = tracker.latest_records.get_mut(&path.location) {
                record_count += previous.record_count;
                tracker.pending_ends.extend(previous.close());
            }
            let record = TrackedRecord {
                id,
                slot,
                path: path.clone(),
                before,
                stamp,
                is_modified: false,
                is_open: true,
                record_count,
            };
            tracker.latest_records.insert(path.location.clone(), record);
        }
        self.flush_ends(tracker).map_err(JournalError::Storage)
    }
}

/// Returns the files to copy along with `demanded`.
fn choose_candidates(
    tracker: &Tracker,
    call: &CallContext<'_>,
    demanded: &[&JournalPath],
) -> Vec<JournalPath> {
    let counts = &mut *lock(&call.touched.backups);
    counts.demanded_count += 1;
    // Counting and listing take linear time, so they are done at growing intervals when the
    // prefetched files go unused.
    let unused_count = counts.prefetched.len();
    if counts.is_exhausted
        || counts.demanded_count < MIN_OVERWRITES_FOR_PREFETCH
        || !counts.demanded_count.is_multiple_of(unused_count / MAX_PREFETCH_FILES + 1)
    {
        return Vec::new();
    }
    let is_modified = |path: &JournalPath| {
        tracker.latest_records.get(&path.location).is_some_and(|record| record.is_modified)
    };
    counts.prefetched.retain(|path| !is_modified(path));
    counts.used_count += unused_count - counts.prefetched.len();
    let overwritten_count = counts.demanded_count + counts.used_count;
    let budget = (overwritten_count * MAX_PREFETCH_RATIO).saturating_sub(counts.prefetched.len());
    let budget = budget.min(MAX_PREFETCH_FILES);
    let mut candidates = Vec::new();
    if budget >= overwritten_count.min(MAX_PREFETCH_FILES) {
        let demanded: HashSet<_> = demanded.iter().map(|path| &path.location).collect();
        (call.list_candidates)(&mut |path| {
            if !tracker.latest_records.contains_key(&path.location)
                && !demanded.contains(&path.location)
            {
                candidates.push(path);
            }
            candidates.len() < budget
        });
        counts.is_exhausted |= candidates.is_empty();
    }
    counts.prefetched.extend(candidates.iter().cloned());
    candidates
}
