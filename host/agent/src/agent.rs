//! A member with its conversation so far, and what all its work goes through.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use guildhall_model::{Message, Reply, Request, ToolCall, ToolSpec};
use guildhall_policy::Tool;
use guildhall_team::Mode;
use serde_json::Value;

use crate::desk::Trace;
use crate::tools::{self, FileVersions, Jobs};
use crate::transcript::line_for_hooks;
use crate::{Desk, Entry, Halt, Seat, Services, Transcript, text};

/// Model calls in one turn, where neither the persona nor its starter sets `maxTurns`.
const MAX_TURNS: u32 = 200;

pub struct Agent {
    pub(crate) services: Arc<Services>,
    pub(crate) desk: Arc<dyn Desk>,
    pub(crate) seat: Seat,
    pub(crate) system: String,
    /// The tools that its role has a use for, whether or not policy allows them.
    pub(crate) suited: Vec<Tool>,
    pub(crate) max_turns: u32,
    pub(crate) transcript: Transcript,
    pub(crate) requests: usize,
    pub(crate) jobs: Jobs,
    pub(crate) file_versions: Arc<FileVersions>,
    /// The copy of the transcript that hooks read.
    mirror: Option<File>,
}

impl Agent {
    pub fn new(
        services: Arc<Services>,
        desk: Arc<dyn Desk>,
        seat: Seat,
        mut transcript: Transcript,
        mirror: Option<File>,
    ) -> Result<Self, Halt> {
        let expert = &services.expert;
        let given = desk.mission().member(&seat.name).and_then(|member| member.casting.max_turns);
        let own = expert.persona(&seat.persona).and_then(|(_, persona)| persona.max_turns);
        let agent = Self {
            system: seat.prompt(expert, &services.profile, services.search.is_some()),
            suited: tools::suited(&services, &seat),
            max_turns: given.or(own).unwrap_or(MAX_TURNS),
            requests: transcript.replies,
            jobs: Jobs::default(),
            file_versions: FileVersions::new(std::mem::take(&mut transcript.file_versions)).into(),
            transcript,
            mirror,
            services,
            desk,
            seat,
        };
        agent.transcript.messages.iter().try_for_each(|message| agent.mirror(message))?;
        Ok(agent)
    }

    /// Any other tool is then unknown, and not a denial that a policy could lift.
    #[must_use]
    pub fn keeping(mut self, tools: &[Tool]) -> Self {
        self.suited.retain(|tool| tools.contains(tool));
        self
    }

    /// The tools that the model is told of now.
    pub fn offered(&self) -> Vec<ToolSpec> {
        let mode = self.desk.mission().mode();
        let offers = |tool: &&Tool| match tool {
            Tool::Write | Tool::Edit if mode != Mode::Craft => false,
            Tool::ExitPlanMode if mode != Mode::Plan => false,
            _ => self.seat.view.rights().offers(**tool),
        };
        self.suited.iter().filter(offers).map(|tool| tools::spec(*tool).clone()).collect()
    }

    pub fn prompt(&self) -> &str {
        &self.system
    }

    /// One call from outside any conversation, with its hooks. Gives the result, and whether it failed.
    pub async fn call(&self, call: &ToolCall) -> Result<(String, bool), Halt> {
        tools::Call::run(self, call, 1).await.map(|done| (done.result.text, done.failed))
    }

    pub(crate) fn trace(&self) -> Trace {
        Trace::start(&self.seat.view, self.desk.clone(), self.seat.name.clone())
    }

    pub(crate) fn append(&mut self, entry: Entry) -> Result<(), Halt> {
        self.desk.record(&self.seat.name, &[], Some(&entry))?;
        self.remember(entry)
    }

    /// Tells the model something of the host's, from a template.
    pub(crate) fn notify(&mut self, template: &str, context: Value) -> Result<(), Halt> {
        self.append(Entry::Message(Message::User { text: text::render(template, context) }))
    }

    /// For an entry that has been committed.
    pub(crate) fn remember(&mut self, entry: Entry) -> Result<(), Halt> {
        if let Entry::Message(message) = &entry {
            self.mirror(message)?;
        }
        self.transcript.add(entry);
        Ok(())
    }

    /// Asks the model something outside the conversation, with no tools and on the run's budget.
    /// `asker` and `number` name the call in a recording.
    pub(crate) async fn aside(
        &self,
        asker: &str,
        number: usize,
        system: &str,
        text: String,
    ) -> Result<Reply, Halt> {
        self.desk.check_budget()?;
        let (persona, messages) = (&self.seat.persona, &[Message::User { text }]);
        let request = Request { member: asker, persona, number, system, tools: &[], messages };
        let _slot = self.services.slot(&self.seat.role).await;
        let reply = self.services.model.reply(&request, &drop).await?;
        self.desk.record(&self.seat.name, &[], Some(&Entry::Aside(reply.usage)))?;
        Ok(reply)
    }

    fn mirror(&self, message: &Message) -> Result<(), Halt> {
        let written = self
            .mirror
            .iter()
            .try_for_each(|mut file| file.write_all(line_for_hooks(message).as_bytes()));
        written
            .map_err(|error| Halt::Host(format!("cannot write the transcript for hooks: {error}")))
    }
}
