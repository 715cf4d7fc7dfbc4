//! What has happened to a mission. Events are stored, so their serialised form is a file format.

use serde::{Deserialize, Serialize};

use crate::{Artifact, Budgets, Casting, Letter, MemberName, MemberState, MissionStatus, Mode};
use crate::{NewTask, Protocol, Role, TaskId, TaskStatus};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Event {
    Started {
        id: String,
        protocol: Protocol,
        budgets: Budgets,
    },
    /// The person has asked this member for something, and its last text will be the answer.
    Requested {
        of: MemberName,
    },
    MissionChanged {
        status: MissionStatus,
    },
    ModeChanged {
        mode: Mode,
    },
    TeamCreated {
        name: String,
        description: String,
    },
    TeamDeleted,
    Planned {
        plan: String,
    },
    MemberAdded {
        member: MemberName,
        casting: Casting,
        role: Role,
    },
    /// A change to `Working` is a wake-up: the scheduler starts a turn once it is committed.
    MemberChanged {
        member: MemberName,
        state: MemberState,
    },
    SubAgentEnded {
        member: MemberName,
        result: Result<String, String>,
    },
    /// A sub-agent's parent has been given its result.
    Collected {
        member: MemberName,
    },
    TaskAdded {
        task: TaskId,
        spec: NewTask,
    },
    TaskChanged {
        task: TaskId,
        status: TaskStatus,
    },
    TaskNoted {
        task: TaskId,
        note: TaskNote,
    },
    Published {
        artifact: Artifact,
    },
    Mailed {
        to: MemberName,
        letter: Letter,
    },
    /// Everything in the mailbox went into the member's conversation.
    Delivered {
        member: MemberName,
    },
    /// The mailbox held only what a cancelled request had left.
    Emptied {
        member: MemberName,
    },
    /// The last such text is the mission's answer. One that concludes was given as final.
    Answered {
        text: String,
        concludes: bool,
    },
    /// The mission ended without an answer.
    Abandoned {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskNote {
    Owner(Option<MemberName>),
    DependsOn(TaskId),
    Progress(String),
    BlockedOn(Vec<TaskId>),
    Summary(String),
    Rejected,
    /// The lead has given the instructions that the task was held for.
    Released,
}
