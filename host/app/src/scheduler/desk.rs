//! The scheduler as its members use it.

use std::sync::RwLockReadGuard;

use async_trait::async_trait;
use guildhall_access::AuditEvent;
use guildhall_agent::{Activity, Desk, DeskError, Entries, Entry, Floor, Halt, Question};
use guildhall_model::{Message, ModelError, Step, Update};
use guildhall_team::{Command, MemberName, Mission, Mode};

use super::{Scheduler, lock};
use crate::Progress;
use crate::error::halt;

#[async_trait]
impl Desk for Scheduler {
    fn mission(&self) -> RwLockReadGuard<'_, Mission> {
        self.read()
    }

    fn execute(
        &self,
        by: &MemberName,
        command: Command,
        entries: Entries<'_>,
    ) -> Result<(), DeskError> {
        let written = self.transact(|mission| {
            let events = mission.execute(by, command).map_err(DeskError::Refused)?;
            let entries = entries(mission, &events);
            Ok::<_, DeskError>((events, entries))
        });
        written?.map_err(DeskError::Halt)
    }

    fn set_mode(&self, mode: Mode) -> Result<(), Halt> {
        self.change(|mission| mission.set_mode(mode))
    }

    async fn until(&self, holds: &(dyn for<'a> Fn(&'a Mission) -> bool + Sync)) {
        loop {
            let changed = self.changed.notified();
            if holds(&self.read()) {
                return;
            }
            changed.await;
        }
    }

    async fn step(&self, by: &MemberName, step: Step) -> Result<Floor, Halt> {
        let is_working = |name: &str| self.read().working().any(|member| member.as_str() == name);
        loop {
            let (changed, floor) = (self.changed.notified(), self.floor.clone().lock_owned().await);
            // A member that has been stopped waits here for the scheduler to end its turn.
            if is_working(by.as_str()) {
                let Some(first) = self.stage.services.model.step(by.as_str(), step)? else {
                    self.changed.notify_waiters();
                    return Ok(floor);
                };
                if !is_working(&first) {
                    return Err(ModelError::Diverged(format!(
                        "{first} is next, and is not at work"
                    ))
                    .into());
                }
            }
            drop(floor);
            changed.await;
        }
    }

    fn record(
        &self,
        by: &MemberName,
        audit: &[AuditEvent],
        entry: Option<&Entry>,
    ) -> Result<(), Halt> {
        let (member, own) = (by.as_str(), entry.map(|entry| (by.clone(), entry.clone())));
        self.write(by, &[], audit, own.as_slice())?;
        lock(&self.tally).add(member, audit, entry);
        for event in audit.iter().filter(|event| event.is_trouble()) {
            (self.stage.observer)(Progress::Trouble { member, event });
        }
        if matches!(entry, Some(Entry::Message(Message::Assistant(_))))
            && by == self.read().addressee()
        {
            self.stream("\n");
        }
        Ok(())
    }

    fn check_budget(&self) -> Result<(), Halt> {
        match (lock(&self.tally).tokens, self.stage.limits.max_tokens) {
            (used, most) if used >= most => Err(halt(format!(
                "the run has used {used} tokens, and `max_tokens` under [teams] in config.toml allows {most}"
            ))),
            _ => Ok(()),
        }
    }

    async fn ask(&self, by: &MemberName, question: &Question) -> Option<String> {
        let question =
            Question { text: self.stage.paths.to_host(&question.text), ..question.clone() };
        let answer = self.stage.work.asker.answer(by.as_str(), question).await?;
        Some(self.stage.paths.to_guest(&answer))
    }

    fn show(&self, by: &MemberName, activity: Activity) {
        if let Activity::Model(Update::Text(text)) = &activity
            && by == self.read().addressee()
        {
            self.stream(text);
        }
        (self.stage.observer)(Progress::Activity { member: by.as_str(), activity });
    }
}

impl Scheduler {
    /// Passes on what is said to the person. A word with a slash in it waits for its end, since a
    /// path is translated whole.
    fn stream(&self, text: &str) {
        let mut unshown = lock(&self.unshown);
        *unshown += text;
        let last_word = unshown.trim_end_matches(|it: char| !it.is_whitespace()).len();
        let may_be_path = unshown[last_word..].contains('/')
            || unshown.ends_with(|it: char| it.is_ascii_graphic());
        let end = if may_be_path { last_word } else { unshown.len() };
        let whole: String = unshown.drain(..end).collect();
        if !whole.is_empty() {
            (self.stage.observer)(Progress::Saying(
                &self.stage.paths.with_copies(self.read().artifacts()).to_host(&whole),
            ));
        }
    }
}
