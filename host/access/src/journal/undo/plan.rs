//! Ordering a run's records for an undo.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::journal::{Author, Location, Record, RecordId, State};

/// The records between one rename and the next. Their paths are valid once every later rename has
/// been reversed.
#[derive(Default)]
pub(super) struct Segment<'a> {
    /// The rename that precedes the records.
    pub(super) rename: Option<PendingRename<'a>>,
    /// The records of each location that this run changed, oldest first, without those of undos.
    pub(super) chains: BTreeMap<Location, Vec<(&'a Record, Author)>>,
}

pub(super) struct PendingRename<'a> {
    pub(super) record: &'a Record,
    pub(super) from: Location,
    pub(super) to: Location,
}

/// How far a chain can be undone.
pub(super) struct Rollback<'a> {
    /// The earliest state that can be restored without discarding anyone else's version.
    pub(super) state: Option<&'a State>,
    /// Whether the location then is as it was before the run.
    pub(super) is_complete: bool,
}

/// A rename of any run, with the id of the record that has reversed it.
type ReversedRename<'a> = (PendingRename<'a>, RecordId);

/// Splits `records` at the run's renames. A rename that an undo has reversed is left out, and the
/// records between the two get the paths that their files have now.
pub(super) fn split_at_renames(records: &[(Record, Author)]) -> Vec<Segment<'_>> {
    let reversals = find_reversals(records);
    let moved_ids = find_moves_of_undone_runs(records);
    let mut reversed: Vec<ReversedRename<'_>> = Vec::new();
    let mut segments = vec![Segment::default()];
    for (record, author) in records.iter().filter(|(_, author)| *author != Author::Undo) {
        reversed.retain(|(_, reversal_id)| *reversal_id > record.id);
        let Some(rename) = &record.rename else {
            if !moved_ids.contains(&record.id)
                && let Some(location) = map_to_current(&record.location, &reversed)
                && let Some(segment) = segments.last_mut()
            {
                segment.chains.entry(location).or_default().push((record, *author));
            }
            continue;
        };
        let from = record.location.clone();
        let to = from.with_path(rename.destination.clone());
        if let Some(reversal_id) = reversals.get(&record.id) {
            reversed.push((PendingRename { record, from, to }, *reversal_id));
        } else if *author == Author::ThisRun
            && let Some((from, to)) =
                map_to_current(&from, &reversed).zip(map_to_current(&to, &reversed))
        {
            let rename = Some(PendingRename { record, from, to });
            segments.push(Segment { rename, ..Segment::default() });
        }
    }
    for segment in &mut segments {
        segment
            .chains
            .retain(|_, chain| chain.iter().any(|(_, author)| *author == Author::ThisRun));
    }
    segments
}

/// Follows `chain` backwards from the state `current`, through each record that ends in the state
/// reached so far.
pub(super) fn find_rollback<'a>(
    chain: &[(&'a Record, Author)],
    current: &State,
    force: bool,
) -> Rollback<'a> {
    let first = chain.iter().find(|(_, author)| *author == Author::ThisRun);
    let original = first.map(|(record, _)| &record.before);
    if force {
        return Rollback { state: original, is_complete: true };
    }
    let mut reached = current;
    let mut state = None;
    for (record, author) in chain.iter().rev() {
        if ends_in(record, reached) {
            if *author == Author::OtherRun {
                break;
            }
            reached = &record.before;
            state = if *author == Author::ThisRun { Some(&record.before) } else { state };
        }
    }
    let is_complete = original.is_some_and(|original| original.is_like(state.unwrap_or(current)));
    Rollback { state, is_complete }
}

/// Returns whether `state` is how the record left its location, or how an interrupted undo did.
fn ends_in(record: &Record, state: &State) -> bool {
    record.after.as_ref().is_some_and(|after| {
        after.is_like(state)
            || (*state == State::Absent && after.is_folder() != record.before.is_folder())
    })
}

/// Returns the records of undone runs that end in contents which came from another location. Such a
/// version may be someone else's, so it is not discarded along with those runs' own.
fn find_moves_of_undone_runs(records: &[(Record, Author)]) -> HashSet<RecordId> {
    let undone = records.iter().filter(|(_, author)| *author == Author::UndoneRun);
    let mut sources: HashMap<&str, HashSet<&Location>> = HashMap::new();
    for (record, _) in undone.clone() {
        if let State::File { sha256, size: 1.., .. } = &record.before {
            sources.entry(sha256).or_default().insert(&record.location);
        }
    }
    let is_move = |record: &&Record| {
        let Some(State::File { sha256, .. }) = &record.after else { return false };
        let mut locations = sources.get(sha256.as_str()).into_iter().flatten();
        locations.any(|source| **source != record.location)
    };
    undone.map(|(record, _)| record).filter(is_move).map(|record| record.id).collect()
}

/// Returns the id of the reversal of each rename that has one. A reversal that has itself been
/// reversed does not count, nor does one that is being undone now.
fn find_reversals(records: &[(Record, Author)]) -> HashMap<RecordId, RecordId> {
    let mut reversals = HashMap::new();
    for (record, _) in records.iter().rev().filter(|(_, author)| *author != Author::ThisRun) {
        if let Some(reverted_id) = record.rename.as_ref().and_then(|rename| rename.reverts)
            && !reversals.contains_key(&record.id)
        {
            reversals.entry(reverted_id).or_insert(record.id);
        }
    }
    reversals
}

/// Returns `None` for a path that was created at the source of a reversed rename: the reversal
/// required it to be gone.
fn map_to_current(location: &Location, reversed: &[ReversedRename<'_>]) -> Option<Location> {
    reversed.iter().rev().try_fold(
        location.clone(),
        |location, (PendingRename { from, to, .. }, _)| match location.strip_ancestor(to) {
            Some(suffix) => Some(from.with_path(format!("{}{suffix}", from.path))),
            None => location.strip_ancestor(from).is_none().then_some(location),
        },
    )
}
