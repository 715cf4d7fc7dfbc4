//! Runs hooks in the sandbox of the member that caused the event.

use std::sync::PoisonError;

use futures::future::try_join_all;
use guildhall_access::{AuditEvent, View, abridge};
use guildhall_package::{Handler, Hook};
use guildhall_policy::{Action, GuestPath, Verdict};
use guildhall_sandbox::{Failure, HookEvent, HookToolCall};
use guildhall_team::Mode;
use serde_json::json;

use super::{Event, Occasion, Outcome};
use crate::{Activity, Agent, Expert, Halt, text};

/// A hook that rewrites a Write prints the whole file.
const KEPT_OUTPUT: usize = 16 << 20;

impl Agent {
    pub(crate) fn has_hooks(&self, occasion: &Occasion) -> bool {
        !self.matching(occasion).is_empty()
    }

    /// Runs the matching hooks side by side, and combines what they say in the order declared.
    pub(crate) async fn run_hooks(&self, view: &View, occasion: Occasion) -> Result<Outcome, Halt> {
        let matching = self.matching(&occasion);
        if matching.is_empty() {
            return Ok(Outcome::default());
        }
        let json = self.payload(&occasion);
        let runs = matching
            .into_iter()
            .map(|(expert, index)| self.run_one(view, expert, index, &occasion, &json));
        let mut outcome = try_join_all(runs.collect::<Vec<_>>())
            .await?
            .into_iter()
            .fold(Outcome::default(), Outcome::and);
        for message in outcome.messages.drain(..) {
            self.desk.show(&self.seat.name, Activity::Hook(message));
        }
        Ok(outcome)
    }

    /// For an event that is no part of a tool call.
    pub(crate) async fn run_hooks_alone(&self, occasion: Occasion) -> Result<Outcome, Halt> {
        let mut trace = self.trace();
        let outcome = self.run_hooks(&trace.view, occasion).await?;
        trace.finish().await.map(|()| outcome)
    }

    fn matching(&self, occasion: &Occasion) -> Vec<(&Expert, usize)> {
        let of_each = self.services.expert.all().flat_map(|expert| {
            expert
                .hooks
                .matching(&expert.contents.hooks, occasion)
                .into_iter()
                .map(move |index| (expert, index))
        });
        let mut all: Vec<_> = of_each.collect();
        all.retain(|_| self.seat.view.rights().judge(&Action::Hooks) == Verdict::Allow);
        all
    }

    fn payload(&self, occasion: &Occasion) -> String {
        let (mission, name) = (self.desk.mission(), &self.seat.name);
        let (run, member) = (format!("run-{}", mission.id()), mission.member(name));
        let mut payload = json!({
            "session_id": run,
            "transcript_path": GuestPath::session().join("transcript.jsonl"),
            "cwd": GuestPath::workspace(),
            "permission_mode": if mission.mode() == Mode::Craft { "default" } else { "plan" },
            "hook_event_name": occasion.event,
            "root_request_id": format!("{run}-{}", mission.requests().max(1)),
        });
        if name != mission.lead() {
            let parent = member.and_then(|member| member.parent()).unwrap_or(mission.lead());
            payload["agent_id"] = json!(name);
            payload["agent_type"] = json!(self.seat.persona);
            payload["agent_transcript_path"] = payload["transcript_path"].clone();
            payload["parent_conversation_id"] = json!(format!("{run}/{parent}"));
            payload["subagent_depth"] = json!(mission.depth(name));
        }
        for (key, value) in occasion.fields.as_object().into_iter().flatten() {
            payload[key] = value.clone();
        }
        payload.to_string()
    }

    async fn run_one(
        &self,
        view: &View,
        expert: &Expert,
        index: usize,
        occasion: &Occasion,
        json: &str,
    ) -> Result<Outcome, Halt> {
        let (sandbox, installed, hook) =
            (&self.services.sandbox, &expert.installed, &expert.contents.hooks[index]);
        let event = format!("{:?}", occasion.event);
        let (name, result) = match &hook.handler {
            Handler::Command { command } => {
                let output = sandbox.run(
                    view.clone(),
                    installed.shell(command),
                    json.as_bytes(),
                    Some(hook.timeout),
                    KEPT_OUTPUT,
                );
                (
                    command.as_str(),
                    Outcome::of_command(output.await, occasion.event, installed.package.dialect()),
                )
            }
            Handler::Component { path } => {
                let fields = &occasion.fields;
                let tool = fields.get("tool_input").map(|input| HookToolCall {
                    name: occasion.subject.clone(),
                    input: input.to_string(),
                    response: fields["tool_response"]
                        .as_str()
                        .or(fields["error"].as_str())
                        .map(String::from),
                });
                let event = HookEvent {
                    name: event.clone(),
                    member: self.seat.name.to_string(),
                    tool,
                    json: json.into(),
                };
                let command = installed.command(vec![installed.root.join(path).to_string()]);
                let verdict =
                    sandbox.call_hook(view.clone(), command, event, Some(hook.timeout)).await;
                (path.as_str(), verdict.map(Outcome::of_component))
            }
            Handler::Prompt { prompt } => {
                let asker = format!("{}/hook-{}-{index}", self.seat.name, installed.package.name());
                ("a prompt", Ok(self.judge(&asker, hook, prompt, json).await?))
            }
            Handler::Other => return Ok(Outcome::default()),
        };
        let outcome = result.unwrap_or_else(|failure: Failure| match occasion.event {
            // A guard that never looked must not pass for one that approved.
            Event::PreToolUse if failure.never_started() => {
                Outcome::blocking(format!("it could not start: {failure}"))
            }
            _ => Outcome::failed(failure.to_string()),
        });
        view.trail().push(AuditEvent::Hook {
            event,
            hook: abridge(name),
            outcome: outcome.summary(),
        });
        Ok(outcome.announced(name))
    }

    /// Puts a prompt hook's question to the model.
    async fn judge(
        &self,
        asker: &str,
        hook: &Hook,
        prompt: &str,
        json: &str,
    ) -> Result<Outcome, Halt> {
        let number = {
            let mut asides = self.services.asides.lock().unwrap_or_else(PoisonError::into_inner);
            *asides.entry(asker.into()).and_modify(|number| *number += 1).or_insert(1)
        };
        let text = match prompt.contains("$ARGUMENTS") {
            true => prompt.replace("$ARGUMENTS", json),
            false => format!("{prompt}\n\n{json}"),
        };
        let system = text::render("judge", json!({}));
        match tokio::time::timeout(hook.timeout, self.aside(asker, number, &system, text)).await {
            Err(_) => Ok(Outcome::failed("the model did not answer in time".into())),
            Ok(Err(Halt::Model(error))) if error.is_one_members() => {
                Ok(Outcome::failed(error.to_string()))
            }
            Ok(reply) => Ok(Outcome::of_model(&reply?.text)),
        }
    }
}
