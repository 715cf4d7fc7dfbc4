//! `mcp`: one member's persona, skills and tools, for another program's model to use.

mod desk;

use std::sync::{Arc, Mutex, PoisonError};

use guildhall_agent::{Agent, Expert, Seat, Services};
use guildhall_model::{Model, Source, ToolCall, ToolSpec};
use guildhall_package::Skill;
use guildhall_policy::Tool;
use guildhall_store::{Batch, RunKind};
use guildhall_team::{Budgets, MemberName, Mission, Protocol, Role};
use serde_json::Value;

use self::desk::Bench;
use crate::paths::Paths;
use crate::site::{self, Site};
use crate::{Error, Host, Result, Target};

/// What needs no team and no person.
const TOOLS: [Tool; 9] = [
    Tool::Read,
    Tool::Write,
    Tool::Edit,
    Tool::Glob,
    Tool::Grep,
    Tool::Bash,
    Tool::Skill,
    Tool::TaskOutput,
    Tool::TaskStop,
];

/// It is one run in the audit log, as an `exec` is.
pub struct Workbench {
    agent: Agent,
    expert: Arc<Expert>,
    bench: Arc<Bench>,
    paths: Paths,
    member: String,
    can_run: bool,
    /// The calls in progress. There is no number until the first.
    calls: Mutex<Option<usize>>,
}

/// A client keeps its server open all day, so the run is at work only during a call or a job.
struct InProgress<'a>(&'a Workbench);

impl Host {
    /// `model` is the name and the URL that were given for it. Only a prompt hook asks it anything.
    pub fn workbench(
        &self,
        target: &Target,
        member: Option<&str>,
        model: [Option<&str>; 2],
    ) -> Result<Workbench> {
        let (site, installed) = Site::open(self, target)?;
        let (expert, config) = (site.load(installed)?, self.environment.config()?);
        let persona = site::member(&expert, member)?.to_owned();
        let source = match config.has_model(&expert) || model.iter().any(Option::is_some) {
            true => config.models(&expert, &site.policy, model[0], model[1])?.0,
            false => Source::Absent,
        };
        let rights = site.usual_part(&expert, &persona).1.keeping(&TOOLS);
        let work = site.begin(self, &[&expert.installed], RunKind::Exec, "mcp", "")?;
        // A session that is never used stays off the list.
        work.store.archive(work.run.id)?;
        work.set_at_work(false)?;
        let (name, has_hooks) = (MemberName::for_persona(&persona), expert.has_hooks());
        let view = work.view(rights, &[&persona], None, has_hooks)?;
        let mirror = has_hooks.then(|| work.scratch.transcript(&persona)).transpose()?;
        let (mission, _) = Mission::new(
            work.run.id.to_string(),
            Protocol::Members,
            &persona,
            &[],
            Budgets::default(),
        );
        let services = Arc::new(Services {
            profile: String::new(),
            ..self.services(expert, Model { source, recorder: None }, &config)?
        });
        let paths = work.paths();
        let bench = Arc::new(Bench { work, mission: mission.into(), floor: Arc::default() });
        let seat = Seat { name, persona: persona.clone(), role: Role::Lead, view };
        let agent = Agent::new(services.clone(), bench.clone(), seat, Default::default(), mirror)?;
        let can_run =
            !matches!(services.model.source, Source::Absent) && persona == services.expert.lead();
        Ok(Workbench {
            agent: agent.keeping(&TOOLS),
            expert: services.expert.clone(),
            bench,
            paths,
            member: persona,
            can_run,
            calls: Mutex::default(),
        })
    }
}

impl Workbench {
    pub fn package(&self) -> &str {
        self.expert.installed.package.name()
    }

    pub fn member(&self) -> &str {
        &self.member
    }

    /// Whether there is a model, and this is the lead. A run as any other would add to its rights.
    pub fn can_run(&self) -> bool {
        self.can_run
    }

    /// The persona, with its rules, skills and sandbox.
    pub fn prompt(&self) -> &str {
        self.agent.prompt()
    }

    pub fn tools(&self) -> Vec<ToolSpec> {
        self.agent.offered()
    }

    pub fn commands(&self) -> &[Skill] {
        &self.expert.contents.commands
    }

    pub fn skills(&self) -> &[Skill] {
        &self.expert.contents.skills
    }

    pub fn skill_source(&self, skill: &Skill) -> String {
        self.expert.installed.skill_source(skill)
    }

    /// A slash command's text, with its arguments and its commands' output filled in.
    pub async fn expand(&self, command: &str, arguments: &str) -> Result<String> {
        let request = format!("/{}:{command} {}", self.package(), self.paths.to_guest(arguments));
        let _call = self.begin_call()?;
        let (text, notes) = self.agent.receive(&request).await?.map_err(Error::Usage)?;
        Ok(guildhall_agent::plain_result(
            &notes.iter().fold(text, |text, note| format!("{text}\n\n{}", note.text)),
        ))
    }

    /// Gives the result, and whether it is an error. Dropping the future stops the tool. The caller
    /// knows the host's paths, so those are taken too. Not in a command, which may be writing one to a file.
    pub async fn call(
        &self,
        id: String,
        name: String,
        mut arguments: Value,
    ) -> Result<(String, bool)> {
        let keys =
            ["file_path", "path", "args"].into_iter().chain((name == "Glob").then_some("pattern"));
        for key in keys {
            if let Some(Value::String(text)) = arguments.get_mut(key) {
                *text = self.paths.to_guest(text);
            }
        }
        let _call = self.begin_call()?;
        Ok(self.agent.call(&ToolCall { id, name, arguments }).await?)
    }

    fn begin_call(&self) -> Result<InProgress<'_>> {
        let (work, mut calls) =
            (&self.bench.work, self.calls.lock().unwrap_or_else(PoisonError::into_inner));
        if calls.is_none() {
            work.store.reopen(work.run.id)?;
        }
        work.set_at_work(true)?;
        *calls = Some(calls.unwrap_or(0) + 1);
        Ok(InProgress(self))
    }

    pub fn close(&self) -> Result<()> {
        Ok(self.bench.commit(&Batch { outcome: Some("done"), ..Batch::default() })?)
    }
}

impl Drop for InProgress<'_> {
    fn drop(&mut self) {
        let mut calls = self.0.calls.lock().unwrap_or_else(PoisonError::into_inner);
        *calls = calls.map(|count| count - 1);
        if *calls == Some(0) && !self.0.agent.has_jobs() {
            drop(self.0.bench.work.set_at_work(false));
        }
    }
}
