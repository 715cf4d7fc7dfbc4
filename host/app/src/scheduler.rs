//! Runs a mission: it commits what the state machine decides, and only then starts the turns that
//! the decision calls for.

mod desk;
mod requests;
mod seating;
mod turns;

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

use guildhall_access::{AuditEvent, View};
use guildhall_agent::{Entry, Halt, Services};
use guildhall_model::Message;
use guildhall_store::Batch;
use guildhall_team::{Event, MemberName, Mission, Mode, Protocol};
use tokio::sync::Notify;

pub(crate) use self::requests::{CANCELLED, OnStop};
use crate::config::Teams;
use crate::error::halt;
use crate::paths::Paths;
use crate::report::Tally;
use crate::site::Work;
use crate::{Observer, Progress, Result};

/// Everything that a run is given.
pub(crate) struct Stage {
    pub(crate) services: Arc<Services>,
    pub(crate) work: Work,
    pub(crate) paths: Paths,
    pub(crate) limits: Teams,
    pub(crate) observer: Observer,
}

pub(crate) struct Scheduler {
    pub(crate) stage: Stage,
    /// Written from a command to its commit, so nobody acts on what is not yet durable.
    mission: RwLock<Mission>,
    views: Mutex<HashMap<MemberName, View>>,
    tally: Mutex<Tally>,
    /// The end of the answer so far, which may be the start of a path.
    unshown: Mutex<String>,
    floor: Arc<tokio::sync::Mutex<()>>,
    changed: Notify,
}

type Entries = Vec<(MemberName, Entry)>;

impl Scheduler {
    /// The run's mission as it was left, or a new one in `mode`.
    pub(crate) fn open(stage: Stage, mode: Mode) -> Result<Arc<Self>> {
        let Work { store, run, .. } = &stage.work;
        let mission = Mission::replay(&store.events(run.id)?);
        let (tally, is_new) = (Tally::of(store, run, &mission)?, mission.members().is_empty());
        let scheduler = Self {
            stage,
            mission: RwLock::new(mission),
            views: Mutex::default(),
            tally: Mutex::new(tally),
            unshown: Mutex::default(),
            floor: Arc::default(),
            changed: Notify::new(),
        };
        let Stage { services, work, limits, .. } = &scheduler.stage;
        scheduler.change(|mission| {
            if !is_new {
                return mission.recover();
            }
            let expert = &services.expert;
            let protocol = if expert.installed.package.runs_missions() {
                Protocol::Missions
            } else {
                Protocol::Members
            };
            let events;
            (*mission, events) = Mission::new(
                work.run.id.to_string(),
                protocol,
                expert.lead(),
                &expert.contents.roster,
                limits.budgets(),
            );
            [events, mission.set_mode(mode)].concat()
        })?;
        Ok(Arc::new(scheduler))
    }

    /// Starts the lead's conversation from another's.
    pub(crate) fn inherit(&self, history: Vec<Message>) -> Result<(), Halt> {
        let lead = self.read().lead().clone();
        self.write(&lead, &[], &[], &[(lead.clone(), Entry::Replaced(history))])
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Mission> {
        self.mission.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Mission) -> Vec<Event>) -> Result<(), Halt> {
        self.transact(|mission| Ok::<_, Halt>((change(mission), Vec::new())))?
    }

    /// A change, its mail and its wake-ups are one transaction. Members hear of it afterwards.
    fn transact<E>(
        &self,
        change: impl FnOnce(&mut Mission) -> Result<(Vec<Event>, Entries), E>,
    ) -> Result<Result<(), Halt>, E> {
        let mut mission = self.mission.write().unwrap_or_else(PoisonError::into_inner);
        let (events, entries) = change(&mut mission)?;
        let written = self.write(mission.lead(), &events, &[], &entries);
        self.stage.work.read_only().store(mission.mode() != Mode::Craft, Relaxed);
        drop(mission);
        self.changed.notify_waiters();
        events
            .iter()
            .filter(|_| written.is_ok())
            .for_each(|event| (self.stage.observer)(Progress::Mission(event)));
        Ok(written)
    }

    fn write(
        &self,
        by: &MemberName,
        events: &[Event],
        audit: &[AuditEvent],
        entries: &[(MemberName, Entry)],
    ) -> Result<(), Halt> {
        let entries = entries
            .iter()
            .map(|(member, entry)| Ok((member.as_str(), serde_json::to_string(entry)?)));
        let entries = &entries.collect::<serde_json::Result<Vec<_>>>().map_err(halt)?;
        self.commit(&Batch { member: by.as_str(), events, audit, entries, ..Batch::default() })
    }

    fn commit(&self, batch: &Batch<'_>) -> Result<(), Halt> {
        self.stage.work.store.commit(self.stage.work.run.id, batch).map_err(halt)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
