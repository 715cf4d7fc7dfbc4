//! Assigned tasks: progress, blockers, artifacts, review gates and the leader's conclusion.

use crate::board::list;
use crate::{
    Artifact, Event, Letter, LetterKind, MemberName, Mission, Publication, Refusal, Source, TaskId,
};
use crate::{TaskKind, TaskNote, TaskStatus, Verdict};

impl Mission {
    /// The task that a member's reports are about.
    pub fn current_task(&self, name: &MemberName) -> Result<TaskId, Refusal> {
        let blocked = || self.assigned(name, TaskStatus::Blocked);
        self.assigned(name, TaskStatus::Running).or_else(blocked).ok_or(Refusal::NoTask)
    }

    pub(crate) fn assigned(&self, name: &MemberName, status: TaskStatus) -> Option<TaskId> {
        self.owned_by(name, |task| task.spec.source == Source::Assigned && task.status == status)
            .first()
            .copied()
    }

    pub(crate) fn report(
        &mut self,
        by: &MemberName,
        summary: String,
        blocked_on: Option<Vec<TaskId>>,
    ) -> Result<(), Refusal> {
        let id = self.current_task(by)?;
        if let Some(other) = blocked_on.iter().flatten().find(|other| self.reaches(**other, id)) {
            return Err(Refusal::Circle(id, *other));
        }
        self.note(id, TaskNote::Progress(summary.clone()));
        if let Some(others) = blocked_on {
            self.note(id, TaskNote::BlockedOn(others));
            self.set_status(id, TaskStatus::Blocked);
            self.tell_lead(Letter::of(by, LetterKind::Blocked, summary).about(id));
        }
        Ok(())
    }

    pub(crate) fn publish(
        &mut self,
        by: &MemberName,
        all: Vec<Publication>,
    ) -> Result<(), Refusal> {
        if self.artifacts.len() + all.len() > self.budgets.tasks {
            return Err(Refusal::BoardFull(self.budgets.tasks));
        }
        for Publication { title, path_or_uri, summary, copied_from } in all {
            let (task, number) = (self.current_task(by).ok(), self.artifacts.len() + 1);
            let (id, canonical_id) =
                (format!("a{number}"), format!("artifact_{}_{number}", self.id));
            self.emit(Event::Published {
                artifact: Artifact {
                    id,
                    canonical_id,
                    task,
                    title,
                    path_or_uri,
                    summary,
                    copied_from,
                },
            });
        }
        Ok(())
    }

    pub(crate) fn finish_task(
        &mut self,
        by: &MemberName,
        summary: String,
        verdict: Option<Verdict>,
    ) -> Result<(), Refusal> {
        let id = self.current_task(by)?;
        let rejects = self.tasks[id.0].spec.kind == TaskKind::Review
            && verdict.ok_or(Refusal::NoVerdict)? == Verdict::Reject;
        self.tell_lead(
            Letter::of(
                by,
                if rejects { LetterKind::Rejected } else { LetterKind::Result },
                &summary,
            )
            .about(id),
        );
        self.post_artifacts(&self.lead().clone(), id);
        if rejects {
            let again = self.send_back(by, id, &summary);
            self.close(id, if again { TaskStatus::Pending } else { TaskStatus::Failed }, &summary);
        } else {
            self.complete(id, &summary);
        }
        Ok(())
    }

    /// Its work is finished, and it is done unless a review has yet to pass it.
    pub(crate) fn complete(&mut self, id: TaskId, summary: &str) {
        let gated = self.reviews_of(id).any(|review| self.status_of(review).is_open());
        self.close(id, if gated { TaskStatus::Review } else { TaskStatus::Done }, summary);
    }

    /// Reopens the work that a review has rejected. Returns whether any is left to review again.
    fn send_back(&mut self, by: &MemberName, review: TaskId, objections: &str) -> bool {
        let mut again = false;
        for id in self.tasks[review.0].spec.depends_on.clone() {
            let (task, most) = (&self.tasks[id.0], self.budgets.rejections);
            let Some(owner) = task.spec.owner.clone().filter(|_| task.status.is_open()) else {
                continue;
            };
            if task.rejections >= most {
                self.fail(
                    id,
                    &format!(
                        "reviews have sent it back {most} times, and reject it still: {objections}"
                    ),
                );
                continue;
            }
            again = true;
            self.note(id, TaskNote::Rejected);
            self.post(
                &owner,
                Letter::of(
                    by,
                    LetterKind::Message,
                    format!("The review {review} rejects this:\n{objections}"),
                )
                .about(id),
            );
            if self.status_of(id) == TaskStatus::Review {
                self.set_status(id, TaskStatus::Pending);
            }
            // What they passed is about to change.
            let passed = self.reviews_of(id).filter(|it| self.status_of(*it) == TaskStatus::Done);
            for other in passed.collect::<Vec<_>>() {
                self.set_status(other, TaskStatus::Pending);
            }
        }
        again
    }

    /// What a message to `owner` lets go on: a task that waits for the lead's instructions, or else
    /// one that is blocked on no other.
    pub(crate) fn release(
        &mut self,
        by: &MemberName,
        owner: &MemberName,
        only: Option<TaskId>,
    ) -> Option<TaskId> {
        let meant = |id: &TaskId| only.is_none_or(|only| only == *id);
        let held = self.owned_by(owner, |task| task.lead_is_asked && task.status.is_waiting());
        if let Some(id) = held
            .into_iter()
            .filter(meant)
            .find(|id| by == self.lead() && self.unmet(*id).next().is_none())
        {
            self.note(id, TaskNote::Released);
            return Some(id);
        }
        let blocked = self.owned_by(owner, |task| {
            task.status == TaskStatus::Blocked && task.blocked_on.is_empty()
        });
        let id = blocked.into_iter().find(meant)?;
        let can_go_on =
            self.assigned(owner, TaskStatus::Running).is_none() && self.unmet(id).next().is_none();
        self.set_status(id, if can_go_on { TaskStatus::Running } else { TaskStatus::Pending });
        Some(id)
    }

    pub(crate) fn cancel_task(&mut self, id: TaskId) -> Result<(), Refusal> {
        let task = &self.tasks[id.0];
        if !task.status.is_open() {
            return Err(Refusal::WrongStatus(id, task.status));
        }
        if let Some(owner) = task.spec.owner.clone().filter(|_| task.status == TaskStatus::Running)
        {
            self.post(
                &owner,
                Letter::notice(LetterKind::Failed, "the lead has cancelled it").about(id),
            );
            self.interrupt(&owner, "its parent's task was cancelled");
        }
        self.set_status(id, TaskStatus::Cancelled);
        Ok(())
    }

    pub(crate) fn conclude(&mut self, text: String) -> Result<(), Refusal> {
        match list(self.open_tasks()) {
            open if !open.is_empty() => return Err(Refusal::WorkIsOpen(open)),
            _ if text.trim().is_empty() => return Err(Refusal::NoAnswer),
            _ => self.emit(Event::Answered { text, concludes: true }),
        }
        Ok(())
    }
}
