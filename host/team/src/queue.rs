//! The shared queue, from which members claim tasks.

use crate::board::list;
use crate::{
    Letter, LetterKind, MemberName, Mission, QueueStatus, Refusal, Source, TaskId, TaskNote,
    TaskStatus,
};

impl Mission {
    pub(crate) fn link_tasks(
        &mut self,
        by: &MemberName,
        id: TaskId,
        blocks: &[TaskId],
        blocked_by: &[TaskId],
    ) -> Result<(), Refusal> {
        let pairs = blocks
            .iter()
            .map(|later| (*later, id))
            .chain(blocked_by.iter().map(|earlier| (id, *earlier)));
        for (later, earlier) in pairs {
            self.ensure_changeable(by, later, by == self.lead())?;
            if self.reaches(earlier, later) {
                return Err(Refusal::Circle(later, earlier));
            }
            if !self.tasks[later.0].spec.depends_on.contains(&earlier) {
                self.note(later, TaskNote::DependsOn(earlier));
            }
            if self.unmet(later).next().is_some() {
                self.withdraw(by, later, &format!("it now waits for {earlier}"));
                self.set_status(later, TaskStatus::WaitingDependencies);
            }
        }
        Ok(())
    }

    pub(crate) fn update_task(
        &mut self,
        by: &MemberName,
        id: TaskId,
        owner: Option<Option<MemberName>>,
        status: Option<QueueStatus>,
    ) -> Result<(), Refusal> {
        let is_lead = by == self.lead();
        if let Some(owner) = owner.filter(|owner| *owner != self.tasks[id.0].spec.owner) {
            self.ensure_changeable(by, id, is_lead)?;
            self.withdraw(by, id, "it has another owner now");
            // Whoever claims a task needs no letter to hear of it.
            let starts = owner.as_ref() == Some(by) && self.unmet(id).next().is_none();
            self.note(id, TaskNote::Owner(owner));
            self.set_status(id, if starts { TaskStatus::Running } else { TaskStatus::Pending });
        }
        let Some(status) = status else { return Ok(()) };
        // The lead may take a task away, and may not do a member's work.
        self.ensure_changeable(by, id, is_lead && status != QueueStatus::Completed)?;
        let owner = self.tasks[id.0].spec.owner.clone();
        match status {
            QueueStatus::Deleted => {
                self.withdraw(by, id, "it has been deleted");
                self.set_status(id, TaskStatus::Cancelled);
            }
            QueueStatus::Pending if owner.as_ref() == Some(by) => {
                self.note(id, TaskNote::Owner(None));
                self.set_status(id, TaskStatus::Pending);
            }
            QueueStatus::Pending => {}
            _ if self.unmet(id).next().is_some() => {
                return Err(Refusal::Waiting(id, list(self.unmet(id))));
            }
            // The board sends it to its owner.
            _ if owner.as_ref().is_some_and(|owner| owner != by) => {}
            QueueStatus::InProgress | QueueStatus::Completed => {
                if owner.is_none() {
                    self.note(id, TaskNote::Owner(Some(by.clone())));
                }
                self.set_status(
                    id,
                    if status == QueueStatus::Completed {
                        TaskStatus::Done
                    } else {
                        TaskStatus::Running
                    },
                );
                if status == QueueStatus::Completed && !is_lead {
                    let title = self.tasks[id.0].spec.title.clone();
                    self.tell_lead(
                        Letter::notice(LetterKind::Result, format!("{by} has completed: {title}"))
                            .about(id),
                    );
                }
            }
        }
        Ok(())
    }

    /// Tells the owner of a running task that `by` has taken it back.
    fn withdraw(&mut self, by: &MemberName, id: TaskId, why: &str) {
        let owner = self.tasks[id.0].spec.owner.clone().filter(|owner| owner != by);
        if let Some(owner) = owner.filter(|_| self.status_of(id) == TaskStatus::Running) {
            self.post(&owner, Letter::notice(LetterKind::Withdrawn, why).about(id));
        }
    }

    fn ensure_changeable(
        &self,
        by: &MemberName,
        id: TaskId,
        overrules: bool,
    ) -> Result<(), Refusal> {
        let task = &self.tasks[id.0];
        match &task.spec.owner {
            Some(owner) if owner != by && !overrules => Err(Refusal::NotYours(id, owner.clone())),
            _ if task.spec.source != Source::Queue => Err(Refusal::NotQueued(id)),
            _ if !task.status.is_open() => Err(Refusal::WrongStatus(id, task.status)),
            _ => Ok(()),
        }
    }
}
