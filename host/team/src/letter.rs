//! Everything that waits in a mailbox, from members, the person and the host alike.

use serde::{Deserialize, Serialize};

use crate::{MemberName, TaskId};

/// The host sets the sender; no argument can.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    /// A member, or nobody for the person's requests and the host's notices.
    pub from: Option<MemberName>,
    pub kind: LetterKind,
    pub text: String,
    /// The task that it is about.
    pub task: Option<TaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LetterKind {
    Request,
    /// A request that the person has addressed to a teammate.
    Direct,
    /// What a hook adds to a request.
    Hook,
    /// The person has chosen the expert of this name, or with no name has dropped it.
    Selection,
    /// The name of the mode that now holds.
    Mode,
    Task,
    /// The summary of a task that the recipient's own depends on.
    Upstream,
    Artifact,
    Message,
    /// The member's task is still open.
    Reminder,
    /// A member's last text, which it did not send itself.
    Unreported,
    /// Why a member cannot go on.
    Failure,
    /// A task's summary.
    Result,
    Blocked,
    /// Why a task has failed.
    Failed,
    /// A task that was sent is no longer the recipient's to work on.
    Withdrawn,
    /// A review's objections.
    Rejected,
    /// A task waits for the lead's instructions.
    Synthesis,
    /// Nobody is at work, and the mission is not finished. The text lists the open tasks.
    Nudge,
    /// The lead's request to shut down.
    Shutdown,
    /// The member has shut down.
    Gone,
    /// The member refuses to shut down.
    Staying,
    /// A background sub-agent's result.
    Finished,
}

impl Letter {
    pub fn notice(kind: LetterKind, text: impl Into<String>) -> Self {
        Self { from: None, kind, text: text.into(), task: None }
    }

    pub(crate) fn of(from: &MemberName, kind: LetterKind, text: impl Into<String>) -> Self {
        Self { from: Some(from.clone()), ..Self::notice(kind, text) }
    }

    pub(crate) fn about(self, task: TaskId) -> Self {
        Self { task: Some(task), ..self }
    }
}
