//! What one run did to each of the user's files.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::originals::hash_file;
use super::stamp_log::Progress;
use super::state::Target;
use super::{Author, JournalPath, Location, Originals, Record, RecordEnd, Stamp, StampLog, State};
use crate::HostFolder;

/// How long after the start of a change that a kill interrupted its timestamp may be.
const MAX_CHANGE_DELAY: Duration = Duration::from_millis(250);

pub struct History {
    /// In the order of their ids, without those that changed nothing.
    pub(super) records: Vec<(Record, Author)>,
    recovered_ends: Vec<RecordEnd>,
    roots: HashMap<PathBuf, io::Result<HostFolder>>,
    pub(super) originals: Originals,
}

/// The net effect of consecutive records on one file.
#[derive(Clone, Debug)]
pub struct NetChange {
    /// Where the run left the file.
    pub location: Location,
    pub before: State,
    /// `None` if someone else replaced the run's version before it was hashed.
    pub after: Option<State>,
    /// The path before the run, if the change is a rename.
    pub renamed_from: Option<Location>,
}

impl History {
    /// `records` are, in the order of their ids: the run's own, every later record of the same
    /// locations, all records of the undone runs among those, and every rename. `stamps`
    /// completes the run's open records.
    pub fn new(
        records: Vec<(Record, Author)>,
        stamps: &StampLog,
        originals: Originals,
        open_root: impl Fn(&PathBuf) -> io::Result<HostFolder>,
    ) -> Self {
        let mut roots = HashMap::new();
        let mut backed_up_states = HashMap::new();
        for (record, author) in &records {
            if *author == Author::ThisRun {
                roots.entry(record.location.root.clone()).or_insert_with_key(&open_root);
            }
            if let Some(stamp) = record.before_stamp {
                backed_up_states.insert(stamp, record.before.clone());
            }
        }
        let mut history =
            Self { records: Vec::new(), recovered_ends: Vec::new(), roots, originals };
        for (mut record, author) in records {
            let is_recovered = record.is_open() && author == Author::ThisRun;
            if record.is_open() && record.rename.is_some() {
                history.recover_rename(&mut record);
            } else if is_recovered {
                let progress = stamps.get_progress(record.id);
                history.recover_record(&mut record, progress);
            }
            if let (None, Some(stamp)) = (&record.after, record.after_stamp) {
                let backed_up = backed_up_states.get(&stamp).cloned();
                record.after = backed_up.or_else(|| history.read_version(&record.location, stamp));
            }
            if let Some(after_stamp) = record.after_stamp.filter(|_| is_recovered) {
                let after = record.after.clone();
                history.recovered_ends.push(RecordEnd { id: record.id, after, after_stamp });
            }
            let unchanged = if record.rename.is_some() { &State::Absent } else { &record.before };
            if record.after.as_ref() != Some(unchanged) {
                history.records.push((record, author));
            }
        }
        history
    }

    /// Returns the user's directories in which the run has records.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.roots.keys().map(PathBuf::as_path)
    }

    /// Returns the values that close the records which the run left open.
    pub fn get_recovered_ends(&self) -> &[RecordEnd] {
        &self.recovered_ends
    }

    /// Returns the run's changes, sorted by path. A path has several if someone else changed it in
    /// between.
    pub fn list_changes(&self) -> Vec<NetChange> {
        let mut changes: BTreeMap<Location, Vec<NetChange>> = BTreeMap::new();
        for (record, _) in self.records.iter().filter(|(_, author)| *author == Author::ThisRun) {
            let Record { location, before, after, .. } = record.clone();
            let mut change = NetChange { location, before, after, renamed_from: None };
            if let Some(rename) = &record.rename {
                let destination = record.location.with_path(rename.destination.clone());
                let earlier = changes.get(&record.location).and_then(|list| list.last());
                let is_reported = earlier.is_some_and(|earlier| {
                    earlier.before == State::Absent || earlier.renamed_from.is_some()
                });
                for (location, list) in move_subtree(&mut changes, &record.location, &destination) {
                    for moved in list {
                        append_change(
                            &mut changes,
                            NetChange { location: location.clone(), ..moved },
                        );
                    }
                }
                if is_reported {
                    continue;
                }
                change.renamed_from = Some(std::mem::replace(&mut change.location, destination));
            }
            append_change(&mut changes, change);
        }
        let has_effect = |change: &NetChange| {
            change.renamed_from.as_ref().is_some_and(|from| *from != change.location)
                || change.after.as_ref().is_none_or(|after| !after.is_like(&change.before))
        };
        changes.into_values().flatten().filter(has_effect).collect()
    }

    /// Returns the contents that a location had in `state`: from the originals, or from the file if
    /// it is still so.
    pub fn contents(&self, location: &Location, state: &State) -> Option<Vec<u8>> {
        let State::File { sha256, .. } = state else { return Some(Vec::new()) };
        let open_current = || {
            let target = self.find_target(location).ok()?;
            (hash_file(&target.open().ok()?).ok()? == *sha256).then(|| target.open().ok())?
        };
        let mut bytes = Vec::new();
        self.originals.open(sha256).ok().or_else(open_current)?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    pub(super) fn get_path(&self, location: &Location) -> io::Result<JournalPath> {
        Ok(JournalPath::new(self.get_root(location)?, &location.path))
    }

    pub(super) fn find_target<'a>(&self, location: &'a Location) -> io::Result<Target<'a>> {
        Target::find(self.get_root(location)?, &location.path)
    }

    fn get_root(&self, location: &Location) -> io::Result<&HostFolder> {
        let describe =
            |error| io::Error::other(format!("cannot open {}: {error}", location.root.display()));
        self.roots.get(&location.root).ok_or(io::ErrorKind::NotFound)?.as_ref().map_err(describe)
    }

    /// Returns the state at `location`, if that is still the version with `stamp`.
    fn read_version(&self, location: &Location, stamp: Stamp) -> Option<State> {
        if stamp == Stamp::ABSENT {
            return Some(State::Absent);
        }
        let target = self.find_target(location).ok()?;
        (target.get_stamp() == stamp).then(|| target.read_state().ok())?
    }

    /// Sets `after_stamp`, unless the location cannot be examined.
    fn recover_record(&self, record: &mut Record, progress: Progress) {
        let Ok(target) = self.find_target(&record.location) else { return };
        let current = target.get_stamp();
        record.after_stamp = Some(match progress {
            Progress::Unmodified => {
                record.after = Some(record.before.clone());
                record.before_stamp.unwrap_or(Stamp::MIXED)
            }
            Progress::Modified(Stamp::MIXED) if record.before_stamp == Some(current) => current,
            Progress::Modified(stamp) => stamp,
            Progress::Modifying(started) => {
                let deadline = started.saturating_add(MAX_CHANGE_DELAY.as_nanos() as u64);
                if current.changed <= deadline { current } else { Stamp::MIXED }
            }
        });
    }

    /// A rename took effect if what it moves is no longer at its source.
    fn recover_rename(&self, record: &mut Record) {
        let (Ok(source), Some(stamp)) = (self.find_target(&record.location), record.before_stamp)
        else {
            return;
        };
        let has_moved = source.get_stamp().inode != stamp.inode;
        record.after = Some(if has_moved { record.before.clone() } else { State::Absent });
        record.after_stamp = Some(stamp);
    }
}

fn append_change(changes: &mut BTreeMap<Location, Vec<NetChange>>, change: NetChange) {
    let list = changes.entry(change.location.clone()).or_default();
    match list.last_mut() {
        Some(last)
            if (last.renamed_from.is_none() && change.renamed_from.is_none())
                && last.after.as_ref().is_some_and(|after| after.is_like(&change.before)) =>
        {
            last.after = change.after;
        }
        _ => list.push(change),
    }
}

/// Removes the entries at and beneath `from`, and returns each with its location under `to`.
pub(super) fn move_subtree<T>(
    entries: &mut BTreeMap<Location, T>,
    from: &Location,
    to: &Location,
) -> Vec<(Location, T)> {
    // `0` is the character after `/`.
    let descendants =
        from.with_path(format!("{}/", from.path))..from.with_path(format!("{}0", from.path));
    let mut moved = Vec::from_iter(entries.remove_entry(from));
    moved.extend(entries.extract_if(descendants, |_, _| true));
    for (location, _) in &mut moved {
        location.path.replace_range(..from.path.len(), &to.path);
    }
    moved
}
