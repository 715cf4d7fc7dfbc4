//! A mission's state, and the way in for its members' commands.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Artifact, Budgets, Command, Event, Member, MemberName, MemberState, Refusal, Role, Task,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mission {
    pub(crate) id: String,
    pub(crate) protocol: Protocol,
    pub(crate) budgets: Budgets,
    pub(crate) status: MissionStatus,
    pub(crate) mode: Mode,
    pub(crate) team: Option<String>,
    /// The lead is first.
    pub(crate) members: Vec<Member>,
    /// How many of them have been started by another.
    pub(crate) spawned: usize,
    pub(crate) tasks: Vec<Task>,
    pub(crate) artifacts: Vec<Artifact>,
    pub(crate) requests: usize,
    pub(crate) round: Round,
    /// The events of the command in progress.
    pub(crate) pending: Vec<Event>,
}

/// What starts afresh with each of the person's requests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Round {
    /// Whose last text is the answer.
    pub(crate) addressee: Option<MemberName>,
    pub(crate) first_task: usize,
    pub(crate) plan: Option<String>,
    pub(crate) turns: usize,
    /// How often the lead has been woken for open work since the board last moved.
    pub(crate) nudges: usize,
    pub(crate) answer: String,
    pub(crate) concluded: bool,
    pub(crate) abandoned: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Protocol {
    /// The lead starts the members that it needs, and its last text is the answer.
    #[default]
    Members,
    /// The roster is there from the start. The lead assigns tasks, and must conclude.
    Missions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MissionStatus {
    #[default]
    Planning,
    Active,
    /// Every task is closed, and the lead has yet to answer.
    AwaitingLeaderReview,
    Done,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Craft,
    /// Only reads, until the person accepts a plan.
    Plan,
    /// Only reads.
    Ask,
}

impl Mission {
    /// The mission that these events describe.
    pub fn replay<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut mission = Self::default();
        events.into_iter().for_each(|event| mission.apply(event));
        mission
    }

    /// Carries out `command` for the member `by`. A refusal changes nothing.
    pub fn execute(&mut self, by: &MemberName, command: Command) -> Result<Vec<Event>, Refusal> {
        if self.is_closed() {
            return Err(Refusal::Closed);
        }
        let working = self.member(by).filter(|member| member.state == MemberState::Working);
        let role = working.ok_or(Refusal::NotWorking)?.role.clone();
        match (&role, &command) {
            (
                _,
                Command::StartSubAgent { .. }
                | Command::Collect(_)
                | Command::Publish(_)
                | Command::ReadMail
                | Command::EndTurn(_),
            ) => {}
            (Role::SubAgent { .. }, _) => return Err(Refusal::NoMailbox),
            (Role::Teammate, command) if command.is_the_leads() => return Err(Refusal::NotLead),
            _ => {}
        }
        match command {
            Command::CreateTeam { name, description } => self.create_team(name, description)?,
            Command::DeleteTeam => self.delete_team()?,
            Command::AddTeammate { name, casting, title, prompt } => {
                self.add_teammate(name, casting, title, prompt)?
            }
            Command::StartSubAgent { casting, prompt, call, background } => {
                self.start_sub_agent(
                    by,
                    casting,
                    prompt,
                    Role::SubAgent { parent: by.clone(), call, background },
                )?;
            }
            Command::Collect(name) => self.collect(by, &name)?,
            Command::Send { to, text, task } => self.send(by, to.as_deref(), &text, task)?,
            Command::RequestShutdown { to, text } => {
                self.request_shutdown(by, to.as_deref(), &text)?
            }
            Command::AnswerShutdown { approve, text } => self.answer_shutdown(by, approve, text)?,
            Command::ReadMail => self.read_mail(by),
            Command::AddTask(spec) => self.add_task(spec)?,
            Command::UpdateTask { task, status, owner, blocks, blocked_by } => {
                // It has several parts, and each depends on those before.
                let mut draft = self.clone();
                draft.link_tasks(by, task, &blocks, &blocked_by)?;
                draft.update_task(by, task, owner, status)?;
                *self = draft;
            }
            Command::CancelTask(task) => self.cancel_task(task)?,
            Command::Plan(plan) => self.emit(Event::Planned { plan }),
            Command::Report { summary, blocked_on } => self.report(by, summary, blocked_on)?,
            Command::Publish(all) => self.publish(by, all)?,
            Command::FinishTask { summary, verdict } => self.finish_task(by, summary, verdict)?,
            Command::Conclude(text) => self.conclude(text)?,
            Command::EndTurn(ending) => self.end_turn(by, &role, ending),
        }
        Ok(self.settle())
    }

    /// The answer, or why there is none, once the mission is over.
    pub fn outcome(&self) -> Option<Result<&str, &str>> {
        self.is_closed()
            .then(|| self.round.abandoned.as_deref().map_or(Ok(self.round.answer.as_str()), Err))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn status(&self) -> MissionStatus {
        self.status
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn plan(&self) -> Option<&str> {
        self.round.plan.as_deref()
    }

    /// How many requests the person has made.
    pub fn requests(&self) -> usize {
        self.requests
    }

    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }

    pub fn lead(&self) -> &MemberName {
        &self.members[0].name
    }

    /// The member whose last text will be the answer.
    pub fn addressee(&self) -> &MemberName {
        self.round.addressee.as_ref().unwrap_or_else(|| self.lead())
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn member(&self, name: &MemberName) -> Option<&Member> {
        self.members.iter().find(|member| member.name == *name)
    }

    /// The members with a turn in progress.
    pub fn working(&self) -> impl Iterator<Item = &MemberName> {
        self.members.iter().filter(|it| it.state == MemberState::Working).map(|it| &it.name)
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.status, MissionStatus::Done | MissionStatus::Cancelled)
    }

    pub(crate) fn emit(&mut self, event: Event) {
        self.apply(&event);
        self.pending.push(event);
    }

    /// Draws the consequences of what a command did, and returns all its events.
    pub(crate) fn settle(&mut self) -> Vec<Event> {
        if !self.is_closed() && self.requests > 0 {
            self.advance_board();
            self.wake_and_review();
        }
        std::mem::take(&mut self.pending)
    }
}

impl Command {
    fn is_the_leads(&self) -> bool {
        match self {
            Self::AddTask(spec) => spec.source != crate::Source::Queue,
            Self::CreateTeam { .. }
            | Self::DeleteTeam
            | Self::AddTeammate { .. }
            | Self::RequestShutdown { .. } => true,
            Self::CancelTask(_) | Self::Plan(_) | Self::Conclude(_) => true,
            _ => false,
        }
    }
}

macro_rules! display_as_serialised {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_serialised!(MissionStatus, Mode, MemberState, crate::LetterKind);
