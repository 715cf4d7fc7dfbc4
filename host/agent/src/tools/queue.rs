//! TaskCreate, TaskUpdate, TaskGet and TaskList.

use guildhall_policy::Tool;
use guildhall_team::{
    Card, Command, Event, MemberName, Mission, NewTask, QueueStatus, Refusal, TaskId,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, ToolError, ToolResult, arguments};
use crate::hooks::{self, Occasion};

#[derive(Deserialize)]
struct CreateArguments {
    subject: String,
    #[serde(default)]
    description: String,
    owner: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UpdateArguments {
    pub(super) task_id: String,
    status: Option<QueueStatus>,
    owner: Option<String>,
    #[serde(default)]
    add_blocks: Vec<String>,
    #[serde(default)]
    add_blocked_by: Vec<String>,
}

impl Call<'_> {
    pub(super) fn create_task(&self, input: &Value) -> ToolResult {
        let CreateArguments { subject, description, owner } = arguments::parse(input)?;
        let owner = self.owner(&owner.unwrap_or_default())?;
        self.add_task(NewTask { title: subject, prompt: description, owner, ..NewTask::default() })
    }

    pub(super) fn update_task(&self, input: &Value) -> ToolResult {
        let UpdateArguments { task_id, status, owner, add_blocks, add_blocked_by } =
            arguments::parse(input)?;
        let (task, blocks, blocked_by) =
            (self.task_id(&task_id)?, self.task_ids(&add_blocks)?, self.task_ids(&add_blocked_by)?);
        let owner = owner.map(|owner| self.owner(&owner)).transpose()?;
        self.command(
            Command::UpdateTask { task, status, owner, blocks, blocked_by },
            |mission, _| standing(mission, task),
        )
    }

    pub(super) fn get_task(&self, input: &Value) -> ToolResult {
        let task = self.task_id(&arguments::parse::<UpdateArguments>(input)?.task_id)?;
        Ok(json!(self.agent.desk.mission().card(task)).to_string())
    }

    pub(super) fn list_tasks(&self) -> String {
        let mission = self.agent.desk.mission();
        let tasks: Vec<_> = mission.cards().map(|card| brief(&card)).collect();
        json!({ "tasks": tasks, "background": self.agent.background_runs(&mission) }).to_string()
    }

    pub(super) fn add_task(&self, spec: NewTask) -> ToolResult {
        self.command(Command::AddTask(spec), |mission, events| {
            let added = events.iter().filter_map(|event| match event {
                Event::TaskAdded { task, .. } => Some(standing(mission, *task)),
                _ => None,
            });
            added.collect()
        })
    }

    /// A task's owner is sent the task, so giving one to another member is judged as mail.
    pub(super) fn owner(&self, name: &str) -> Result<Option<MemberName>, ToolError> {
        let own = &self.agent.seat.name;
        let is_lead =
            name.eq_ignore_ascii_case(MemberName::LEAD) && own == self.agent.desk.mission().lead();
        if name.trim().is_empty() || is_lead || own.is_like(name.trim()) {
            return Ok((!name.trim().is_empty()).then(|| own.clone()));
        }
        let owner = self.agent.desk.mission().address(own, Some(name))?.remove(0);
        self.may_mail(&owner).map(|()| Some(owner))
    }

    pub(super) fn task_id(&self, id: &str) -> Result<TaskId, Refusal> {
        self.agent.desk.mission().task_id(id)
    }

    pub(super) fn task_ids(&self, ids: &[String]) -> Result<Vec<TaskId>, Refusal> {
        ids.iter().map(|id| self.task_id(id)).collect()
    }

    /// The hooks' event for a call that would add a task, or complete one.
    pub(super) fn board_occasion(&self, tool: Tool, input: &Value) -> Option<Occasion> {
        let (mission, name) = (self.agent.desk.mission(), &self.agent.seat.name);
        let creation = |subject: &str, description: &str| {
            let id = json!(format!("t{}", mission.cards().count() + 1));
            let task = [id, input[subject].clone(), input[description].clone()];
            Some(Occasion::of_task(hooks::Event::TaskCreated, task, name))
        };
        match tool {
            Tool::TaskCreate => creation("subject", "description"),
            Tool::AssignTask => creation("title", "prompt"),
            Tool::Agent
                if input["name"].is_string() && self.agent.suited.contains(&Tool::TeamCreate) =>
            {
                creation("description", "prompt")
            }
            Tool::TaskUpdate | Tool::MarkTaskDone => {
                let card = mission.card(match UpdateArguments::deserialize(input) {
                    _ if tool == Tool::MarkTaskDone => mission.current_task(name).ok()?,
                    Ok(update) if update.status == Some(QueueStatus::Completed) => {
                        mission.task_id(&update.task_id).ok()?
                    }
                    _ => return None,
                });
                Some(Occasion::completion(&card, name))
            }
            _ => None,
        }
    }
}

pub(super) fn brief(Card { id, task, waits_for, .. }: &Card) -> Value {
    json!({ "id": id, "title": task.spec.title, "owner": task.spec.owner, "status": task.status, "waitsFor": waits_for })
}

pub(super) fn standing(mission: &Mission, task: TaskId) -> String {
    let card = mission.card(task);
    let waits = card.waits_for.map(|what| format!(", and waits for {what}")).unwrap_or_default();
    format!("{task} is {}{waits}.", card.task.status)
}
