//! `changes`: what a run did to the user's files.

use std::path::PathBuf;

use guildhall_access::{History, Location, NetChange, State, ambient};
use guildhall_store::{Run, RunId, Store};
use serde::Serialize;

use crate::{Environment, Error, Result};

/// Every diff of a run is held in memory.
const MAX_COMPARED_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize)]
pub struct FileChange {
    /// Relative to the workspace, unless it is in a mount.
    pub path: PathBuf,
    /// `added`, `modified`, `removed` or `renamed`.
    pub change: &'static str,
    /// The former path of what was renamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<PathBuf>,
    pub before: State,
    /// There is none if someone else replaced the run's version before it was hashed.
    pub after: Option<State>,
    /// The hunks of a unified diff, where both sides are text.
    pub diff: Option<String>,
    /// What a diff does not show.
    pub note: Option<String>,
}

impl Environment {
    /// Without `has_diffs`, no change has a `diff`.
    pub fn changes(&self, id: Option<RunId>, has_diffs: bool) -> Result<(Vec<FileChange>, Run)> {
        let (store, run) = self.run(id)?;
        let history = self.history(&store, &run)?;
        let changes = history.list_changes().into_iter();
        Ok((changes.map(|change| describe(&history, &change, &run, has_diffs)).collect(), run))
    }

    pub(crate) fn history(&self, store: &Store, run: &Run) -> Result<History> {
        if let Some(pruned) = run.pruned {
            let id = run.id;
            return Err(Error::Usage(format!(
                "`guildhall prune` removed the originals of run {id} on {pruned:.0}"
            )));
        }
        let open = |root: &PathBuf| {
            let folder = ambient::open_folder(root)?;
            let moved = || std::io::Error::other("it has become a link to another folder");
            (folder.path() == root).then_some(folder).ok_or_else(moved)
        };
        // A live run may close a record between the two reads, and then removes its stamps.
        let stamps = self.read_stamp_log(run)?;
        Ok(History::new(store.list_records(run.id)?, &stamps, self.originals()?, open))
    }
}

pub(crate) fn shown(Location { root, path }: &Location, run: &Run) -> PathBuf {
    if root.to_string_lossy() == run.workspace { path.into() } else { root.join(path) }
}

fn describe(
    history: &History,
    NetChange { location, before, after, renamed_from }: &NetChange,
    run: &Run,
    has_diff: bool,
) -> FileChange {
    if let Some(from) = renamed_from.as_ref().map(|from| shown(from, run)) {
        return FileChange {
            path: shown(location, run),
            change: "renamed",
            note: Some(format!("from {}", from.display())),
            from: Some(from),
            before: before.clone(),
            after: after.clone(),
            diff: None,
        };
    }
    let change = match (before, after) {
        (State::Absent, _) => "added",
        (_, Some(State::Absent)) => "removed",
        _ => "modified",
    };
    let text = |state: Option<&State>| match state {
        Some(State::File { size, .. }) if *size > MAX_COMPARED_BYTES => {
            Err(format!("too large to compare: {size} bytes"))
        }
        _ => {
            let bytes = state.and_then(|state| history.contents(location, state));
            let bytes =
                bytes.ok_or("it has been changed since, so what the run wrote cannot be shown")?;
            let binary = format!("not UTF-8 text: {} bytes", bytes.len());
            String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or(binary)
        }
    };
    let (diff, problem) = match text(after.as_ref()).and_then(|new| Ok((text(Some(before))?, new)))
    {
        Ok((old, new)) => (has_diff.then(|| format_hunks(&old, &new)).flatten(), None),
        Err(problem) => (None, Some(problem)),
    };
    let other = match (before, after) {
        (State::File { mode: old, .. }, Some(State::File { mode: new, .. })) => {
            (old != new).then(|| format!("mode {old:o} to {new:o}"))
        }
        (State::Link { target }, _) | (_, Some(State::Link { target })) => {
            Some(format!("a link to {target}"))
        }
        (State::Folder { .. }, _) | (_, Some(State::Folder { .. })) => Some("a folder".into()),
        _ => None,
    };
    let note = other.into_iter().chain(problem).reduce(|a, b| format!("{a}; {b}"));
    FileChange {
        path: shown(location, run),
        change,
        from: None,
        before: before.clone(),
        after: after.clone(),
        diff,
        note,
    }
}

fn format_hunks(old: &str, new: &str) -> Option<String> {
    let mut hunks = Vec::new();
    guildhall_git::write_unified_diff(old.as_bytes(), new.as_bytes(), &mut hunks).ok()?;
    String::from_utf8(hunks).ok().filter(|hunks| !hunks.is_empty())
}
