//! `undo`, and `prune`, which is the only thing that removes what `undo` needs.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use guildhall_access::Undone;
use guildhall_store::{Batch, NewRun, Run, RunId, RunKind};
use jiff::{SignedDuration, Timestamp};

use crate::changes::shown;
use crate::{Environment, Error, Result};

pub struct Undo {
    pub undone: Run,
    /// The undo is a run itself, so what it replaced is kept, and undoing it brings that back.
    pub run: RunId,
    pub paths: Vec<(PathBuf, Undone)>,
}

pub struct Pruned {
    pub runs: usize,
    pub bytes: u64,
    /// The originals that were left because the database does not account for them.
    pub unaccounted_count: usize,
}

impl Environment {
    /// With `force`, a file that has been changed since is put back too. With no `id`, the person
    /// means the latest run only if it worked `here`.
    pub fn undo(&self, id: Option<RunId>, here: &Path, force: bool) -> Result<Undo> {
        let (store, undone) = self.run(id)?;
        let there = Path::new(&undone.workspace);
        if id.is_none() && !here.starts_with(there) && !there.starts_with(here) {
            let Run { id, workspace, .. } = undone;
            return Err(Error::Usage(format!(
                "the latest run worked in another folder, {workspace}. `guildhall undo {id}` undoes it, and `guildhall runs` lists the others"
            )));
        }
        let gate = self.gate(true)?;
        let history = self.history(&store, &undone)?;
        let roots: Vec<_> = history.roots().chain([Path::new(&undone.workspace)]).collect();
        gate.ensure_idle(|other| {
            !other.is_empty()
                && roots.iter().any(|root| root.starts_with(other) || other.starts_with(root))
        })?;

        store.close_records(history.get_recovered_ends())?;
        let Run { id, package, source, workspace, .. } = &undone;
        let request = &format!("undo {id}");
        let new = NewRun {
            kind: RunKind::Undo,
            package,
            source,
            workspace,
            policy: None,
            request,
            settings: "",
        };
        let (run, live) = gate.begin(&store, &new, &roots)?;
        let paths = history.undo(&live.journal, force).into_iter();
        let paths: Vec<_> =
            paths.map(|(location, outcome)| (shown(&location, &undone), outcome)).collect();
        store.commit(run.id, &Batch { outcome: Some("done"), ..Batch::default() })?;
        if paths.is_empty() {
            store.archive(run.id)?;
        }
        Ok(Undo { undone, run: run.id, paths })
    }

    /// Removes the originals of the runs that ended more than `days` ago.
    pub fn prune(&self, days: u16) -> Result<Pruned> {
        let gate = self.gate(true)?;
        gate.ensure_idle(|_| true)?;
        let store = self.store()?;
        let cutoff = Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days));
        let records = store.mark_pruned(cutoff)?;
        let database_created = UNIX_EPOCH + records.first_run_started.as_duration().unsigned_abs();
        let originals = self.originals()?;
        let removal = originals
            .remove_expired(&records.expired, &records.referenced, database_created)
            .map_err(Error::file("clear", originals.0.path()))?;
        // The records go last, so that an interrupted prune can still account for their originals.
        store.delete_pruned_records()?;
        Ok(Pruned {
            runs: records.run_count,
            bytes: removal.freed_bytes,
            unaccounted_count: removal.unaccounted_count,
        })
    }
}
