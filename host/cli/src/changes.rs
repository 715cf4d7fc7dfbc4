//! `changes`, `undo` and `prune`.

use anyhow::Result;
use guildhall_app::{Environment, FileChange, Pruned, RunId, Undo, Undone};

use crate::out::Out;
use crate::{inert, tell};

pub(crate) fn changes(
    environment: &Environment,
    run: Option<RunId>,
    names: bool,
    json: bool,
) -> Result<u8> {
    let ((changes, run), mut out) = (environment.changes(run, json || !names)?, Out::new());
    if json {
        return out.json(&changes, true);
    }
    tell(&inert::line(&format!(
        "Run {} changed {} in {}.",
        run.id,
        count(changes.len(), "path"),
        run.workspace
    )));
    for FileChange { path, change, note, .. } in &changes {
        let note = note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        out.line(format!("{change:<9}{}{note}", path.display()))?;
    }
    for FileChange { path, change, diff, .. } in &changes {
        let Some(diff) = diff else { continue };
        let side = |side, absent| {
            if *change == absent {
                "/dev/null".into()
            } else {
                format!("{side}/{}", path.display())
            }
        };
        out.line("")?;
        out.line(format!("--- {}", side("a", "added")))?;
        out.line(format!("+++ {}", side("b", "removed")))?;
        // A carriage return is shown unless the whole file has them.
        let mut lines = diff.split_terminator('\n').filter(|line| line.starts_with(['+', '-']));
        let all_returns = lines.all(|line| line.ends_with('\r'));
        for line in diff.split_terminator('\n') {
            out.source(line.strip_suffix('\r').filter(|_| all_returns).unwrap_or(line))?;
        }
    }
    out.end(true)
}

pub(crate) fn undo(environment: &Environment, run: Option<RunId>, force: bool) -> Result<u8> {
    let (Undo { undone, run, paths }, mut out) =
        (environment.undo(run, &std::env::current_dir()?, force)?, Out::new());
    for (path, outcome) in &paths {
        let path = path.display();
        out.line(match outcome {
            Undone::Restored => format!("restored {path}"),
            Undone::Removed => format!("removed  {path}"),
            Undone::MovedBack(from) => format!("restored {path}: moved back from {from}"),
            Undone::Changed => format!("left     {path}: it has been changed since"),
            Undone::RestoredToOtherVersion => {
                format!(
                    "left     {path}: it has the version that someone else wrote during the run"
                )
            }
            Undone::Failed(error) => format!("failed   {path}: {error}"),
        })?;
    }
    let count_outcomes = |is_counted: fn(&Undone) -> bool| {
        paths.iter().filter(|(_, outcome)| is_counted(outcome)).count()
    };
    let failed_count = count_outcomes(|outcome| matches!(outcome, Undone::Failed(_)));
    let changed_count = count_outcomes(|outcome| matches!(outcome, Undone::Changed));
    let partial_count = count_outcomes(|outcome| matches!(outcome, Undone::RestoredToOtherVersion));
    let done = paths.len() - failed_count - changed_count;
    let status = out.end(done == paths.len() && partial_count == 0)?;
    let id = undone.id;
    tell(&inert::line(&match done {
        0 if paths.is_empty() => format!("Run {id} has nothing to undo in {}.", undone.workspace),
        0 => format!("Nothing of run {id} was undone."),
        _ => format!(
            "Undid run {id} in {}. `guildhall undo {run}` brings back what this replaced.",
            undone.workspace
        ),
    }));
    if !force && changed_count + partial_count > 0 {
        tell(&format!("`guildhall undo {id} --force` puts back the files that were left, too."));
    }
    Ok(status)
}

pub(crate) fn prune(environment: &Environment, days: u16) -> Result<u8> {
    let Pruned { runs, bytes, unaccounted_count } = environment.prune(days)?;
    let mut out = Out::new();
    out.line(format!(
        "Removed the originals of {}, which frees {}.",
        count(runs, "run"),
        indicatif::HumanBytes(bytes)
    ))?;
    if unaccounted_count > 0 {
        out.line(format!(
            "Left {} in {} that the database does not account for. An earlier database may need them.",
            count(unaccounted_count, "file"),
            environment.home.join("originals").display()
        ))?;
    }
    out.end(true)
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
