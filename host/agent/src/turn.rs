//! The turn loop: ask the model, run the tools that it calls, and again until it calls none.

use futures::future::try_join_all;
use guildhall_model::{Message, ModelError, Reply, Request, Step, ToolCall, ToolResult};
use guildhall_policy::Tool;
use guildhall_team::{Command, Ending, Role, Source};
use serde_json::json;

use crate::hooks::{Event, Occasion};
use crate::tools::{Call, Done, call_key};
use crate::{Activity, Agent, Entry, Floor, Halt, text};

impl Agent {
    /// Works until the model ends its turn or cannot go on. The caller, holding the floor, then
    /// tells the mission.
    pub async fn turn(&mut self) -> Result<(Ending, Floor), Halt> {
        let is_lead = self.seat.role == Role::Lead;
        let ending = match self.work().await {
            // The run can be resumed once the provider is back.
            Err(halt @ Halt::Model(ModelError::Failing { .. })) if is_lead => return Err(halt),
            Err(Halt::Model(error)) if error.is_one_members() => Ending::Failed(error.to_string()),
            ending => ending?,
        };
        self.jobs.stop_all().await;
        Ok((ending, self.desk.step(&self.seat.name, Step::End(self.requests)).await?))
    }

    async fn work(&mut self) -> Result<Ending, Halt> {
        if !self.transcript.has_begun && self.seat.role != Role::Lead {
            self.add_context(Occasion::new(Event::SubagentStart, &self.seat.persona, json!({})))
                .await?;
        }
        let mut said = self.last_words();
        self.answer_open_calls(true)?;
        for blocks in 0..=self.services.stop_blocks {
            let ending = match said.take() {
                Some(ending) => ending,
                None => self.converse().await?,
            };
            let Ending::Said { text, .. } = &ending else { return Ok(ending) };
            match self.objection_to_stopping(text, blocks > 0).await? {
                Some(reason) => {
                    self.notify("hook", json!({ "notes": [reason], "keep_working": true }))?
                }
                None => return Ok(ending),
            }
        }
        Ok(Ending::Failed(format!(
            "a hook has kept {} from stopping {} times; `max_stop_blocks` in config.toml sets this",
            self.seat.name, self.services.stop_blocks
        )))
    }

    /// How the turn was ending, if the last process was killed just then.
    fn last_words(&self) -> Option<Ending> {
        let has_begun = self.desk.mission().member(&self.seat.name)?.has_begun;
        match self.transcript.messages.last() {
            Some(Message::Assistant(reply))
                if has_begun && reply.calls.is_empty() && !reply.cut =>
            {
                Some(Ending::Said { text: reply.text.clone(), worked_since_mail: false })
            }
            _ => None,
        }
    }

    /// Gives a result to each call of the last reply that has none. No call is run again.
    pub(crate) fn answer_open_calls(&mut self, mut was_running: bool) -> Result<(), Halt> {
        for (place, ToolCall { id, name, .. }) in self.transcript.unanswered() {
            let key = call_key((self.transcript.replies, place));
            let delegated =
                self.desk.mission().children(&self.seat.name).find_map(|child| match &child.role {
                    Role::SubAgent { call, .. } if *call == key => Some(child.result.clone()),
                    _ => None,
                });
            let committed = self.transcript.provisional.iter().find(|result| result.id == id);
            let text = match (committed, delegated) {
                (Some(result), _) => result.text.clone(),
                (_, Some(Some(Ok(text)))) => text::plain_result(&text),
                (_, child) => text::render(
                    "unanswered",
                    json!({ "was_running": was_running || child.is_some() }),
                ),
            };
            was_running = false;
            self.append(Entry::Message(Message::Tool(ToolResult { id, name, text })))?;
        }
        Ok(())
    }

    async fn converse(&mut self) -> Result<Ending, Halt> {
        let (mut text, mut worked_since_mail) = (String::new(), false);
        for _ in 0..self.max_turns {
            let reply = match self.ask(false).await {
                Err(Halt::Model(error)) if error.is_overflow() && self.can_compact() => {
                    self.ask(true).await?
                }
                reply => reply?,
            };
            self.append(Entry::Message(Message::Assistant(reply.clone())))?;
            text = if reply.calls.is_empty() { text + &reply.text } else { String::new() };
            if let Some(ending) = self.run_tools(&reply.calls, &mut worked_since_mail).await? {
                self.answer_open_calls(false)?;
                return Ok(ending);
            }
            if reply.cut {
                self.notify("continue", json!({ "in_call": !reply.calls.is_empty() }))?;
            } else if reply.calls.is_empty() {
                return Ok(Ending::Said { text, worked_since_mail });
            }
        }
        // Its last call was its report.
        if self.seat.role == Role::Teammate && !worked_since_mail && text.is_empty() {
            return Ok(Ending::Said { text, worked_since_mail });
        }
        let (name, limit) = (&self.seat.name, self.max_turns);
        Ok(Ending::Failed(format!(
            "{name} made its limit of {limit} model calls in one turn (maxTurns)"
        )))
    }

    /// Mail that came meanwhile is in this request, also in the middle of a turn.
    async fn ask(&mut self, has_overflowed: bool) -> Result<Reply, Halt> {
        self.requests += 1;
        self.desk.check_budget()?;
        let floor = self.desk.step(&self.seat.name, Step::Ask(self.requests)).await?;
        self.read_mail()?;
        drop(floor);
        let tools = self.offered();
        if has_overflowed
            || (self.can_compact()
                && self.services.model.is_crowded(&self.request(), &self.summariser(0)))
        {
            self.compact("auto").await?;
        }
        let (request, name) = (Request { tools: &tools, ..self.request() }, &self.seat.name);
        if self.services.model.was_cut_off(&request) {
            self.desk.step(name, Step::End(self.requests)).await?;
        }
        let _slot = self.services.slot(&self.seat.role).await;
        self.desk.show(name, Activity::Thinking);
        Ok(self
            .services
            .model
            .reply(&request, &|update| self.desk.show(name, Activity::Model(update)))
            .await?)
    }

    fn request(&self) -> Request<'_> {
        Request {
            member: self.seat.name.as_str(),
            persona: &self.seat.persona,
            number: self.requests,
            system: &self.system,
            tools: &[],
            messages: &self.transcript.messages,
        }
    }

    /// Leaving the mailbox and entering the transcript are one commit, so a letter arrives once.
    fn read_mail(&mut self) -> Result<(), Halt> {
        let (name, letters) =
            (&self.seat.name, self.desk.mission().inbox(&self.seat.name).to_vec());
        if letters.is_empty() {
            return Ok(());
        }
        let has_answered = self.desk.mission().has_answer_of(name);
        let entry = Entry::Message(Message::User {
            text: text::render("mail", json!({ "letters": letters, "has_answered": has_answered })),
        });
        self.desk
            .execute(name, Command::ReadMail, &mut |_, _| vec![(name.clone(), entry.clone())])?;
        self.remember(entry)
    }

    /// Runs a reply's calls in order, until one ends the turn. Sub-agents that are called together
    /// work together.
    async fn run_tools(
        &mut self,
        calls: &[ToolCall],
        worked_since_mail: &mut bool,
    ) -> Result<Option<Ending>, Halt> {
        let delegates = |call: &ToolCall| call.name.parse() == Ok(Tool::Agent);
        let mut places = 1..;
        for together in calls.chunk_by(|a, b| delegates(a) && delegates(b)) {
            let runs =
                together.iter().zip(&mut places).map(|(call, place)| Call::run(self, call, place));
            let (runs, mut end) = (runs.collect::<Vec<_>>(), None);
            for Done { result, ending, reached_lead, .. } in try_join_all(runs).await? {
                (*worked_since_mail, end) = (!reached_lead, end.or(ending));
                self.remember(Entry::Message(Message::Tool(result)))?;
            }
            if end.is_some() {
                return Ok(end);
            }
        }
        Ok(None)
    }

    /// A task that ends with its owner's turn passes the same hooks as one that a call completes.
    async fn objection_to_completing(
        &self,
        last_text: &str,
        again: bool,
    ) -> Result<Option<String>, Halt> {
        if self.seat.role != Role::Teammate || !self.services.expert.has_hooks() {
            return Ok(None);
        }
        let (name, mut occasions) = (&self.seat.name, Vec::new());
        let completed = self.desk.mission().completed_by_ending(name, last_text);
        for id in completed {
            let card = self.desk.mission().card(id);
            occasions.push(Occasion::completion(&card, name));
            if card.task.spec.source == Source::Member {
                let fields =
                    json!({ "stop_hook_active": again, "last_assistant_message": last_text });
                occasions.push(Occasion::new(Event::SubagentStop, &self.seat.persona, fields));
            }
        }
        for occasion in occasions {
            let outcome = self.run_hooks_alone(occasion).await?;
            if let Some(reason) = outcome.block.filter(|_| outcome.stop.is_none()) {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }

    /// Why the package's hooks want this member to go on, if they do.
    async fn objection_to_stopping(
        &self,
        last_text: &str,
        again: bool,
    ) -> Result<Option<String>, Halt> {
        let name = &self.seat.name;
        if let Some(reason) = self.objection_to_completing(last_text, again).await? {
            return Ok(Some(reason));
        }
        let event = match self.seat.role {
            Role::Lead => Event::Stop,
            Role::Teammate => Event::TeammateIdle,
            Role::SubAgent { .. } => Event::SubagentStop,
        };
        let fields = json!({ "stop_hook_active": again, "last_assistant_message": last_text, "teammate_name": name });
        let occasion = Occasion::new(event, &self.seat.persona, fields);
        if !self.has_hooks(&occasion) {
            return Ok(None);
        }
        // A lead that only waits for its team is not stopping.
        if event == Event::Stop {
            self.desk
                .until(&|mission| {
                    !mission.inbox(name).is_empty() || mission.working().all(|it| it == name)
                })
                .await;
            if !self.desk.mission().rests_on(name) {
                return Ok(None);
            }
        }
        let outcome = self.run_hooks_alone(occasion).await?;
        Ok(outcome.block.filter(|_| outcome.stop.is_none()))
    }
}
