//! What is on the board.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::MemberName;

/// A task's place on the board, shown as `t1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct TaskId(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskStatus {
    /// The scheduler has yet to look at it.
    Pending,
    WaitingDependencies,
    /// Only its owner is not ready, or it has none.
    Ready,
    Running,
    Blocked,
    /// The work is finished, and a review has yet to pass it.
    Review,
    Done,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskKind {
    #[default]
    #[serde(alias = "task")]
    Work,
    /// A gate on the tasks that it depends on.
    Review,
}

/// How a task came to be, which decides how it starts and ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// With a new teammate. It ends with that member's report.
    Member,
    /// In the shared queue, where members claim and complete it.
    #[default]
    Queue,
    /// From the leader. Its owner works on one such task at a time.
    Assigned,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewTask {
    pub title: String,
    pub prompt: String,
    pub owner: Option<MemberName>,
    pub kind: TaskKind,
    pub source: Source,
    pub depends_on: Vec<TaskId>,
    /// Whether it waits, after its dependencies, for a message from the lead.
    pub requires_synthesis: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    #[serde(flatten)]
    pub spec: NewTask,
    pub status: TaskStatus,
    /// Its result, or why it has none.
    pub summary: String,
    pub progress: String,
    pub blocked_on: Vec<TaskId>,
    pub rejections: usize,
    #[serde(skip)]
    pub(crate) lead_is_asked: bool,
    #[serde(skip)]
    pub(crate) reminded: bool,
}

/// A task as members and people are shown it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub id: TaskId,
    /// It is unique among missions, as `id` is not.
    pub canonical_id: String,
    #[serde(flatten)]
    pub task: Task,
    /// Why it is neither running nor closed.
    pub waits_for: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
    /// `a1`, `a2` and so on.
    pub id: String,
    pub canonical_id: String,
    /// The one that its publisher was at, if any.
    pub task: Option<TaskId>,
    pub title: String,
    pub path_or_uri: String,
    pub summary: String,
    /// Its path in its publisher's own folders, if it is a copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied_from: Option<String>,
}

/// An artifact that has no number yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Publication {
    pub title: String,
    pub path_or_uri: String,
    pub summary: String,
    pub copied_from: Option<String>,
}

impl Source {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Member => "member",
            Self::Queue => "queue",
            Self::Assigned => "assigned",
        }
    }
}

impl TaskStatus {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }

    pub(crate) fn is_waiting(self) -> bool {
        matches!(self, Self::Pending | Self::WaitingDependencies | Self::Ready)
    }
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.0 + 1)
    }
}

impl From<TaskId> for String {
    fn from(id: TaskId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for TaskId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = text.trim().trim_start_matches(['t', 'T', '#']).parse::<usize>().ok();
        number.and_then(|number| number.checked_sub(1)).map(Self).ok_or(text)
    }
}
