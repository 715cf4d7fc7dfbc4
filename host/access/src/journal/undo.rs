//! Putting files back as they were. It goes through a journal itself, so what it replaces is kept.

mod plan;
mod restore;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::sync::Arc;

use cap_std::fs::Dir;
use rustix::fs::{RenameFlags, renameat_with};

use self::plan::{PendingRename, Segment};
use self::restore::{Draft, restore_directory};
use super::databases::Database;
use super::history::move_subtree;
use super::{
    Author, CallContext, Expected, History, Journal, JournalError, JournalPath, Location, Stamp,
    State, Touched,
};

/// What became of one location.
#[derive(Debug)]
pub enum Undone {
    Restored,
    Removed,
    /// The run had renamed it to this path, relative to the same root.
    MovedBack(String),
    /// Someone else has changed it since, so it is left as they left it.
    Changed,
    /// Someone else changed it during the run, and it has their version again.
    RestoredToOtherVersion,
    Failed(io::Error),
}

/// One location to change.
struct Step<'a> {
    path: JournalPath,
    current: State,
    /// The step is abandoned if the location no longer has this stamp.
    stamp: Stamp,
    restored: &'a State,
    is_complete: bool,
}

struct Undo<'a> {
    history: &'a History,
    journal: &'a Arc<Journal>,
    call: CallContext<'a>,
    force: bool,
    outcomes: BTreeMap<Location, Undone>,
    /// The directories that this run or an undo has created, by inode.
    created_directories: HashMap<u64, Stamp>,
}

impl History {
    /// Returns an outcome for each location that was not already as before the run. With `force`,
    /// later changes are undone too.
    pub fn undo(&self, journal: &Arc<Journal>, force: bool) -> BTreeMap<Location, Undone> {
        let touched = Touched::default();
        let call = CallContext {
            touched: &touched,
            check_interrupt: &|| Ok(()),
            charge_bytes: &|_| Ok(()),
            list_candidates: &|_| {},
            always_unlinks: true,
        };
        let creations = self.records.iter().filter(|(record, author)| {
            matches!(author, Author::ThisRun | Author::Undo) && !record.before.is_folder()
        });
        let stamps = creations.filter_map(|(record, _)| record.after_stamp);
        let mut undo = Undo {
            history: self,
            journal,
            call,
            force,
            outcomes: BTreeMap::new(),
            created_directories: stamps.map(|stamp| (stamp.inode, stamp)).collect(),
        };
        for segment in plan::split_at_renames(&self.records).iter().rev() {
            undo.undo_segment(segment);
            segment.rename.iter().for_each(|rename| undo.undo_rename(rename));
        }
        undo.outcomes
    }
}

impl<'a> Undo<'a> {
    fn undo_segment(&mut self, segment: &Segment<'a>) {
        let mut steps = self.plan_steps(segment);
        self.exclude_inconsistent_databases(&mut steps, segment);
        self.exclude_last_copies(&mut steps, segment);
        let paths: Vec<_> = steps.iter().map(|step| step.path.clone()).collect();
        // If this fails, so does each step, with the same error.
        drop(self.journal.prefetch(&self.call, &paths));

        // A directory's path sorts before the paths in it. Names are removed from the inside out, and
        // then created from the outside in.
        let mut removals: Vec<_> = steps.iter_mut().rev().map(|step| self.remove(step)).collect();
        for step in &mut steps {
            let result = removals.pop().unwrap_or(Ok(())).and_then(|()| self.restore(step));
            if step.restored.is_folder() && !step.current.is_folder() {
                self.created_directories.insert(step.stamp.inode, step.stamp);
            }
            let outcome = match result {
                Ok(()) if !step.is_complete => Undone::RestoredToOtherVersion,
                Ok(()) if *step.restored == State::Absent => Undone::Removed,
                Ok(()) => Undone::Restored,
                Err(error) => classify_error(error),
            };
            self.outcomes.insert(step.path.location.clone(), outcome);
        }
        // A directory that its owner may not write gets its mode only once its entries are back.
        for step in steps.iter_mut().rev() {
            if let State::Folder { mode, owner } = *step.restored
                && mode & 0o700 != 0o700
                && let Err(error) = self.apply(step, Expected::Any, |parent, name| {
                    restore_directory(parent, name, mode, owner)
                })
            {
                self.outcomes.insert(step.path.location.clone(), classify_error(error));
            }
        }
    }

    fn plan_steps(&mut self, segment: &Segment<'a>) -> Vec<Step<'a>> {
        let mut steps = Vec::new();
        for (location, chain) in &segment.chains {
            let observed = self.history.get_path(location).and_then(|path| {
                let target = path.find_target()?;
                let observation = (target.read_state()?, target.get_stamp());
                Ok((observation, path))
            });
            let ((current, stamp), path) = match observed {
                Ok(observed) => observed,
                Err(error) => {
                    self.outcomes.insert(location.clone(), Undone::Failed(error));
                    continue;
                }
            };
            let plan::Rollback { state, is_complete } =
                plan::find_rollback(chain, &current, self.force);
            if let Some(restored) = state.filter(|state| !is_restored(&current, state)) {
                steps.push(Step { path, current, stamp, restored, is_complete });
            } else if !is_complete {
                self.outcomes.insert(location.clone(), Undone::Changed);
            } else if matches!(self.outcomes.get(location), Some(Undone::Changed)) {
                // A later segment did not recognise a state that an earlier undo had restored.
                self.outcomes.remove(location);
            }
        }
        steps
    }

    /// A SQLite database is restored with all of its logs or not at all, and never while it is open.
    fn exclude_inconsistent_databases(&mut self, steps: &mut Vec<Step<'a>>, segment: &Segment<'a>) {
        let incomplete: HashSet<_> = steps
            .iter()
            .filter(|step| !step.is_complete)
            .map(|step| step.path.location.clone())
            .collect();
        steps.retain(|step| {
            let Some(database) = Database::find(&step.path) else { return true };
            let is_changed = |location: &Location| {
                incomplete.contains(location)
                    || matches!(self.outcomes.get(location), Some(Undone::Changed))
            };
            let mut logs = database.list_logs();
            let has_foreign_log = logs.any(|(location, size)| {
                size.is_some_and(|size| size > 0) && !segment.chains.contains_key(&location)
            });
            let outcome = if database.is_in_use() {
                Undone::Failed(io::Error::other(
                    "another program has the SQLite database open; close it, and undo again",
                ))
            } else if has_foreign_log {
                Undone::Failed(io::Error::other(
                    "the SQLite database has a log that another program wrote; open and close the \
                     database to apply it, and undo again",
                ))
            } else if is_changed(database.get_location())
                || database.list_logs().any(|(location, _)| is_changed(&location))
            {
                Undone::Changed
            } else {
                return true;
            };
            self.outcomes.insert(step.path.location.clone(), outcome);
            false
        });
    }

    /// The run may have moved someone else's version. Its new path is left alone unless its old path
    /// gets it back, which can in turn keep another version from going back.
    fn exclude_last_copies(&mut self, steps: &mut Vec<Step<'a>>, segment: &Segment<'a>) {
        let mut restored: HashMap<Location, &State> = HashMap::new();
        let mut discarded: HashMap<_, Vec<_>> = HashMap::new();
        // A parent sorts before the paths in it.
        for step in steps.iter().filter(|_| !self.force) {
            let location = &step.path.location;
            let parent =
                location.path.rsplit_once('/').map(|(parent, _)| location.with_path(parent.into()));
            let will_have_parent = parent.is_none_or(|parent| match restored.get(&parent) {
                Some(state) => state.is_folder(),
                None => open_parent(&step.path).is_ok(),
            });
            restored.extend(will_have_parent.then(|| (location.clone(), step.restored)));
            if let State::File { sha256, size: 1.., .. } = &step.current {
                discarded.entry(sha256.clone()).or_default().push(location.clone());
            }
        }
        let incomplete = steps
            .iter()
            .filter(|step| !step.is_complete || !restored.contains_key(&step.path.location));
        let mut blocked: Vec<_> = incomplete.map(|step| step.path.location.clone()).collect();
        let is_left = |location: &&Location| {
            matches!(self.outcomes.get(location), Some(Undone::Changed | Undone::Failed(_)))
                && !restored.contains_key(location)
        };
        blocked.extend(segment.chains.keys().filter(is_left).cloned());
        let mut excluded = HashSet::new();
        while let Some(location) = blocked.pop() {
            for (record, author) in &segment.chains[&location] {
                if let State::File { sha256, .. } = &record.before
                    && *author == Author::ThisRun
                    && restored.get(&location).is_none_or(|state| !state.is_like(&record.before))
                {
                    for holder in discarded.remove(sha256).into_iter().flatten() {
                        restored.remove(&holder);
                        self.outcomes.insert(holder.clone(), Undone::Changed);
                        excluded.insert(holder.clone());
                        blocked.push(holder);
                    }
                }
            }
        }
        steps.retain(|step| !excluded.contains(&step.path.location));
    }

    /// Removes what is at the step's path, unless a rename can replace it.
    fn remove(&self, step: &mut Step<'_>) -> io::Result<()> {
        let is_directory = step.current.is_folder();
        if step.current == State::Absent
            || (*step.restored != State::Absent && is_directory == step.restored.is_folder())
        {
            return Ok(());
        }
        self.apply(step, Expected::Absent, |parent, name| match is_directory {
            true => parent.remove_dir(name),
            false => parent.remove_file(name),
        })
    }

    fn restore(&self, step: &mut Step<'_>) -> io::Result<()> {
        match step.restored {
            State::Absent => Ok(()),
            State::Folder { mode, owner } => self.apply(step, Expected::Any, |parent, name| {
                restore_directory(parent, name, mode | 0o700, *owner)
            }),
            state => {
                let (parent, _) = open_parent(&step.path)?;
                let draft = Draft::create(&parent, state, &step.current, &self.history.originals)?;
                self.apply(step, Expected::Any, |_, name| draft.rename_to(name))
            }
        }
    }

    /// Calls `operation` through the journal, unless the location has changed since it was examined.
    fn apply(
        &self,
        step: &mut Step<'_>,
        expected: Expected,
        operation: impl FnOnce(&Dir, &str) -> io::Result<()>,
    ) -> io::Result<()> {
        let (parent, name) = open_parent(&step.path)?;
        // A hard link into the originals changes a file's change time.
        let check_stamp = |stamp: Stamp| match self.force || stamp.has_same_contents(step.stamp) {
            true => Ok(()),
            false => Err(rustix::io::Errno::STALE),
        };
        let paths = [(step.path.clone(), expected)];
        let changed =
            self.journal.change_if(&self.call, &paths, &check_stamp, || operation(&parent, name));
        changed.map_err(convert_error)?;
        step.stamp = step.path.find_target()?.get_stamp();
        Ok(())
    }

    fn undo_rename(&mut self, rename: &PendingRename<'_>) {
        let PendingRename { from, to, .. } = rename;
        match self.move_back(rename) {
            Ok(()) => {
                let moved = move_subtree(&mut self.outcomes, to, from);
                self.outcomes.extend(moved);
                self.outcomes.insert(from.clone(), Undone::MovedBack(to.path.clone()));
            }
            Err(error) => drop(self.outcomes.insert(to.clone(), classify_error(error))),
        }
    }

    fn move_back(&self, PendingRename { record, from, to }: &PendingRename<'_>) -> io::Result<()> {
        let source = self.history.get_path(to)?;
        let destination = self.history.get_path(from)?;
        let moved = source.find_target()?;
        let stamp = moved.get_stamp();
        let is_same = match record.before {
            _ if stamp == Stamp::ABSENT => false,
            _ if self.force => true,
            State::Folder { .. } => {
                let created = self.created_directories.get(&stamp.inode).copied();
                let mut known = record.before_stamp.into_iter().chain(created);
                known.any(|known| known.is_same_directory(stamp))
            }
            _ => moved.read_state()?.is_like(&record.before),
        };
        if !is_same {
            return Err(ErrorKind::StaleNetworkFileHandle.into());
        }
        if destination.find_target()?.get_stamp() != Stamp::ABSENT {
            let message = format!("it was moved from {}, which exists again", from.path);
            return Err(io::Error::other(message));
        }
        let (source_parent, source_name) = open_parent(&source)?;
        let (parent, name) = open_parent(&destination)?;
        let renamed =
            self.journal.rename(&self.call, &source, &destination, Some(record.id), || {
                match renameat_with(
                    &*source_parent,
                    source_name,
                    &*parent,
                    name,
                    RenameFlags::NOREPLACE,
                ) {
                    // Some network file systems lack the flag.
                    Err(rustix::io::Errno::INVAL) => {
                        source_parent.rename(source_name, &parent, name)
                    }
                    result => Ok(result?),
                }
            });
        renamed.map_err(convert_error)
    }
}

fn open_parent(path: &JournalPath) -> io::Result<(Arc<Dir>, &str)> {
    let target = path.find_target()?;
    let is_gone = || io::Error::other("its directory is gone; create it, and undo again");
    Ok((target.parent.ok_or_else(is_gone)?, target.name))
}

fn is_restored(current: &State, restored: &State) -> bool {
    let get_modified = |state: &State| match state {
        State::File { modified, .. } => Some(*modified),
        _ => None,
    };
    current.is_like(restored) && get_modified(current) == get_modified(restored)
}

fn convert_error(error: JournalError) -> io::Error {
    match error {
        JournalError::Operation(error) => error,
        error => io::Error::other(error),
    }
}

fn classify_error(error: io::Error) -> Undone {
    match error.kind() {
        ErrorKind::DirectoryNotEmpty | ErrorKind::StaleNetworkFileHandle => Undone::Changed,
        _ => Undone::Failed(error),
    }
}
