//! The shutdown protocol. A member that has been asked is at work until it answers or is stopped.

use crate::{Event, Letter, LetterKind, MemberName, Mission, Refusal, Source, TaskStatus};

impl Mission {
    /// Stops a member that has not answered the request to shut down in time.
    pub fn expire(&mut self, name: &MemberName) -> Vec<Event> {
        if self.member(name).is_some_and(|member| member.must_answer && member.is_active_teammate())
        {
            self.shut_down(name, "It did not answer in time, and has been stopped.".into());
        }
        self.settle()
    }

    pub(crate) fn request_shutdown(
        &mut self,
        by: &MemberName,
        to: Option<&str>,
        text: &str,
    ) -> Result<(), Refusal> {
        for name in self.address(by, to)? {
            if self.member(&name).is_some_and(|member| !member.must_answer) {
                self.post(&name, Letter::of(by, LetterKind::Shutdown, text));
            }
        }
        Ok(())
    }

    pub(crate) fn answer_shutdown(
        &mut self,
        by: &MemberName,
        approve: bool,
        text: String,
    ) -> Result<(), Refusal> {
        self.member(by).filter(|member| member.must_answer).ok_or(Refusal::NotAsked)?;
        if approve {
            self.shut_down(by, text)
        } else {
            self.tell_lead(Letter::of(by, LetterKind::Staying, text))
        }
        Ok(())
    }

    pub(crate) fn shut_down(&mut self, name: &MemberName, text: String) {
        let reported = self.member(name).is_some_and(|member| member.reported);
        for task in
            self.owned_by(name, |task| task.spec.source == Source::Member && task.status.is_open())
        {
            self.set_status(task, if reported { TaskStatus::Done } else { TaskStatus::Cancelled });
        }
        self.tell_lead(Letter::of(name, LetterKind::Gone, text));
        self.stop(name, "its owner has shut down");
    }

    pub(crate) fn delete_team(&mut self) -> Result<(), Refusal> {
        self.team.as_ref().ok_or(Refusal::NoTeam)?;
        let active = self.members.iter().filter(|member| member.is_active_teammate());
        match active.map(|member| member.name.as_str()).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => self.emit(Event::TeamDeleted),
            names => return Err(Refusal::StillActive(names)),
        }
        self.cancel_open_tasks();
        Ok(())
    }
}
