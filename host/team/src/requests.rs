//! What the person and the host do to a mission, from outside it.

use crate::{Budgets, Casting, Event, Letter, LetterKind, MemberName, MemberState, Mission};
use crate::{MissionStatus, Mode, Protocol, Role};

impl Mission {
    /// A mission that waits for its first request. `roster` counts only under [`Protocol::Missions`].
    pub fn new(
        id: String,
        protocol: Protocol,
        lead: &str,
        roster: &[String],
        budgets: Budgets,
    ) -> (Self, Vec<Event>) {
        let mut mission = Self::default();
        mission.emit(Event::Started { id, protocol, budgets });
        mission.seat(lead, Role::Lead);
        for persona in roster.iter().filter(|_| protocol == Protocol::Missions) {
            mission.seat(persona, Role::Teammate);
        }
        let events = mission.settle();
        (mission, events)
    }

    /// Opens the mission, or opens it again, with a request for the lead or for the teammate that
    /// plays `persona`. The `notices` come before it.
    pub fn request(
        &mut self,
        persona: Option<&str>,
        notices: Vec<Letter>,
        text: String,
    ) -> Vec<Event> {
        for member in
            self.members.clone().into_iter().filter(|member| member.role == Role::Teammate)
        {
            if !member.inbox.is_empty() || member.must_answer || member.owes_reply {
                self.emit(Event::Emptied { member: member.name.clone() });
            }
            // A fixed roster has no other way to get a member back.
            if member.state == MemberState::Stopped && self.protocol == Protocol::Missions {
                self.set_state(&member.name, MemberState::Idle);
            }
        }
        let (to, kind) = match persona.map(|persona| self.seat(persona, Role::Teammate)) {
            Some(teammate) if teammate != *self.lead() => (teammate, LetterKind::Direct),
            _ => (self.lead().clone(), LetterKind::Request),
        };
        // What a cancelled request has left must not set the lead to work on it again.
        let (lead, left) = (self.lead().clone(), self.inbox(self.lead()).to_vec());
        if to != lead && left.iter().any(|letter| letter.kind != LetterKind::Mode) {
            self.emit(Event::Emptied { member: lead });
            left.into_iter()
                .filter(|it| it.kind == LetterKind::Mode)
                .for_each(|it| self.tell_lead(it));
        }
        self.emit(Event::Requested { of: to.clone() });
        self.emit(Event::MissionChanged { status: MissionStatus::Planning });
        self.set_state(&to, MemberState::Idle);
        for letter in notices.into_iter().chain([Letter::notice(kind, text)]) {
            self.post(&to, letter);
        }
        self.settle()
    }

    pub fn set_mode(&mut self, mode: Mode) -> Vec<Event> {
        if mode != self.mode {
            self.emit(Event::ModeChanged { mode });
            self.post(&self.lead().clone(), Letter::notice(LetterKind::Mode, mode.to_string()));
        }
        std::mem::take(&mut self.pending)
    }

    /// Ends the mission, unless it is over.
    pub fn cancel(&mut self, reason: &str) -> Vec<Event> {
        if !self.is_closed() {
            self.abandon(reason.into());
        }
        self.settle()
    }

    /// Stops the sub-agents of tool calls that were in progress when the last process ended.
    pub fn recover(&mut self) -> Vec<Event> {
        let awaited = self.members.iter().filter(|it| it.parent().is_some() && !it.is_background());
        for name in awaited.map(|member| member.name.clone()).collect::<Vec<_>>() {
            self.stop(&name, "it was interrupted");
        }
        self.settle()
    }

    /// The member of the persona's own name, who is added if need be.
    fn seat(&mut self, persona: &str, role: Role) -> MemberName {
        let name = MemberName::for_persona(persona);
        match self.members.iter().find(|member| member.name.is_like(name.as_str())) {
            Some(member) => return member.name.clone(),
            None => self.emit(Event::MemberAdded {
                member: name.clone(),
                casting: Casting::from(persona),
                role,
            }),
        }
        name
    }
}
