//! Addressing, sending and reading mail.

use crate::{
    Event, Letter, LetterKind, Member, MemberName, MemberState, Mission, Refusal, Role, Source,
    TaskId,
};

impl Mission {
    /// The members that `by` can reach under `address`: a name, or `None` for all of them.
    ///
    /// Whether policy lets `by` write to them is for the caller to ask.
    pub fn address(
        &self,
        by: &MemberName,
        address: Option<&str>,
    ) -> Result<Vec<MemberName>, Refusal> {
        let others = || self.reachable().filter(|member| member.name != *by);
        let answers = |member: &&Member| {
            let Some(name) = address.map(|name| name.trim().trim_start_matches('@')) else {
                return true;
            };
            member.name.is_like(name)
                || (member.role == Role::Lead && name.eq_ignore_ascii_case(MemberName::LEAD))
        };
        let found: Vec<_> = others().filter(answers).map(|member| member.name.clone()).collect();
        if found.is_empty() {
            let roster = others().map(|member| member.name.to_string()).collect();
            return Err(Refusal::NoSuchMember { name: address.unwrap_or("*").into(), roster });
        }
        Ok(found)
    }

    /// The letters that wait for a member, oldest first.
    pub fn inbox(&self, member: &MemberName) -> &[Letter] {
        self.member(member).map_or(&[], |member| &member.inbox)
    }

    fn reachable(&self) -> impl Iterator<Item = &Member> {
        let has_mailbox = |member: &&Member| !matches!(member.role, Role::SubAgent { .. });
        self.members
            .iter()
            .filter(has_mailbox)
            .filter(|member| member.state != MemberState::Stopped)
    }

    pub(crate) fn send(
        &mut self,
        by: &MemberName,
        to: Option<&str>,
        text: &str,
        task: Option<TaskId>,
    ) -> Result<(), Refusal> {
        let recipients = self.address(by, to)?;
        if let Some(full) =
            recipients.iter().find(|name| self.inbox(name).len() >= self.budgets.unread)
        {
            return Err(Refusal::MailboxFull(full.clone()));
        }
        for recipient in recipients {
            let released = to.and_then(|_| self.release(by, &recipient, task));
            self.post(
                &recipient,
                Letter { task: task.or(released), ..Letter::of(by, LetterKind::Message, text) },
            );
        }
        Ok(())
    }

    /// Whether a member's mail is a reason to wake it. A message to one whose assigned tasks all
    /// still wait is read with the first of them.
    pub(crate) fn is_due(&self, member: &Member) -> bool {
        let only_waits = || {
            let assigned = self.owned_by(&member.name, |task| {
                task.spec.source == Source::Assigned && task.status.is_open()
            });
            !assigned.is_empty()
                && assigned.iter().all(|task| self.tasks[task.0].status.is_waiting())
        };
        member.state == MemberState::Idle
            && member.inbox.iter().any(|letter| match letter.kind {
                LetterKind::Mode | LetterKind::Withdrawn => false,
                LetterKind::Failed => member.role == Role::Lead,
                LetterKind::Message => !only_waits(),
                _ => true,
            })
    }

    pub(crate) fn tell_lead(&mut self, letter: Letter) {
        self.post(&self.lead().clone(), letter);
    }

    pub(crate) fn post(&mut self, to: &MemberName, letter: Letter) {
        self.emit(Event::Mailed { to: to.clone(), letter });
    }

    pub(crate) fn read_mail(&mut self, by: &MemberName) {
        if !self.inbox(by).is_empty() {
            self.emit(Event::Delivered { member: by.clone() });
        }
    }
}
