//! One tool call from end to end: the hooks before it, the tool, the hooks after, and the record.

use guildhall_access::{AuditEvent, View};
use guildhall_model::{Message, Step, ToolCall};
use guildhall_policy::{Action, Rule, Tool};
use guildhall_team::{Command, Ending, Event as MissionEvent, Mission};
use serde_json::{Value, json};

use super::{ToolError, ToolResult, arguments};
use crate::desk::Trace;
use crate::hooks::{Event, Occasion, Outcome};
use crate::{Activity, Agent, Entry, Floor, Halt, text};

/// A model learns nothing from the hundredth denial of one call. The audit log has them all.
const MOST_TROUBLE: usize = 10;

pub(crate) struct Call<'a> {
    pub(super) agent: &'a Agent,
    pub(super) trace: Trace,
    call: &'a ToolCall,
    /// Its number in the reply.
    pub(super) place: usize,
    /// What hooks have added for the model.
    notes: Vec<String>,
    pub(super) ending: Option<Ending>,
    pub(super) reached_lead: bool,
}

pub(crate) struct Done {
    /// The result, which has been committed.
    pub(crate) result: guildhall_model::ToolResult,
    /// Whether the tool failed, or met a denial or a fault.
    pub(crate) failed: bool,
    /// How the turn ends, if the call or a hook has ended it.
    pub(crate) ending: Option<Ending>,
    /// Whether the call put a letter in the lead's mailbox.
    pub(crate) reached_lead: bool,
}

/// Names a call by the number of its reply and its place there. A model's own ids may repeat.
pub(crate) fn call_key((reply, place): (usize, usize)) -> String {
    format!("{reply}.{place}")
}

impl<'a> Call<'a> {
    pub(crate) async fn run(
        agent: &'a Agent,
        call: &'a ToolCall,
        place: usize,
    ) -> Result<Done, Halt> {
        let mut this = Self {
            agent,
            trace: agent.trace(),
            call,
            place,
            notes: Vec::new(),
            ending: None,
            reached_lead: false,
        };
        let attempted = this.attempt().await;
        let failed = attempted.is_err();
        let text = match attempted {
            Ok(text) => text,
            Err(ToolError::Failed(message)) => format!("Error: {message}"),
            Err(ToolError::Ask(question)) => format!("Error: {question}"),
            Err(ToolError::Halt(halt)) => return Err(halt),
        };
        this.trace.finish().await?;
        let (trouble, more) =
            this.trace.trouble.split_at(this.trace.trouble.len().min(MOST_TROUBLE));
        let context =
            json!({ "text": text, "notes": this.notes, "trouble": trouble, "more": more.len() });
        let (result, failed) =
            (this.result(text::render("result", context)), failed || !trouble.is_empty());
        this.trace.commit(Some(&Entry::Message(Message::Tool(result.clone()))))?;
        drop(agent.desk.step(&agent.seat.name, Step::Finish(agent.requests, place)).await?);
        Ok(Done { result, failed, ending: this.ending, reached_lead: this.reached_lead })
    }

    /// Gives the mission a command. The call's result is committed with it, so that no crash can
    /// leave the model unsure whether it took effect.
    pub(super) fn command(
        &self,
        command: Command,
        result: impl Fn(&Mission, &[MissionEvent]) -> String,
    ) -> ToolResult {
        let (by, mut text) = (&self.agent.seat.name, String::new());
        self.agent.desk.execute(by, command, &mut |mission, events| {
            text = result(mission, events);
            vec![(by.clone(), self.provisional(&text))]
        })?;
        Ok(text)
    }

    pub(super) fn provisional(&self, text: &str) -> Entry {
        Entry::Provisional(self.result(text::plain_result(text)))
    }

    pub(super) fn view(&self) -> &View {
        &self.trace.view
    }

    fn result(&self, text: String) -> guildhall_model::ToolResult {
        guildhall_model::ToolResult { id: self.call.id.clone(), name: self.call.name.clone(), text }
    }

    async fn attempt(&mut self) -> ToolResult {
        let (agent, call) = (self.agent, self.call);
        let tool = call.name.parse().ok().filter(|tool| agent.suited.contains(tool));
        let input = tool.map(|tool| arguments::normalise(tool, &call.arguments));
        let shown = input.as_ref().and_then(|input| input.as_ref().ok()).unwrap_or(&call.arguments);
        agent.desk.show(
            &agent.seat.name,
            Activity::Tool { name: call.name.clone(), subject: arguments::subject(shown) },
        );
        self.audit(shown);
        let Some((tool, input)) = tool.zip(input) else {
            let names: Vec<_> = agent.offered().into_iter().map(|spec| spec.name).collect();
            return Err(
                format!("there is no tool `{}`; you have {}", call.name, names.join(", ")).into()
            );
        };
        if !self.view().rights().offers(tool) {
            self.view().check(&Action::Tool { name: tool, input: String::new() })?;
        }
        let cleared = self.clear(tool, input?).await;
        let floor =
            agent.desk.step(&agent.seat.name, Step::Start(agent.requests, self.place)).await?;
        let input = cleared?;
        // The start is durable before anything happens, so a crash cannot hide a call that ran.
        self.trace.commit(None)?;
        let output = self.dispatch(tool, &input, floor).await;

        // Real hooks read either spelling of the result, so both are sent.
        let (event, fields) = match &output {
            Ok(output) => {
                (Event::PostToolUse, json!({ "tool_response": output, "tool_result": output }))
            }
            Err(ToolError::Failed(error)) => (Event::PostToolUseFailure, json!({ "error": error })),
            Err(_) => return output,
        };
        let after = self.tool_hooks(event, tool, &input, fields).await?;
        self.notes.extend(after.block);
        output
    }

    /// The arguments that the hooks, and any person who must be asked, let the tool run with.
    async fn clear(&mut self, tool: Tool, mut input: Value) -> Result<Value, ToolError> {
        let before = self.tool_hooks(Event::PreToolUse, tool, &input, json!({})).await?;
        let blocked = |reason| Err(format!("a hook blocked this call: {reason}").into());
        if let Some(reason) = before.block.or(before.stop) {
            return blocked(reason);
        }
        if let Some(rewritten) = before.input {
            input = arguments::normalise(tool, &rewritten)?;
            self.audit(&input);
        }
        if let Some(occasion) = self.board_occasion(tool, &input)
            && let Some(reason) = self.hooks(occasion).await?.block
        {
            return blocked(reason);
        }
        let (view, action) = (self.view(), Action::Tool { name: tool, input: input.to_string() });
        if let Some(reason) = before.ask {
            let rule = Rule::built_in(format!("a hook of the package asks: {reason}"));
            view.ask(view.rights().denial(action.clone(), rule)).await?;
        }
        view.asking(|view| view.check(&action)).await?;
        Ok(input)
    }

    /// The tools that read or change the mission keep the floor while they do.
    async fn dispatch(&mut self, tool: Tool, input: &Value, floor: Floor) -> ToolResult {
        match tool {
            Tool::TeamCreate => self.create_team(input),
            Tool::TeamDelete => {
                self.command(Command::DeleteTeam, |_, _| "The team is deleted.".into())
            }
            Tool::Agent => self.start_agent(input, floor).await,
            Tool::SendMessage => self.send_message(input),
            Tool::TaskCreate => self.create_task(input),
            Tool::TaskUpdate => self.update_task(input),
            Tool::TaskGet => self.get_task(input),
            Tool::TaskList => Ok(self.list_tasks()),
            Tool::TaskOutput => self.task_output(input, floor).await,
            Tool::TaskStop => self.stop_task(input, floor).await,
            Tool::CreateMissionPlan => self.create_plan(input),
            Tool::AssignTask => self.assign_task(input),
            Tool::CancelTask => self.cancel_task(input),
            Tool::MarkMissionDone => self.conclude(input),
            Tool::ReportProgress => self.report_progress(input),
            Tool::PublishArtifact => self.publish(input),
            Tool::MarkTaskDone => self.finish_task(input),
            Tool::ListTeamMembers => self.read_members(None),
            Tool::ReadMemberStatus => {
                self.read_members(Some(input["memberId"].as_str().unwrap_or_default()))
            }
            Tool::ReadMissionState => Ok(self.read_mission()),
            Tool::SearchPlugins => self.search_plugins(input),
            Tool::SuggestPluginInstall => without(floor, self.suggest_plugin(input)).await,
            Tool::AskUserQuestion => without(floor, self.ask_user(input)).await,
            Tool::ExitPlanMode => without(floor, self.present_plan(input)).await,
            Tool::Skill => without(floor, self.skill(input)).await,
            Tool::PresentFiles => self.present_files(input),
            Tool::WebFetch => without(floor, self.web_fetch(input)).await,
            Tool::WebSearch => without(floor, self.web_search(input)).await,
            Tool::Bash => without(floor, self.bash(input)).await,
            Tool::Read | Tool::Write | Tool::Edit | Tool::Glob | Tool::Grep => {
                without(floor, self.run_file_tool(tool, input)).await
            }
        }
    }

    async fn tool_hooks(
        &mut self,
        event: Event,
        tool: Tool,
        input: &Value,
        mut fields: Value,
    ) -> Result<Outcome, Halt> {
        let name = &super::spec(tool).name;
        (fields["tool_name"], fields["tool_use_id"], fields["tool_input"]) =
            (json!(name), json!(self.call.id), input.clone());
        self.hooks(Occasion::new(event, name, fields)).await
    }

    async fn hooks(&mut self, occasion: Occasion) -> Result<Outcome, Halt> {
        let mut outcome = self.agent.run_hooks(self.view(), occasion).await?;
        self.notes.append(&mut outcome.context);
        let stop = outcome
            .stop
            .as_ref()
            .map(|reason| Ending::Failed(format!("a hook stopped it: {reason}")));
        self.ending = self.ending.take().or(stop);
        Ok(outcome)
    }

    /// The transcript has the arguments whole; the log keeps the start of long ones.
    fn audit(&self, input: &Value) {
        let mut input = input.clone();
        for value in input.as_object_mut().into_iter().flat_map(|object| object.values_mut()) {
            if let Value::String(text) = value {
                *text = guildhall_access::abridge(text);
            }
        }
        self.view()
            .trail()
            .push(AuditEvent::Tool { name: self.call.name.clone(), input: input.to_string() });
    }
}

async fn without(floor: Floor, work: impl Future<Output = ToolResult>) -> ToolResult {
    drop(floor);
    work.await
}
