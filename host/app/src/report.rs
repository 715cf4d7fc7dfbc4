//! How a run ended, and what it amounted to.

mod summary;

use std::collections::BTreeSet;
use std::path::PathBuf;

use guildhall_access::{AuditEvent, Change};
use guildhall_agent::Entry;
use guildhall_model::{Source, Usage};
use guildhall_policy::GuestPath;
use guildhall_store::{Run, RunId, Store};
use guildhall_team::{Artifact, Mission};
use serde::Serialize;

use crate::Result;
use crate::paths::Paths;
use crate::scheduler::Stage;

const MOST_DENIED: usize = 10;

pub struct Report {
    pub run: RunId,
    /// Whether the mission is still open, so that `resume` can go on with it.
    pub resumable: bool,
    /// The lead's answer with the person's own paths in it, or why there is none.
    pub answer: Result<String, String>,
    /// In the order in which they first spoke, so a lead that played every part is seen alone.
    pub members: Vec<Contribution>,
    /// The files that the run wrote and left.
    pub files: Vec<PathBuf>,
    pub artifacts: Vec<Delivery>,
    pub denials: usize,
    /// Who was denied what, each once, the first ones only.
    pub denied: Vec<String>,
    /// Whether WebSearch was not offered, for want of a provider.
    pub lacked_search: bool,
    /// The commands that were called and that the sandbox lacks.
    pub missing: Vec<String>,
}

#[derive(Serialize)]
pub struct Delivery {
    #[serde(flatten)]
    pub artifact: Artifact,
    /// Its path on the host, or its URL.
    pub place: String,
}

#[derive(Clone, Default, Serialize)]
pub struct Contribution {
    pub member: String,
    pub replies: usize,
    /// With its summaries and prompt hooks.
    pub usage: Usage,
}

/// The running totals of a report.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) members: Vec<Contribution>,
    pub(crate) tokens: u64,
    pub(crate) written: BTreeSet<GuestPath>,
    pub(crate) denials: usize,
    denied: Vec<String>,
    pub(crate) missing: BTreeSet<String>,
}

impl Delivery {
    pub(crate) fn all(mission: &Mission, paths: &Paths) -> Vec<Self> {
        let artifacts = mission.artifacts().iter();
        artifacts.map(|it| Self { artifact: it.clone(), place: paths.of_artifact(it) }).collect()
    }
}

impl Tally {
    /// What a run has amounted to so far.
    pub(crate) fn of(store: &Store, run: &Run, mission: &Mission) -> Result<Self> {
        let mut tally = Self::default();
        for name in mission.members().iter().map(|member| member.name.as_str()) {
            store
                .transcript(run.id, name)?
                .iter()
                .for_each(|entry| tally.add(name, &[], Some(entry)));
        }
        store
            .audit(run, |_| true)?
            .into_iter()
            .for_each(|row| tally.add(&row.member, &[row.event], None));
        Ok(tally)
    }

    pub(crate) fn report(
        &self,
        stage: &Stage,
        mission: &Mission,
        answer: Result<String, String>,
    ) -> Report {
        let paths = &stage.paths;
        Report {
            run: stage.work.run.id,
            resumable: mission.outcome().is_none(),
            answer: answer.map(|answer| paths.with_copies(mission.artifacts()).to_host(&answer)),
            artifacts: Delivery::all(mission, paths),
            denied: self.denied.clone(),
            lacked_search: stage.services.search.is_none()
                && !matches!(stage.services.model.source, Source::Replay(_)),
            members: self.members.clone(),
            files: self
                .written
                .iter()
                .filter_map(|path| paths.on_host(path))
                .filter(|path| path.is_file())
                .collect(),
            denials: self.denials,
            missing: self.missing.iter().cloned().collect(),
        }
    }

    pub(crate) fn add(&mut self, member: &str, audit: &[AuditEvent], entry: Option<&Entry>) {
        for event in audit {
            match event {
                AuditEvent::Change { change: Change::Wrote, path } => {
                    self.written.insert(path.clone());
                }
                AuditEvent::Missing { command } => {
                    self.missing.insert(command.clone());
                }
                AuditEvent::Denial(denial) => {
                    let line = format!("{}: {}", denial.member, denial.action);
                    self.denials += 1;
                    if self.denied.len() < MOST_DENIED && !self.denied.contains(&line) {
                        self.denied.push(line);
                    }
                }
                _ => {}
            }
        }
        if let Some(usage) = entry.and_then(Entry::usage) {
            let index =
                self.members.iter().position(|known| known.member == member).unwrap_or_else(|| {
                    self.members
                        .push(Contribution { member: member.into(), ..Contribution::default() });
                    self.members.len() - 1
                });
            self.members[index].replies += usize::from(matches!(entry, Some(Entry::Message(_))));
            self.members[index].usage += usage;
            self.tokens = self.tokens.saturating_add(usage.input).saturating_add(usage.output);
        }
    }
}
