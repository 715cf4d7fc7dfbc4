//! What runs while its member goes on: commands, and sub-agents. TaskOutput and TaskStop.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use guildhall_team::{Command, Member, MemberName, Mission, Refusal};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::bash::{KEPT_OUTPUT, describe};
use super::{Call, ToolResult, arguments};
use crate::{Agent, Floor};

const MOST_JOBS: usize = 100;
const WAIT: Duration = Duration::from_secs(600);
const STILL_RUNNING: &str = "It is still running.";

/// A member's background commands. They end with its turn.
#[derive(Default)]
pub(crate) struct Jobs(Mutex<Vec<Job>>);

struct Job {
    command: String,
    /// The result, and the trouble that it met.
    output: watch::Receiver<Option<(String, Vec<String>)>>,
    task: Arc<AbortOnDropHandle<()>>,
}

#[derive(Deserialize)]
struct Arguments {
    task_id: String,
    block: Option<bool>,
    timeout: Option<u64>,
}

impl Jobs {
    pub(crate) async fn stop_all(&self) {
        let jobs: Vec<_> =
            self.lock().iter().map(|job| (job.task.clone(), job.output.clone())).collect();
        for (task, mut output) in jobs {
            task.abort();
            while output.changed().await.is_ok() {}
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Job>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find<T>(&self, id: &str, take: impl FnOnce(&Job) -> T) -> Option<T> {
        let index = id.strip_prefix('b')?.parse::<usize>().ok()?.checked_sub(1)?;
        self.lock().get(index).map(take)
    }
}

impl Job {
    fn is_running(&self) -> bool {
        !self.task.is_finished() && self.output.borrow().is_none()
    }
}

impl Agent {
    pub fn has_jobs(&self) -> bool {
        self.jobs.lock().iter().any(Job::is_running)
    }

    pub(super) fn start_job(
        &self,
        line: String,
        timeout: Option<Duration>,
    ) -> Result<String, String> {
        let mut jobs = self.jobs.lock();
        if jobs.iter().filter(|job| job.is_running()).count() >= MOST_JOBS {
            return Err(format!("{MOST_JOBS} commands are in the background already"));
        }
        let (services, role, mut trace) =
            (self.services.clone(), self.seat.role.clone(), self.trace());
        let (command, (sender, output)) =
            (services.expert.installed.shell(&line), watch::channel(None));
        let task = tokio::spawn(async move {
            let text =
                describe(services.command(&role, &trace.view, command, timeout, KEPT_OUTPUT).await);
            let text = trace.finish().await.map_or_else(|halt| halt.to_string(), |()| text);
            sender.send_replace(Some((text, std::mem::take(&mut trace.trouble))));
        });
        jobs.push(Job { command: line, output, task: AbortOnDropHandle::new(task).into() });
        Ok(format!(
            "It runs in the background as b{}. Take its result with TaskOutput before you end your turn, which stops it.",
            jobs.len()
        ))
    }

    pub(super) fn background_runs(&self, mission: &Mission) -> Vec<Value> {
        let status = |running| if running { "running" } else { "ended" };
        let agents = mission.children(&self.seat.name).filter(|child| child.is_background());
        let agents = agents.map(|it| json!({ "task_id": it.name, "agent": it.casting.persona, "status": status(it.result.is_none()) }));
        let job = |(number, job): (usize, &Job)| json!({ "task_id": format!("b{number}"), "command": job.command, "status": status(job.is_running()) });
        agents.chain((1..).zip(self.jobs.lock().iter()).map(job)).collect()
    }
}

impl Call<'_> {
    /// Waiting here costs no model call.
    pub(super) async fn task_output(&mut self, input: &Value, floor: Floor) -> ToolResult {
        let Arguments { task_id, block, timeout } = arguments::parse(input)?;
        let wait = if block == Some(false) {
            Duration::ZERO
        } else {
            timeout.map_or(WAIT, Duration::from_millis)
        };
        drop(floor);
        if let Some(mut output) = self.agent.jobs.find(&task_id, |job| job.output.clone()) {
            let ended = tokio::time::timeout(wait, output.wait_for(Option::is_some)).await;
            let Ok(ended) = ended else { return Ok(STILL_RUNNING.into()) };
            let (text, trouble) = ended
                .ok()
                .and_then(|it| it.clone())
                .ok_or_else(|| String::from("it was stopped"))?;
            self.trace.trouble.extend(trouble);
            return Ok(text);
        }
        let name = self.background_agent(&task_id)?;
        match tokio::time::timeout(wait, self.result_of(&name)).await {
            Ok(result) => self
                .agent
                .desk
                .execute(&self.agent.seat.name, Command::Collect(name), &mut |_, _| Vec::new())
                .map(|()| result)?,
            Err(_) => Ok(STILL_RUNNING.into()),
        }
    }

    pub(super) async fn stop_task(&self, input: &Value, floor: Floor) -> ToolResult {
        let Arguments { task_id, .. } = arguments::parse(input)?;
        let stopped = || format!("{task_id} has stopped.");
        let Some((task, mut output)) =
            self.agent.jobs.find(&task_id, |job| (job.task.clone(), job.output.clone()))
        else {
            return self
                .command(Command::Collect(self.background_agent(&task_id)?), |_, _| stopped());
        };
        drop(floor);
        task.abort();
        while output.changed().await.is_ok() {}
        Ok(stopped())
    }

    /// Waits for a sub-agent to end.
    pub(super) async fn result_of(&self, name: &MemberName) -> ToolResult {
        let result = |mission: &Mission| mission.member(name)?.result.clone();
        self.agent.desk.until(&|mission| result(mission).is_some()).await;
        let result = result(&self.agent.desk.mission()).unwrap_or(Ok(String::new()));
        Ok(result.map_err(|reason| format!("the sub-agent failed: {reason}"))?)
    }

    fn background_agent(&self, id: &str) -> Result<MemberName, Refusal> {
        let mission = self.agent.desk.mission();
        let is_meant = |child: &&Member| child.is_background() && child.name.as_str() == id.trim();
        let found =
            mission.children(&self.agent.seat.name).find(is_meant).map(|child| child.name.clone());
        found.ok_or_else(|| Refusal::NoSuchRun(id.into()))
    }
}
