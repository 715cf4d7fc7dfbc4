//! `runs`, `show`, `cancel` and `archive`: runs and their missions, whichever process owns them.

use std::time::{Duration, Instant};

use guildhall_agent::Entry;
use guildhall_model::{Message, Usage};
use guildhall_policy::GuestPath;
use guildhall_store::{Batch, Run, RunId, RunKind, Which};
use guildhall_team::{Card, Event, Letter, MemberName, MemberState, Mission, Mode};
use serde::Serialize;

use crate::paths::Paths;
use crate::scheduler::CANCELLED;
use crate::scratch::Scratch;
use crate::{Delivery, Environment, Error, Result};

const RECENT: u32 = 30;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub run: Run,
    /// Whether a process owns it now.
    pub live: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    #[serde(flatten)]
    pub listed: Listed,
    pub mode: Mode,
    pub plan: Option<String>,
    pub answer: Option<String>,
    /// Where `/mission` is on the host.
    pub scratchpad: String,
    pub tasks: Vec<Card>,
    pub artifacts: Vec<Delivery>,
    pub members: Vec<Participant>,
    pub mail: Vec<Posted>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Participant {
    pub name: MemberName,
    pub persona: String,
    pub state: MemberState,
    pub root_request_id: String,
    pub parent_conversation_id: Option<String>,
    pub depth: usize,
    pub usage: Usage,
    /// All of it, also what has been summed up since.
    pub transcript: Vec<Message>,
}

#[derive(Serialize)]
pub struct Posted {
    pub to: MemberName,
    #[serde(flatten)]
    pub letter: Letter,
}

impl Listed {
    /// In a word or two.
    pub fn standing(&self) -> String {
        let Run { status, outcome, .. } = &self.run;
        match status.as_deref() {
            Some(closed @ ("done" | "cancelled")) => closed.into(),
            Some(open) if self.live => open.into(),
            None if self.live => "running".into(),
            None if self.run.kind == RunKind::Chat => "empty".into(),
            None if self.run.kind != RunKind::Run => outcome.as_deref().unwrap_or("killed").into(),
            _ => "interrupted".into(),
        }
    }
}

impl Environment {
    /// The latest that are not archived, or else `all`.
    pub fn list_runs(&self, all: bool) -> Result<Vec<Listed>> {
        let gate = self.gate(false)?;
        let runs = self.store()?.runs(if all { Which::All } else { Which::Recent(RECENT) })?;
        Ok(runs.into_iter().map(|run| Listed { live: gate.is_live(run.id), run }).collect())
    }

    pub fn listed(&self, id: RunId) -> Result<Listed> {
        Ok(Listed { run: self.run(Some(id))?.1, live: self.gate(false)?.is_live(id) })
    }

    pub fn show(&self, id: Option<RunId>) -> Result<Overview> {
        let (store, run) = self.mission_run(id)?;
        let events = store.events(run.id)?;
        let (mission, mut members) = (Mission::replay(&events), Vec::new());
        for member in mission.members() {
            let (mut usage, mut transcript) = (Usage::default(), Vec::new());
            for entry in store.transcript::<Entry>(run.id, member.name.as_str())? {
                usage += entry.usage().unwrap_or_default();
                match entry {
                    Entry::Message(message) => transcript.push(message),
                    Entry::Replaced(history) if transcript.is_empty() => transcript = history,
                    Entry::Replaced(summary) => transcript.extend(summary.into_iter().take(1)),
                    Entry::Provisional(_) | Entry::Aside(_) | Entry::FileVersions(_) => {}
                }
            }
            let parent =
                member.parent().or(Some(mission.lead())).filter(|parent| **parent != member.name);
            members.push(Participant {
                name: member.name.clone(),
                persona: member.casting.persona.clone(),
                state: member.state,
                root_request_id: format!("run-{}-{}", run.id, member.request),
                parent_conversation_id: parent.map(|parent| format!("run-{}/{parent}", run.id)),
                depth: mission.depth(&member.name),
                usage,
                transcript,
            });
        }
        let mail = events.into_iter().filter_map(|event| match event {
            Event::Mailed { to, letter } => Some(Posted { to, letter }),
            _ => None,
        });
        let scratchpad = Scratch::root(&self.home, &run).join("mission");
        let paths =
            Paths::of_workspace(run.workspace.as_ref()).with(GuestPath::mission(), &scratchpad);
        let on_host = |answer| paths.with_copies(mission.artifacts()).to_host(answer);
        Ok(Overview {
            mode: mission.mode(),
            plan: mission.plan().map(String::from),
            answer: mission.outcome().and_then(|outcome| outcome.ok()).map(on_host),
            scratchpad: scratchpad.to_string_lossy().into(),
            tasks: mission.cards().collect(),
            artifacts: Delivery::all(&mission, &paths),
            members,
            mail: mail.collect(),
            listed: Listed { live: self.gate(false)?.is_live(run.id), run },
        })
    }

    /// Returns once the mission is cancelled: by its owner, or here if it has none.
    pub fn cancel(&self, id: Option<RunId>) -> Result<RunId> {
        let ((store, run), start) = (self.mission_run(id)?, Instant::now());
        let mut is_asked = false;
        loop {
            let gate = self.gate(true)?;
            let (is_live, mut mission) =
                (gate.is_live(run.id), Mission::replay(&store.events(run.id)?));
            match mission.outcome() {
                // A chat stays, for its next request.
                Some(Err(_)) if is_asked && (!is_live || run.kind == RunKind::Chat) => {
                    return Ok(run.id);
                }
                Some(Err(_)) if is_asked => {}
                Some(_) => {
                    return Err(Error::Usage(format!(
                        "run {} is {} already",
                        run.id,
                        mission.status()
                    )));
                }
                None if !is_live => {
                    store.commit(
                        run.id,
                        &Batch {
                            events: &mission.cancel(CANCELLED),
                            outcome: Some(CANCELLED),
                            ..Batch::default()
                        },
                    )?;
                    return Scratch::open(&self.home, &run).map(|_cleared| run.id);
                }
                None if run.kind == RunKind::Chat && mission.requests() == 0 => {
                    return Err(Error::Usage(format!("chat {} has had no request", run.id)));
                }
                None if !std::mem::replace(&mut is_asked, true) => store.request_cancel(run.id)?,
                None => {}
            }
            drop(gate);
            if start.elapsed() > PATIENCE {
                store.take_cancel(run.id)?;
                return Err(Error::Usage(format!(
                    "the process that owns run {} has been asked to cancel it, and has not",
                    run.id
                )));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Takes a finished run off the list. Nothing of it is removed.
    pub fn archive(&self, id: Option<RunId>) -> Result<RunId> {
        let (store, run) = self.mission_run(id)?;
        if !matches!(run.status.as_deref(), Some("done" | "cancelled")) {
            return Err(Error::Usage(format!(
                "run {} is not finished. Let it end, or `guildhall cancel {0}`",
                run.id
            )));
        }
        store.archive(run.id)?;
        Ok(run.id)
    }
}
