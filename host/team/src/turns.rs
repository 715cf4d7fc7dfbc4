//! How turns end and begin, and so how a mission moves toward its end.
//!
//! After every command, an open mission has a member at work: nobody polls, and nothing stalls.

use crate::board::list;
use crate::{Ending, Event, Letter, LetterKind, MemberName, MemberState, Mission, MissionStatus};
use crate::{Protocol, Role, Source, TaskId, TaskKind, TaskStatus};

/// How often a lead is woken for work that it leaves open, before the mission is given up.
const NUDGES: usize = 2;

impl Mission {
    /// Whether the mission has nothing to wait for but this member's turn.
    pub fn rests_on(&self, name: &MemberName) -> bool {
        self.working().all(|working| working == name)
            && self.inbox(name).is_empty()
            && self.open_tasks().next().is_none()
            && self.children(name).all(|child| child.collected || !child.is_background())
    }

    /// Whether the member has ended a turn with text that would be the answer, were nothing to follow.
    pub fn has_answer_of(&self, name: &MemberName) -> bool {
        name == self.addressee() && !self.round.answer.is_empty() && !self.round.concluded
    }

    /// The tasks that count as completed if the member now ends its turn with `text`.
    pub fn completed_by_ending(&self, name: &MemberName, text: &str) -> Vec<TaskId> {
        let (mut after, ending) =
            (self.clone(), Ending::Said { text: text.into(), worked_since_mail: false });
        after.end_turn(name, &Role::Teammate, ending);
        let is_complete =
            |id: &TaskId| matches!(after.status_of(*id), TaskStatus::Done | TaskStatus::Review);
        self.owned_by(name, |task| task.status == TaskStatus::Running)
            .into_iter()
            .filter(is_complete)
            .collect()
    }

    pub(crate) fn end_turn(&mut self, by: &MemberName, role: &Role, ending: Ending) {
        match (role, ending) {
            (Role::SubAgent { .. }, Ending::Said { text, .. }) => {
                self.emit(Event::SubAgentEnded { member: by.clone(), result: Ok(text) });
                self.stop(by, "");
            }
            (Role::SubAgent { .. }, Ending::Failed(reason)) => self.stop(by, &reason),
            (_, Ending::Failed(reason)) if by == self.addressee() || by == self.lead() => {
                self.abandon(reason)
            }
            (_, Ending::Failed(reason)) => {
                self.tell_lead(Letter::of(by, LetterKind::Failure, &reason));
                self.stop(by, &reason);
            }
            (_, Ending::Said { text, worked_since_mail }) => {
                self.set_state(by, MemberState::Idle);
                if by == self.addressee() && !self.round.concluded && !text.trim().is_empty() {
                    self.emit(Event::Answered { text: text.clone(), concludes: false });
                }
                if *role == Role::Teammate {
                    // A letter far shorter than the text that follows it was an acknowledgement.
                    let sent = self.member(by).and_then(|member| member.last_letter);
                    let is_news =
                        worked_since_mail || sent.is_some_and(|sent| text.len() > 2 * sent);
                    self.collect_result(by, text, is_news && by != self.addressee());
                }
            }
        }
    }

    /// A teammate's plain text reaches nobody, so the lead must not be left waiting for it.
    fn collect_result(&mut self, by: &MemberName, text: String, is_news: bool) {
        let Some(member) = self.member(by).cloned() else { return };
        let waits = self.children(by).any(|child| child.is_background() && !child.collected);
        let finished = member.inbox.is_empty() && !waits;
        if member.must_answer && member.inbox.is_empty() {
            return self.shut_down(by, text);
        }
        let running = self.owned_by(by, |task| task.status == TaskStatus::Running);
        let is_owed =
            |id: &TaskId| self.tasks[id.0].spec.source != Source::Member || !member.reported;
        let owed: Vec<_> = running.iter().copied().filter(is_owed).collect();
        if !owed.is_empty() && !finished {
            return;
        }
        if owed.iter().any(|id| !self.tasks[id.0].reminded) {
            for id in owed {
                self.post(
                    by,
                    Letter::notice(LetterKind::Reminder, self.tasks[id.0].spec.source.name())
                        .about(id),
                );
            }
            return;
        }
        if !owed.is_empty() || member.owes_reply || (is_news && !text.trim().is_empty()) {
            self.tell_lead(Letter::of(by, LetterKind::Unreported, &text));
        }
        for id in running.into_iter().filter(|_| finished) {
            match &self.tasks[id.0].spec {
                spec if spec.source == Source::Member => self.set_status(id, TaskStatus::Done),
                spec if spec.kind == TaskKind::Review => {
                    self.fail(id, "its reviewer gave no verdict")
                }
                _ if text.trim().is_empty() => self.fail(id, "its owner gave no result"),
                _ => self.complete(id, &format!("Unreported. Its owner's last text was: {text}")),
            }
        }
    }

    /// Wakes whoever has mail, and moves the mission to the status that its board implies.
    pub(crate) fn wake_and_review(&mut self) {
        self.announce_background_results();
        let (open, has_tasks) = (list(self.open_tasks()), self.tasks.len() > self.round.first_task);
        let must_conclude =
            self.protocol == Protocol::Missions && has_tasks && !self.round.concluded;
        let is_still =
            self.working().next().is_none() && !self.members.iter().any(|it| self.is_due(it));
        if is_still && (must_conclude || !open.is_empty()) {
            if self.round.nudges >= NUDGES {
                let left = if open.is_empty() {
                    "gave no final response".into()
                } else {
                    format!("left {open} open")
                };
                return self
                    .abandon(format!("{} ignored {NUDGES} wake-ups and {left}", self.lead()));
            }
            self.tell_lead(Letter::notice(LetterKind::Nudge, &open));
        }
        let due: Vec<_> =
            self.members.iter().filter(|it| self.is_due(it)).map(|it| it.name.clone()).collect();
        if self.round.turns + due.len() > self.budgets.turns {
            return self
                .abandon(format!("the team took {} turns without finishing", self.round.turns));
        }
        due.iter().for_each(|member| self.set_state(member, MemberState::Working));
        let status = match (self.working().next(), has_tasks) {
            // Nobody has mail, so the lead's last text came after everything it was sent.
            (None, _) => MissionStatus::Done,
            (_, false) if self.round.plan.is_none() => MissionStatus::Planning,
            (_, true) if open.is_empty() => MissionStatus::AwaitingLeaderReview,
            _ => MissionStatus::Active,
        };
        if status != self.status {
            self.emit(Event::MissionChanged { status });
        }
    }

    /// A member that ends its turn before it has taken a sub-agent's result is woken with it.
    fn announce_background_results(&mut self) {
        let ended = self.members.iter().filter(|it| it.is_background() && !it.collected);
        let ended = ended
            .filter_map(|it| Some((it.name.clone(), it.parent()?.clone(), it.result.clone()?)));
        for (name, parent, result) in ended.collect::<Vec<_>>() {
            if self.member(&parent).is_some_and(|parent| parent.state == MemberState::Idle) {
                let text = result.unwrap_or_else(|why| format!("It has failed: {why}"));
                self.post(&parent, Letter::of(&name, LetterKind::Finished, text));
                self.emit(Event::Collected { member: name });
            }
        }
    }

    /// The lead and its teammates are left idle, since a chat may go on with another request.
    pub(crate) fn abandon(&mut self, reason: String) {
        self.cancel_open_tasks();
        for member in self.members.clone() {
            if member.parent().is_some() && !member.collected {
                self.stop(&member.name, &reason);
                self.emit(Event::Collected { member: member.name });
            } else if member.state == MemberState::Working {
                self.set_state(&member.name, MemberState::Idle);
            }
        }
        self.emit(Event::Abandoned { reason });
        self.emit(Event::MissionChanged { status: MissionStatus::Cancelled });
    }
}
