//! The board: which tasks may start, and why the others wait.

use crate::{Card, Event, Letter, LetterKind, MemberName, MemberState, Mission, NewTask, Refusal};
use crate::{Source, Task, TaskId, TaskKind, TaskNote, TaskStatus};

impl Mission {
    /// The task that an alias, a number or a canonical id names.
    pub fn task_id(&self, text: &str) -> Result<TaskId, Refusal> {
        let number = text.strip_prefix(&format!("task_{}_", self.id)).unwrap_or(text);
        let id = TaskId::try_from(number.to_owned()).ok().filter(|id| id.0 < self.tasks.len());
        id.ok_or_else(|| Refusal::NoSuchTask(text.into()))
    }

    pub fn cards(&self) -> impl Iterator<Item = Card> {
        self.task_ids().map(|id| self.card(id))
    }

    pub fn card(&self, id: TaskId) -> Card {
        let canonical_id = format!("task_{}_{}", self.id, id.0 + 1);
        Card { id, canonical_id, task: self.tasks[id.0].clone(), waits_for: self.waits_for(id) }
    }

    pub(crate) fn waits_for(&self, id: TaskId) -> Option<String> {
        let task = &self.tasks[id.0];
        Some(match (task.status, &task.spec.owner) {
            (TaskStatus::Blocked, _) if task.blocked_on.is_empty() => {
                "a message to its owner".into()
            }
            (TaskStatus::Blocked, _) => {
                list(task.blocked_on.iter().copied().filter(|it| self.status_of(*it).is_open()))
            }
            (TaskStatus::Review, _) => format!(
                "the review {}",
                list(self.reviews_of(id).filter(|it| self.status_of(*it).is_open()))
            ),
            (status, _) if !status.is_waiting() => return None,
            _ if self.unmet(id).next().is_some() => list(self.unmet(id)),
            _ if task.spec.requires_synthesis => "the lead's instructions".into(),
            (_, Some(owner)) => format!("{owner} to start it"),
            (_, None) => "a member to claim it".into(),
        })
    }

    pub(crate) fn add_task(&mut self, spec: NewTask) -> Result<(), Refusal> {
        if self.tasks.len() >= self.budgets.tasks {
            return Err(Refusal::BoardFull(self.budgets.tasks));
        }
        let owner = spec.owner.as_ref().and_then(|owner| self.member(owner));
        if spec.source == Source::Assigned && !owner.is_some_and(|it| it.is_active_teammate()) {
            return Err(Refusal::NoAssignee);
        }
        if let Some(dead) = spec.depends_on.iter().find(|it| self.is_dead_end(**it, spec.source)) {
            return Err(Refusal::WrongStatus(*dead, self.status_of(*dead)));
        }
        for reviewed in spec.depends_on.iter().filter(|_| spec.kind == TaskKind::Review) {
            if self.status_of(*reviewed) == TaskStatus::Done {
                self.set_status(*reviewed, TaskStatus::Review);
            }
        }
        self.emit(Event::TaskAdded { task: TaskId(self.tasks.len()), spec });
        Ok(())
    }

    /// Moves every task as far as it can go by itself.
    pub(crate) fn advance_board(&mut self) {
        loop {
            let before = self.pending.len();
            self.task_ids().for_each(|id| self.advance(id));
            if self.pending.len() == before {
                return;
            }
        }
    }

    fn advance(&mut self, id: TaskId) {
        let task = &self.tasks[id.0];
        match task.status {
            TaskStatus::Review if !self.reviews_of(id).any(|it| self.status_of(it).is_open()) => {
                match self
                    .reviews_of(id)
                    .last()
                    .filter(|it| self.status_of(*it) == TaskStatus::Failed)
                {
                    Some(review) => self.fail(id, &format!("its review, {review}, has failed")),
                    None => self.set_status(id, TaskStatus::Done),
                }
            }
            TaskStatus::Blocked
                if !task.blocked_on.is_empty()
                    && !task.blocked_on.iter().any(|it| self.status_of(*it).is_open()) =>
            {
                self.set_status(id, TaskStatus::Pending);
            }
            status if status.is_waiting() => self.advance_waiting(id),
            _ => {}
        }
    }

    fn advance_waiting(&mut self, id: TaskId) {
        let Task { spec, lead_is_asked, .. } = &self.tasks[id.0];
        let owner = spec.owner.as_ref().and_then(|owner| self.member(owner));
        let is_free = |name| {
            spec.source != Source::Assigned || self.assigned(name, TaskStatus::Running).is_none()
        };
        if let Some(dead) = spec.depends_on.iter().find(|it| self.is_dead_end(**it, spec.source)) {
            self.fail(id, &format!("{dead}, which it depends on, is {}", self.status_of(*dead)));
        } else if owner.is_some_and(|owner| owner.state == MemberState::Stopped) {
            self.orphan(id, "its owner has stopped");
        } else if self.unmet(id).next().is_some() {
            self.set_status(id, TaskStatus::WaitingDependencies);
        } else if spec.requires_synthesis {
            if !lead_is_asked {
                let assignee = spec.owner.as_ref().map(ToString::to_string).unwrap_or_default();
                self.tell_lead(Letter::notice(LetterKind::Synthesis, assignee).about(id));
            }
            self.set_status(id, TaskStatus::WaitingDependencies);
        // A member that is in a turn could close a new assignment before it has read it.
        } else if let Some(owner) = owner.filter(|it| it.is_active_teammate() && is_free(&it.name))
            && (spec.source == Source::Queue || owner.state == MemberState::Idle)
        {
            self.dispatch(id, &owner.name.clone());
        } else {
            self.set_status(id, TaskStatus::Ready);
        }
    }

    /// Sends a task to its owner, with the summaries and the artifacts of those that it waited for.
    fn dispatch(&mut self, id: TaskId, owner: &MemberName) {
        let Task { spec, blocked_on, .. } = self.tasks[id.0].clone();
        self.set_status(id, TaskStatus::Running);
        let kind = if spec.kind == TaskKind::Review { "Review: " } else { "" };
        self.post(
            owner,
            Letter::notice(LetterKind::Task, format!("{kind}{}\n\n{}", spec.title, spec.prompt))
                .about(id),
        );
        for upstream in spec.depends_on.into_iter().chain(blocked_on) {
            let Task { spec, status, summary, .. } = &self.tasks[upstream.0];
            let text = format!("{} ({status})\n{summary}", spec.title);
            self.post(owner, Letter::notice(LetterKind::Upstream, text).about(upstream));
            self.post_artifacts(owner, upstream);
        }
    }

    pub(crate) fn post_artifacts(&mut self, to: &MemberName, task: TaskId) {
        for artifact in
            self.artifacts.clone().into_iter().filter(|artifact| artifact.task == Some(task))
        {
            let text = format!(
                "{}: {}, at {}\n{}",
                artifact.id, artifact.title, artifact.path_or_uri, artifact.summary
            );
            self.post(to, Letter::notice(LetterKind::Artifact, text.trim_end()).about(task));
        }
    }

    /// The dependencies that keep a task from starting. One that is in review is no obstacle to its
    /// reviews, nor to a task that they themselves wait for.
    pub(crate) fn unmet(&self, id: TaskId) -> impl Iterator<Item = TaskId> {
        let spec = &self.tasks[id.0].spec;
        spec.depends_on.iter().copied().filter(move |other| match self.status_of(*other) {
            TaskStatus::Review => {
                spec.kind != TaskKind::Review
                    && !self.reviews_of(*other).any(|review| self.reaches(review, id))
            }
            status => status.is_open() || self.is_dead_end(*other, spec.source),
        })
    }

    /// Whether `from` is `to`, or waits for it by way of other tasks.
    pub(crate) fn reaches(&self, from: TaskId, to: TaskId) -> bool {
        let (mut seen, mut next) = (vec![false; self.tasks.len()], vec![from]);
        while let Some(id) = next.pop() {
            let task = &self.tasks[id.0];
            if !std::mem::replace(&mut seen[id.0], true) && task.status.is_open() {
                next.extend(task.spec.depends_on.iter().chain(&task.blocked_on));
            }
        }
        seen[to.0]
    }

    /// In the queue, a task that is deleted no longer holds others up.
    fn is_dead_end(&self, dependency: TaskId, source: Source) -> bool {
        let status = self.status_of(dependency);
        status == TaskStatus::Failed || (status == TaskStatus::Cancelled && source != Source::Queue)
    }

    pub(crate) fn reviews_of(&self, id: TaskId) -> impl Iterator<Item = TaskId> {
        let reviews =
            move |spec: &NewTask| spec.kind == TaskKind::Review && spec.depends_on.contains(&id);
        self.task_ids().filter(move |other| reviews(&self.tasks[other.0].spec))
    }

    /// A task whose owner has stopped.
    pub(crate) fn orphan(&mut self, id: TaskId, why: &str) {
        match self.tasks[id.0].spec.source {
            Source::Queue => {
                self.note(id, TaskNote::Owner(None));
                self.set_status(id, TaskStatus::Pending);
            }
            // The lead has heard from the member itself.
            Source::Member => self.close(id, TaskStatus::Failed, why),
            Source::Assigned => self.fail(id, why),
        }
    }

    pub(crate) fn fail(&mut self, id: TaskId, why: &str) {
        self.close(id, TaskStatus::Failed, why);
        self.tell_lead(Letter::notice(LetterKind::Failed, why).about(id));
    }

    pub(crate) fn close(&mut self, id: TaskId, status: TaskStatus, summary: &str) {
        self.note(id, TaskNote::Summary(summary.into()));
        self.set_status(id, status);
    }

    pub(crate) fn cancel_open_tasks(&mut self) {
        for id in self.open_tasks().collect::<Vec<_>>() {
            self.set_status(id, TaskStatus::Cancelled);
        }
    }

    pub(crate) fn open_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.task_ids().filter(|id| self.status_of(*id).is_open())
    }

    pub(crate) fn owned_by(&self, name: &MemberName, fits: impl Fn(&Task) -> bool) -> Vec<TaskId> {
        let owns = |task: &Task| task.spec.owner.as_ref() == Some(name) && fits(task);
        self.task_ids().filter(|id| owns(&self.tasks[id.0])).collect()
    }

    pub(crate) fn status_of(&self, id: TaskId) -> TaskStatus {
        self.tasks[id.0].status
    }

    pub(crate) fn set_status(&mut self, task: TaskId, status: TaskStatus) {
        if self.status_of(task) != status {
            self.emit(Event::TaskChanged { task, status });
        }
    }

    pub(crate) fn note(&mut self, task: TaskId, note: TaskNote) {
        self.emit(Event::TaskNoted { task, note });
    }

    fn task_ids(&self) -> impl Iterator<Item = TaskId> + use<> {
        (0..self.tasks.len()).map(TaskId)
    }
}

pub(crate) fn list(tasks: impl Iterator<Item = TaskId>) -> String {
    tasks.map(String::from).collect::<Vec<_>>().join(", ")
}
