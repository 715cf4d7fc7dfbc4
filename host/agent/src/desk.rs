//! What a member needs from the run around it.

use std::convert::Infallible;
use std::sync::{Arc, RwLockReadGuard};

use async_trait::async_trait;
use guildhall_access::{AuditEvent, View};
use guildhall_model::{ModelError, Step, Update};
use guildhall_team::{Command, Event, MemberName, Mission, Mode, Refusal};
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use crate::Entry;

/// Ends the whole run: no member could usefully go on.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("{0}")]
    Host(String),
}

#[derive(Debug)]
pub enum DeskError {
    Refused(Refusal),
    Halt(Halt),
}

/// What a member is doing, for the person who watches.
#[derive(Clone, Debug)]
pub enum Activity {
    Thinking,
    Model(Update),
    /// A tool is about to run. The subject is its main argument.
    Tool {
        name: String,
        subject: String,
    },
    /// The conversation is being summed up, to make room.
    Compacting,
    /// A hook has something to say, or failed.
    Hook(String),
}

/// The sole right to change the mission, which makes the order of changes that of the steps.
pub type Floor = tokio::sync::OwnedMutexGuard<()>;

/// Something that only the person can answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// The person may also answer in their own words.
    pub choices: Vec<Choice>,
    pub several: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

/// Given the mission after a command, and the command's events: what goes into whose transcript.
pub type Entries<'a> = &'a mut dyn FnMut(&Mission, &[Event]) -> Vec<(MemberName, Entry)>;

/// The scheduler, as one member sees it. Each change is durable when its call returns.
#[async_trait]
pub trait Desk: Send + Sync {
    fn mission(&self) -> RwLockReadGuard<'_, Mission>;

    /// The command, its mail, its wake-ups and the `entries` are one transaction.
    fn execute(
        &self,
        by: &MemberName,
        command: Command,
        entries: Entries<'_>,
    ) -> Result<(), DeskError>;

    fn set_mode(&self, mode: Mode) -> Result<(), Halt>;

    async fn until(&self, holds: &(dyn for<'a> Fn(&'a Mission) -> bool + Sync));

    /// Waits for the floor. A replay hands it out in the recorded order.
    async fn step(&self, by: &MemberName, step: Step) -> Result<Floor, Halt>;

    /// Commits audit rows, and with them the next entry of the member's transcript.
    fn record(
        &self,
        by: &MemberName,
        audit: &[AuditEvent],
        entry: Option<&Entry>,
    ) -> Result<(), Halt>;

    /// Fails once the run has used its tokens.
    fn check_budget(&self) -> Result<(), Halt>;

    /// Gives no answer if there is nobody to ask.
    async fn ask(&self, by: &MemberName, question: &Question) -> Option<String>;

    fn show(&self, by: &MemberName, activity: Activity);
}

impl From<Refusal> for DeskError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<DeskError> for Halt {
    fn from(error: DeskError) -> Self {
        match error {
            DeskError::Refused(refusal) => Self::Host(refusal.to_string()),
            DeskError::Halt(halt) => halt,
        }
    }
}

/// A member's view with a trail of its own, which reaches the audit log even if the work is dropped.
pub(crate) struct Trace {
    pub(crate) view: View,
    desk: Arc<dyn Desk>,
    member: MemberName,
    /// The denials, missing commands and faults that have been committed.
    pub(crate) trouble: Vec<String>,
    /// Writes the audit events of a long call while it runs.
    _stream: AbortOnDropHandle<Infallible>,
}

impl Trace {
    pub(crate) fn start(member_view: &View, desk: Arc<dyn Desk>, member: MemberName) -> Self {
        let view = member_view.for_call();
        let stream = {
            let view = view.clone();
            let desk = desk.clone();
            let member = member.clone();
            async move { view.stream_audit(move |events| desk.record(&member, events, None)).await }
        };
        let _stream = AbortOnDropHandle::new(tokio::spawn(stream));
        Self { view, desk, member, trouble: Vec::new(), _stream }
    }

    pub(crate) fn commit(&mut self, entry: Option<&Entry>) -> Result<(), Halt> {
        let trouble = self.view.trail().commit(|events| match (events, entry) {
            ([], None) => Ok(()),
            _ => self.desk.record(&self.member, events, entry),
        })?;
        self.trouble.extend(trouble.iter().map(ToString::to_string));
        Ok(())
    }

    /// Notes how files were left, and commits.
    pub(crate) async fn finish(&mut self) -> Result<(), Halt> {
        self.view.settle().await;
        self.commit(None)
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.view.end();
        drop(self.commit(None));
    }
}
