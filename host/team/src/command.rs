//! What can be asked of a mission, and why it may say no.

use serde::Deserialize;

use crate::{Casting, MemberName, NewTask, Publication, TaskId, TaskStatus};

/// Each command is given on behalf of one member, whom the scheduler names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    CreateTeam {
        name: String,
        description: String,
    },
    DeleteTeam,
    /// Adds a member, and a task for it.
    AddTeammate {
        name: String,
        casting: Casting,
        title: String,
        prompt: String,
    },
    StartSubAgent {
        casting: Casting,
        prompt: String,
        call: String,
        background: bool,
    },
    /// Takes the result of one of the member's own sub-agents, and stops it first if it has none.
    Collect(MemberName),
    /// With no name, to every other member that still has a mailbox.
    Send {
        to: Option<String>,
        text: String,
        task: Option<TaskId>,
    },
    RequestShutdown {
        to: Option<String>,
        text: String,
    },
    AnswerShutdown {
        approve: bool,
        text: String,
    },
    /// Empties the mailbox.
    ReadMail,
    AddTask(NewTask),
    /// `owner` is `Some(None)` to give the task back to the queue.
    UpdateTask {
        task: TaskId,
        status: Option<QueueStatus>,
        owner: Option<Option<MemberName>>,
        blocks: Vec<TaskId>,
        blocked_by: Vec<TaskId>,
    },
    CancelTask(TaskId),
    Plan(String),
    /// About the member's current task, as are the next two. With `blocked_on`, it is blocked.
    Report {
        summary: String,
        blocked_on: Option<Vec<TaskId>>,
    },
    Publish(Vec<Publication>),
    FinishTask {
        summary: String,
        verdict: Option<Verdict>,
    },
    /// Gives the final answer.
    Conclude(String),
    EndTurn(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueueStatus {
    #[serde(alias = "ready")]
    Pending,
    #[serde(alias = "running")]
    InProgress,
    #[serde(alias = "done")]
    Completed,
    #[serde(alias = "cancelled")]
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[serde(alias = "approved", alias = "pass")]
    Approve,
    #[serde(alias = "rejected", alias = "fail")]
    Reject,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The member called no more tools.
    Said {
        text: String,
        /// It went on working after its last letter, so that letter was not its result.
        worked_since_mail: bool,
    },
    /// The member cannot go on, for this reason.
    Failed(String),
}

/// Each reads as advice to the model that gave the command.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the mission is over")]
    Closed,
    #[error("that member has no turn in progress")]
    NotWorking,
    #[error("only the lead may do this")]
    NotLead,
    #[error("the team `{0}` exists already; a mission has one team")]
    TeamExists(String),
    #[error("there is no team yet: call TeamCreate first")]
    NoTeam,
    #[error("a member's name is made of letters, digits, `-`, `_` and `.`")]
    BadName,
    #[error(
        "`{0}` is taken; use SendMessage to give that member more work, or choose another name"
    )]
    NameTaken(MemberName),
    #[error("the lead cannot start itself")]
    LeadAsMember,
    #[error("nobody called `{name}` can be written to; those who can are: {}", roster.join(", "))]
    NoSuchMember { name: String, roster: Vec<String> },
    #[error("a sub-agent has no mailbox; its final text goes to its parent")]
    NoMailbox,
    #[error("the mailbox of `{0}` is full")]
    MailboxFull(MemberName),
    #[error("the mission has started its limit of {0} agents")]
    TooManyAgents(usize),
    #[error("sub-agents nest at most {0} deep")]
    TooDeep(usize),
    #[error("these members are still active: {0}. Send each a shutdown_request first")]
    StillActive(String),
    #[error("nobody has asked you to shut down")]
    NotAsked,
    #[error("you have started no background run `{0}`; TaskList lists them")]
    NoSuchRun(String),
    #[error("there is no task `{0}` on the board")]
    NoSuchTask(String),
    #[error("the board holds its limit of {0}")]
    BoardFull(usize),
    #[error("{0} belongs to {1}")]
    NotYours(TaskId, MemberName),
    #[error("{0} is {1}")]
    WrongStatus(TaskId, TaskStatus),
    #[error("{0} waits for {1}")]
    Waiting(TaskId, String),
    #[error("{0} ends with its owner's report, and is not changed from the queue")]
    NotQueued(TaskId),
    #[error("{0} and {1} would wait for each other")]
    Circle(TaskId, TaskId),
    #[error("assign it to a member other than yourself")]
    NoAssignee,
    #[error("you have no task in progress")]
    NoTask,
    #[error("a review ends with a verdict: approve or reject")]
    NoVerdict,
    #[error("the final response is empty")]
    NoAnswer,
    #[error("work is still open: {0}. End your turn to wait for it")]
    WorkIsOpen(String),
}
