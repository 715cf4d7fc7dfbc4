//! Forming the team, and starting and stopping its members and their sub-agents.

use crate::member::LONGEST_NAME;
use crate::{
    Casting, Event, Letter, LetterKind, Member, MemberName, MemberState, Mission, NewTask,
};
use crate::{Refusal, Role, Source, TaskId, TaskStatus};

impl Mission {
    /// The lead is at 0, and a teammate at 1.
    pub fn depth(&self, name: &MemberName) -> usize {
        match self.member(name).map(|member| &member.role) {
            Some(Role::SubAgent { parent, .. }) => self.depth(parent) + 1,
            Some(Role::Teammate) => 1,
            Some(Role::Lead) | None => 0,
        }
    }

    pub fn children<'a>(&'a self, parent: &'a MemberName) -> impl Iterator<Item = &'a Member> {
        self.members.iter().filter(move |member| member.parent() == Some(parent))
    }

    pub(crate) fn create_team(&mut self, name: String, description: String) -> Result<(), Refusal> {
        match &self.team {
            Some(team) => return Err(Refusal::TeamExists(team.clone())),
            None => self.emit(Event::TeamCreated { name, description }),
        }
        Ok(())
    }

    pub(crate) fn add_teammate(
        &mut self,
        name: String,
        casting: Casting,
        title: String,
        prompt: String,
    ) -> Result<(), Refusal> {
        self.team.as_ref().ok_or(Refusal::NoTeam)?;
        let name = MemberName::try_from(name)
            .ok()
            .filter(|name| !name.0.contains('#') && name.0.chars().count() <= LONGEST_NAME);
        let name = name.ok_or(Refusal::BadName)?;
        if casting.persona == self.members[0].casting.persona
            || name.is_like(MemberName::LEAD)
            || name.is_like(&self.lead().0)
        {
            return Err(Refusal::LeadAsMember);
        }
        // The name stands for a conversation and a home folder, so it stays with one persona.
        let is_free =
            |it: &Member| it.state == MemberState::Stopped && it.casting.persona == casting.persona;
        let name = match self.members.iter().find(|member| member.name.is_like(&name.0)) {
            Some(taken) if !is_free(taken) => return Err(Refusal::NameTaken(taken.name.clone())),
            stopped => stopped.map_or(name, |member| member.name.clone()),
        };
        self.add(&name, casting, Role::Teammate)?;
        // The board is shared and mail is not, so the prompt goes in the letter alone.
        let (task, owner) = (TaskId(self.tasks.len()), Some(name.clone()));
        self.emit(Event::TaskAdded {
            task,
            spec: NewTask { title, owner, source: Source::Member, ..NewTask::default() },
        });
        self.set_status(task, TaskStatus::Running);
        self.post(&name, Letter::of(self.lead(), LetterKind::Task, prompt));
        Ok(())
    }

    pub(crate) fn start_sub_agent(
        &mut self,
        by: &MemberName,
        casting: Casting,
        prompt: String,
        role: Role,
    ) -> Result<(), Refusal> {
        if self.depth(by) >= self.budgets.depth {
            return Err(Refusal::TooDeep(self.budgets.depth));
        }
        // Numbered by parent, so that the name does not depend on what others do meanwhile.
        let name = MemberName::try_from(format!("{by}#{}", self.children(by).count() + 1))?;
        self.add(&name, casting, role)?;
        self.post(&name, Letter::of(by, LetterKind::Task, prompt));
        Ok(())
    }

    pub(crate) fn collect(&mut self, by: &MemberName, name: &MemberName) -> Result<(), Refusal> {
        if !self.children(by).any(|child| child.name == *name) {
            return Err(Refusal::NoSuchRun(name.to_string()));
        }
        self.stop(name, "it was stopped");
        self.emit(Event::Collected { member: name.clone() });
        Ok(())
    }

    /// Stops a member with all that it has started. Its tasks fail, or go back to the queue.
    pub(crate) fn stop(&mut self, name: &MemberName, why: &str) {
        let Some(member) = self.member(name).filter(|it| it.state != MemberState::Stopped) else {
            return;
        };
        if member.parent().is_some() && member.result.is_none() {
            self.emit(Event::SubAgentEnded { member: name.clone(), result: Err(why.into()) });
        }
        self.set_state(name, MemberState::Stopped);
        for child in self.children(name).map(|child| child.name.clone()).collect::<Vec<_>>() {
            self.stop(&child, "its parent has stopped");
        }
        for task in
            self.owned_by(name, |task| task.status.is_open() && task.status != TaskStatus::Review)
        {
            self.orphan(task, why);
        }
    }

    /// Ends a member's turn where it is, with all that it has started.
    pub(crate) fn interrupt(&mut self, name: &MemberName, why: &str) {
        let started = self.children(name).filter(|child| !child.collected);
        for child in started.map(|child| child.name.clone()).collect::<Vec<_>>() {
            self.stop(&child, why);
            self.emit(Event::Collected { member: child });
        }
        self.set_state(name, MemberState::Idle);
    }

    pub(crate) fn set_state(&mut self, name: &MemberName, state: MemberState) {
        if self.member(name).is_some_and(|member| member.state != state) {
            self.emit(Event::MemberChanged { member: name.clone(), state });
        }
    }

    fn add(&mut self, name: &MemberName, casting: Casting, role: Role) -> Result<(), Refusal> {
        if self.spawned >= self.budgets.spawns {
            return Err(Refusal::TooManyAgents(self.budgets.spawns));
        }
        self.emit(Event::MemberAdded { member: name.clone(), casting, role });
        Ok(())
    }
}
