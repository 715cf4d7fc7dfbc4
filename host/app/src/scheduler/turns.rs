//! Keeps a turn running for each member that the mission has at work, and for no other.

use std::collections::HashMap;
use std::sync::Arc;

use guildhall_agent::{Agent, Desk, Floor, Halt};
use guildhall_model::Step;
use guildhall_team::{Command, Ending, MemberName, MemberState};
use tokio::task::{AbortHandle, JoinSet};

use super::Scheduler;
use crate::Progress;
use crate::error::halt;

#[derive(Default)]
pub(super) struct Turns {
    tasks: JoinSet<Result<Ended, Halt>>,
    running: HashMap<MemberName, AbortHandle>,
    /// The deadlines of those who have been asked to shut down.
    deadlines: HashMap<MemberName, AbortHandle>,
    resting: HashMap<MemberName, Box<Agent>>,
}

enum Ended {
    Turn(MemberName, Box<Agent>, Ending, Floor),
    Deadline(MemberName, Floor),
}

impl Turns {
    pub(super) fn rest(&mut self, name: MemberName, agent: Agent) {
        self.resting.insert(name, Box::new(agent));
    }

    pub(super) async fn stop(mut self) {
        self.tasks.shutdown().await;
    }
}

impl Scheduler {
    /// Returns once the mission is over.
    pub(super) async fn drive(self: &Arc<Self>, turns: &mut Turns) -> Result<(), Halt> {
        loop {
            let changed = self.changed.notified();
            if self.read().outcome().is_some() {
                return Ok(());
            }
            self.reconcile(turns)?;
            tokio::select! {
                () = changed => {}
                Some(ended) = turns.tasks.join_next() => match ended {
                    Err(error) if error.is_cancelled() => {}
                    ended => self.end(ended.map_err(halt)??, turns)?,
                },
            }
        }
    }

    fn reconcile(self: &Arc<Self>, turns: &mut Turns) -> Result<(), Halt> {
        let mission = self.read();
        let working: Vec<_> = mission.working().cloned().collect();
        let asked: Vec<_> = working
            .iter()
            .filter(|name| mission.member(name).is_some_and(|it| it.must_answer))
            .cloned()
            .collect();
        turns.resting.retain(|name, _| {
            mission.member(name).is_some_and(|it| it.state != MemberState::Stopped)
        });
        drop(mission);
        for (name, turn) in turns.running.extract_if(|name, _| !working.contains(name)) {
            turn.abort();
            (self.stage.observer)(Progress::Rested { member: name.as_str(), failure: None });
        }
        turns
            .deadlines
            .extract_if(|name, _| !asked.contains(name))
            .for_each(|(_, deadline)| deadline.abort());

        for name in working {
            if !turns.running.contains_key(&name) {
                let mut agent = turns
                    .resting
                    .remove(&name)
                    .map_or_else(|| self.seat(&name).map(Box::new), Ok)?;
                let own = name.clone();
                let turn = async move {
                    agent.turn().await.map(|(ending, floor)| Ended::Turn(own, agent, ending, floor))
                };
                turns.running.insert(name, turns.tasks.spawn(turn));
            }
        }
        for name in asked {
            let (scheduler, own) = (self.clone(), name.clone());
            turns.deadlines.entry(name).or_insert_with(|| {
                turns.tasks.spawn(async move {
                    tokio::time::sleep(scheduler.stage.limits.shutdown()).await;
                    let floor = scheduler.step(&own, Step::Expire).await?;
                    Ok(Ended::Deadline(own, floor))
                })
            });
        }
        Ok(())
    }

    fn end(&self, ended: Ended, turns: &mut Turns) -> Result<(), Halt> {
        match ended {
            Ended::Deadline(name, _floor) => self.change(|mission| mission.expire(&name)),
            Ended::Turn(name, agent, ending, _floor) => {
                let failure = match &ending {
                    Ending::Failed(reason) if name != *self.read().addressee() => {
                        Some(reason.as_str())
                    }
                    _ => None,
                };
                (self.stage.observer)(Progress::Rested { member: name.as_str(), failure });
                self.execute(&name, Command::EndTurn(ending), &mut |_, _| Vec::new())?;
                turns.running.remove(&name);
                turns.resting.insert(name, agent);
                Ok(())
            }
        }
    }
}
