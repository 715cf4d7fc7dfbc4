//! How each event changes a mission. Nothing else does.

use crate::mission::Round;
use crate::{
    Event, Letter, LetterKind, Member, MemberName, MemberState, Mission, Task, TaskNote, TaskStatus,
};

impl Mission {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event.clone() {
            Event::Started { id, protocol, budgets } => {
                (self.id, self.protocol, self.budgets) = (id, protocol, budgets)
            }
            Event::Requested { of } => {
                self.requests += 1;
                self.round =
                    Round { addressee: Some(of), first_task: self.tasks.len(), ..Round::default() };
            }
            Event::MissionChanged { status } => self.status = status,
            Event::ModeChanged { mode } => self.mode = mode,
            Event::TeamCreated { name, .. } => self.team = Some(name),
            Event::TeamDeleted => self.team = None,
            Event::Planned { plan } => self.round.plan = Some(plan),
            Event::MemberAdded { member, casting, role } => {
                let is_started = self.working().next().is_some();
                self.spawned += usize::from(is_started);
                // One that is started again keeps the mail that it had not read.
                let inbox = self.inbox(&member).to_vec();
                self.members.retain(|stopped| stopped.name != member);
                self.members.push(Member {
                    name: member,
                    role,
                    casting,
                    state: MemberState::Idle,
                    inbox,
                    request: self.requests.max(1),
                    has_begun: false,
                    must_answer: false,
                    result: None,
                    collected: false,
                    owes_reply: false,
                    reported: false,
                    last_letter: None,
                });
            }
            Event::MemberChanged { member, state } => {
                self.round.turns += usize::from(state == MemberState::Working);
                self.update(&member, |member| {
                    (member.state, member.has_begun) = (state, false);
                    member.last_letter.take_if(|_| state == MemberState::Working);
                });
            }
            Event::SubAgentEnded { member, result } => {
                self.update(&member, |member| member.result = Some(result))
            }
            Event::Collected { member } => self.update(&member, |member| member.collected = true),
            Event::TaskAdded { spec, .. } => {
                self.round.concluded = false;
                self.tasks.push(Task {
                    spec,
                    status: TaskStatus::Pending,
                    summary: String::new(),
                    progress: String::new(),
                    blocked_on: Vec::new(),
                    rejections: 0,
                    lead_is_asked: false,
                    reminded: false,
                });
            }
            Event::TaskChanged { task, status } => {
                let task = &mut self.tasks[task.0];
                (task.status, task.reminded, self.round.nudges) = (status, false, 0);
            }
            Event::TaskNoted { task, note } => self.tasks[task.0].note(note),
            Event::Published { artifact } => self.artifacts.push(artifact),
            Event::Mailed { to, letter } => self.receive(&to, letter),
            Event::Delivered { member } => {
                let lead = Some(self.lead().clone());
                self.update(&member, |member| {
                    let asks = |letter: Letter| letter.from == lead && letter.task.is_none();
                    member.owes_reply |= member.inbox.drain(..).any(asks);
                    member.has_begun = true;
                });
            }
            Event::Emptied { member } => self.update(&member, |member| {
                (member.inbox, member.owes_reply, member.must_answer) = (Vec::new(), false, false);
            }),
            Event::Answered { text, concludes } => {
                (self.round.answer, self.round.concluded) = (text, concludes)
            }
            Event::Abandoned { reason } => self.round.abandoned = Some(reason),
        }
    }

    fn receive(&mut self, to: &MemberName, letter: Letter) {
        match (letter.kind, letter.task, &letter.from) {
            (LetterKind::Reminder, Some(task), _) => self.tasks[task.0].reminded = true,
            (LetterKind::Synthesis, Some(task), _) => self.tasks[task.0].lead_is_asked = true,
            (LetterKind::Nudge, ..) => self.round.nudges += 1,
            (LetterKind::Shutdown, ..) => self.update(to, |member| member.must_answer = true),
            (LetterKind::Gone | LetterKind::Staying, _, Some(from)) => {
                self.update(from, |member| {
                    (member.must_answer, member.owes_reply) = (false, false)
                });
            }
            (_, _, Some(from)) if to == self.lead() => {
                self.update(from, |member| {
                    (member.owes_reply, member.reported) = (false, true);
                    member.last_letter = Some(letter.text.len());
                });
            }
            _ => {}
        }
        self.update(to, |member| member.inbox.push(letter));
    }

    fn update(&mut self, name: &MemberName, change: impl FnOnce(&mut Member)) {
        self.members.iter_mut().find(|member| member.name == *name).map(change);
    }
}

impl Task {
    fn note(&mut self, note: TaskNote) {
        match note {
            TaskNote::Owner(owner) => self.spec.owner = owner,
            TaskNote::DependsOn(other) => self.spec.depends_on.push(other),
            TaskNote::Progress(progress) => self.progress = progress,
            TaskNote::BlockedOn(others) => self.blocked_on = others,
            TaskNote::Summary(summary) => self.summary = summary,
            TaskNote::Rejected => self.rejections += 1,
            TaskNote::Released => {
                (self.spec.requires_synthesis, self.lead_is_asked) = (false, false)
            }
        }
    }
}
