//! TeamCreate, Agent and SendMessage. They only translate to the mission's commands.

use guildhall_package::GENERAL_PURPOSE;
use guildhall_policy::{Action, Tool};
use guildhall_team::{Casting, Command, Event, MemberName, Refusal, Role};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, ToolError, ToolResult, arguments, call_key};
use crate::{Entry, Floor};

#[derive(Deserialize)]
struct TeamArguments {
    team_name: String,
    #[serde(default)]
    description: String,
}

#[derive(Deserialize)]
struct AgentArguments {
    prompt: String,
    #[serde(default)]
    description: String,
    subagent_type: Option<String>,
    name: Option<String>,
    max_turns: Option<u32>,
    #[serde(default)]
    run_in_background: bool,
    #[serde(default)]
    fork: bool,
}

#[derive(Deserialize)]
struct MessageArguments {
    #[serde(rename = "type", default)]
    kind: Kind,
    recipient: Option<String>,
    content: Option<String>,
    approve: Option<bool>,
    #[serde(rename = "taskId")]
    task: Option<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Message,
    Broadcast,
    ShutdownRequest,
    ShutdownResponse,
}

impl Call<'_> {
    pub(super) fn create_team(&self, input: &Value) -> ToolResult {
        let TeamArguments { team_name, description } = arguments::parse(input)?;
        let command = Command::CreateTeam { name: team_name, description };
        self.command(command, |_, _| "The team is created. Start its members with Agent.".into())
    }

    pub(super) async fn start_agent(&self, input: &Value, floor: Floor) -> ToolResult {
        let AgentArguments {
            prompt,
            description,
            subagent_type,
            name,
            max_turns,
            run_in_background,
            fork,
        } = arguments::parse(input)?;
        let (agent, name) = (self.agent, name.filter(|name| !name.trim().is_empty()));
        let persona = self.persona(subagent_type.as_deref(), name.as_deref())?;
        let casting =
            Casting { persona: persona.into(), max_turns: max_turns.filter(|it| *it > 0) };
        let command = match name.filter(|_| agent.suited.contains(&Tool::TeamCreate)) {
            Some(name) => Command::AddTeammate { name, casting, title: description, prompt },
            None if persona == agent.services.expert.lead() && persona != GENERAL_PURPOSE => {
                return Err(Refusal::LeadAsMember.into());
            }
            None => {
                let call = call_key((agent.transcript.replies, self.place));
                Command::StartSubAgent { casting, prompt, call, background: run_in_background }
            }
        };
        let mut started = None;
        agent.desk.execute(&agent.seat.name, command, &mut |_, events| {
            let Some(Event::MemberAdded { member, role, .. }) = events.first() else { return Vec::new() };
            let receipt = match role {
                Role::SubAgent { background: false, .. } => None,
                Role::SubAgent { .. } => Some(json!({ "taskId": member, "id": member, "name": member, "agentId": member }).to_string()),
                _ => Some(format!("{member} has started. Its report will wake you, so end your turn when you have nothing else to do.")),
            };
            let inherited = fork.then(|| [Entry::Replaced(agent.transcript.history().to_vec()), Entry::FileVersions(agent.file_versions.list_inherited())]);
            let history = inherited.into_iter().flatten().map(|entry| (member.clone(), entry));
            let result = receipt.as_ref().map(|text| (agent.seat.name.clone(), self.provisional(text)));
            started = Some((member.clone(), receipt));
            history.chain(result).collect()
        })?;
        drop(floor);
        match started.ok_or_else(|| String::from("nobody was started"))? {
            (_, Some(receipt)) => Ok(receipt),
            (name, None) => self.result_of(&name).await,
        }
    }

    pub(super) fn send_message(&mut self, input: &Value) -> ToolResult {
        let MessageArguments { kind, recipient, content, approve, task } = arguments::parse(input)?;
        if kind == Kind::ShutdownResponse {
            let command = Command::AnswerShutdown {
                approve: approve.unwrap_or(true),
                text: content.unwrap_or_default(),
            };
            self.reached_lead = true;
            return self.command(command, |_, _| "Sent.".into());
        }
        let to = match recipient {
            _ if kind == Kind::Broadcast => None,
            Some(recipient) => Some(recipient).filter(|recipient| recipient != "*"),
            None => return Err(String::from("give a recipient").into()),
        };
        let recipients = self.agent.desk.mission().address(&self.agent.seat.name, to.as_deref())?;
        let command = match content {
            _ if kind == Kind::ShutdownRequest => {
                Command::RequestShutdown { to, text: content.unwrap_or_default() }
            }
            Some(text) => Command::Send {
                to,
                text,
                task: task.map(|id| self.agent.desk.mission().task_id(&id)).transpose()?,
            },
            None => return Err(String::from("give the message as `content`").into()),
        };
        recipients.iter().try_for_each(|recipient| self.may_mail(recipient))?;
        let sent = self.command(command, |_, _| "Sent.".into())?;
        self.reached_lead = recipients.contains(self.agent.desk.mission().lead());
        Ok(sent)
    }

    /// Judges one letter, and counts it.
    pub(super) fn may_mail(&self, recipient: &MemberName) -> Result<(), ToolError> {
        if self.agent.seat.role != Role::Lead && recipient != self.agent.desk.mission().lead() {
            self.view().check(&Action::Mail(recipient.to_string()))?;
        }
        Ok(self.view().post_letter()?)
    }

    fn persona(&self, wanted: Option<&str>, name: Option<&str>) -> Result<&str, String> {
        let expert = &self.agent.services.expert;
        match wanted.filter(|it| !it.trim().is_empty()) {
            Some(wanted) => expert.persona_id(wanted).ok_or_else(|| {
                format!(
                    "there is no agent `{wanted}`; subagent_type is one of: {}",
                    expert.persona_ids().join(", ")
                )
            }),
            None => Ok(name.and_then(|name| expert.persona_id(name)).unwrap_or(GENERAL_PURPOSE)),
        }
    }
}
