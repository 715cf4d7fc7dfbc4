//! The tools, and who is offered which.

mod arguments;
mod artifacts;
mod background;
mod bash;
mod call;
mod encoding;
mod files;
mod missions;
mod person;
mod queue;
mod recommend;
mod search;
mod skill;
mod team;
mod web;

use std::sync::LazyLock;

use guildhall_access::AccessError;
use guildhall_model::ToolSpec;
use guildhall_policy::{Denial, Tool};
use guildhall_team::{Refusal, Role};
use serde::Deserialize;

pub(crate) use self::background::Jobs;
pub(crate) use self::call::{Call, Done, call_key};
pub use self::files::FileVersion;
pub(crate) use self::files::FileVersions;
pub use self::recommend::{Recommender, Suggestion};
pub use self::web::{SearchKind, SearchProvider};
use crate::prompt::Team;
use crate::{DeskError, Halt, Seat, Services};

/// The most text that one result holds, so that one call cannot fill a model's context.
const LONGEST_RESULT: usize = 100_000;

#[derive(Deserialize)]
struct Catalogue {
    tool: Vec<ToolSpec>,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    toml::from_str(include_str!("../templates/tools.toml")).expect("the catalogue is valid")
});

/// The tools that a role has a use for. Whatever a persona or a skill declares, it gains none.
pub(crate) fn suited(services: &Services, seat: &Seat) -> Vec<Tool> {
    use Tool::*;
    let expert = &services.expert;
    let (team, is_lead) = (seat.team(expert), seat.role == Role::Lead);
    let suits = |tool: &Tool| match tool {
        Read | Write | Edit | Glob | Grep | Bash | Agent | TaskList | TaskOutput | TaskStop => true,
        Skill => expert.skills().next().is_some(),
        SearchPlugins | SuggestPluginInstall => is_lead && services.recommender.is_some(),
        WebFetch | PresentFiles => true,
        WebSearch => services.search.is_some(),
        AskUserQuestion | ExitPlanMode => is_lead,
        SendMessage => matches!(team, Team::Members | Team::Missions),
        TeamCreate | TeamDelete => team == Team::Members && is_lead,
        TaskCreate | TaskUpdate | TaskGet => team == Team::Members,
        CreateMissionPlan | AssignTask | CancelTask | MarkMissionDone => {
            team == Team::Missions && is_lead
        }
        ReportProgress | PublishArtifact | MarkTaskDone => team == Team::Missions && !is_lead,
        ListTeamMembers | ReadMissionState | ReadMemberStatus => team == Team::Missions,
    };
    CATALOGUE.tool.iter().filter_map(|spec| spec.name.parse().ok()).filter(suits).collect()
}

pub(crate) fn spec(tool: Tool) -> &'static ToolSpec {
    let spec = CATALOGUE.tool.iter().find(|spec| spec.name.parse() == Ok(tool));
    spec.expect("every tool is in the catalogue")
}

type ToolResult = Result<String, ToolError>;

enum ToolError {
    /// For the model, which may try something else.
    Failed(String),
    /// Nothing has been done, and a person may allow it.
    Ask(Box<Denial>),
    Halt(Halt),
}

impl From<String> for ToolError {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}

impl From<AccessError> for ToolError {
    fn from(error: AccessError) -> Self {
        match error {
            // The denial itself is on the trail, and is added to the result from there.
            AccessError::Denied(_) => Self::Failed("Permission denied".into()),
            AccessError::Ask(question) => Self::Ask(question),
            AccessError::Io(error) => error.into(),
        }
    }
}

impl From<std::io::Error> for ToolError {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<DeskError> for ToolError {
    fn from(error: DeskError) -> Self {
        match error {
            DeskError::Refused(refusal) => refusal.into(),
            DeskError::Halt(halt) => Self::Halt(halt),
        }
    }
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        Self::Failed(refusal.to_string())
    }
}

impl From<Halt> for ToolError {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}
