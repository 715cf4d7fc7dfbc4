//! The tools of a team that works by assigned tasks. The sender and its task come from the session.

use guildhall_team::{Command, Ending, Member, NewTask, Refusal, Source, TaskKind, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

use super::queue::{UpdateArguments, brief, standing};
use super::{Call, ToolResult, arguments};

#[derive(Deserialize)]
struct Plan {
    plan: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assignment {
    assignee: String,
    title: String,
    prompt: String,
    #[serde(default)]
    depends_on_task_ids: Vec<String>,
    #[serde(default)]
    kind: TaskKind,
    #[serde(default)]
    requires_leader_synthesis: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Conclusion {
    final_response: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    summary: String,
    status: Option<String>,
    #[serde(default)]
    blocked_on_task_ids: Vec<String>,
    verdict: Option<Verdict>,
}

impl Call<'_> {
    pub(super) fn create_plan(&self, input: &Value) -> ToolResult {
        let Plan { plan } = arguments::parse(input)?;
        self.command(Command::Plan(plan), |_, _| "The plan is recorded. Assign its tasks.".into())
    }

    pub(super) fn assign_task(&self, input: &Value) -> ToolResult {
        let Assignment {
            assignee,
            title,
            prompt,
            depends_on_task_ids,
            kind,
            requires_leader_synthesis,
        } = arguments::parse(input)?;
        let (owner, depends_on) = (self.owner(&assignee)?, self.task_ids(&depends_on_task_ids)?);
        self.add_task(NewTask {
            title,
            prompt,
            owner,
            kind,
            source: Source::Assigned,
            depends_on,
            requires_synthesis: requires_leader_synthesis,
        })
    }

    pub(super) fn cancel_task(&self, input: &Value) -> ToolResult {
        let task = self.task_id(&arguments::parse::<UpdateArguments>(input)?.task_id)?;
        self.command(Command::CancelTask(task), |mission, _| standing(mission, task))
    }

    pub(super) fn conclude(&mut self, input: &Value) -> ToolResult {
        let Conclusion { final_response } = arguments::parse(input)?;
        let done = self.command(Command::Conclude(final_response.clone()), |_, _| {
            "The mission is done.".into()
        })?;
        self.ending = Some(Ending::Said { text: final_response, worked_since_mail: false });
        Ok(done)
    }

    pub(super) fn report_progress(&mut self, input: &Value) -> ToolResult {
        let Report { summary, status, blocked_on_task_ids, .. } = arguments::parse(input)?;
        let is_blocked = status.is_some_and(|it| it.eq_ignore_ascii_case("blocked"))
            || !blocked_on_task_ids.is_empty();
        let blocked_on = is_blocked.then(|| self.task_ids(&blocked_on_task_ids)).transpose()?;
        self.about_own_task(Command::Report { summary, blocked_on }, is_blocked)
    }

    pub(super) fn finish_task(&mut self, input: &Value) -> ToolResult {
        let Report { summary, verdict, .. } = arguments::parse(input)?;
        self.about_own_task(Command::FinishTask { summary, verdict }, true)
    }

    pub(super) fn read_mission(&self) -> String {
        let mission = self.agent.desk.mission();
        let tasks: Vec<_> = mission.cards().collect();
        json!({ "status": mission.status(), "plan": mission.plan(), "tasks": tasks, "artifacts": mission.artifacts() }).to_string()
    }

    pub(super) fn read_members(&self, only: Option<&str>) -> ToolResult {
        let mission = self.agent.desk.mission();
        let describe = |member: &Member| {
            let tasks =
                mission.cards().filter(|card| card.task.spec.owner.as_ref() == Some(&member.name));
            let tasks: Vec<_> = tasks
                .map(|card| json!({ "task": brief(&card), "progress": card.task.progress }))
                .collect();
            let role = self
                .agent
                .services
                .expert
                .persona(&member.casting.persona)
                .map(|(_, it)| &it.description);
            json!({ "id": member.name, "role": role, "state": member.state, "tasks": tasks })
        };
        let mut members = mission.members().iter().filter(|member| member.parent().is_none());
        let Some(name) = only else {
            return Ok(members.map(describe).collect::<Value>().to_string());
        };
        let roster = members.clone().map(|member| member.name.to_string()).collect();
        let member = members.find(|member| member.name.is_like(name.trim()));
        Ok(describe(member.ok_or(Refusal::NoSuchMember { name: name.into(), roster })?).to_string())
    }

    fn about_own_task(&mut self, command: Command, tells_lead: bool) -> ToolResult {
        let task = self.agent.desk.mission().current_task(&self.agent.seat.name)?;
        let advice =
            if tells_lead { " End your turn: you will be woken if there is more." } else { "" };
        let result = self.command(command, |mission, _| standing(mission, task) + advice)?;
        self.reached_lead = tells_lead;
        Ok(result)
    }
}
