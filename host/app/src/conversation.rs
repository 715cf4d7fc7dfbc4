//! A run that this process owns, and that can take one request after another.

use std::path::PathBuf;
use std::sync::Arc;

use guildhall_agent::{Entry, Expert, Recommender, Services, Suggestion, Transcript};
use guildhall_model::{Message, Model, Source};
use guildhall_policy::{GuestPath, Url};
use guildhall_store::{Run, RunId, RunKind};
use guildhall_team::{Letter, LetterKind, Mode};
use serde::{Deserialize, Serialize};
use tokio::sync::{RwLock, Semaphore};

use crate::config::Config;
use crate::scheduler::{OnStop, Scheduler, Stage};
use crate::site::{Site, Work};
use crate::{
    ASSISTANT, Error, Host, ModelChoice, Progress, Report, Result, RunOptions, Target, attachments,
    recording,
};

pub struct Conversation {
    scheduler: Arc<Scheduler>,
    options: RunOptions,
    /// What the lead is told with the next request.
    notices: Vec<Letter>,
    /// The source for the hooks of the session's start, until they have run.
    start: Option<&'static str>,
}

/// What resuming needs beside a run's own columns. It is stored, so its form is a file format.
#[derive(Default, Serialize, Deserialize)]
struct Settings {
    with: Vec<PathBuf>,
    #[serde(default)]
    attach: Vec<PathBuf>,
    mode: Mode,
    model: Option<String>,
    base_url: Option<String>,
    replayed: bool,
}

impl RunOptions {
    /// Those that a run began with. A recording's path is not kept.
    pub(crate) fn of(run: &Run) -> Result<Self> {
        let Settings { with, attach, mode, model, base_url, replayed } = match run.has_mission() {
            true => {
                serde_json::from_str(&run.settings).map_err(guildhall_store::StoreError::from)?
            }
            false => Settings::default(),
        };
        let Run { source, workspace, policy, .. } = run.clone();
        let target = Target {
            package: source.into(),
            workspace: Some(workspace.into()),
            policy: policy.map(Into::into),
        };
        let model = if replayed {
            ModelChoice::Replay(PathBuf::new())
        } else {
            ModelChoice::Live { name: model, base_url }
        };
        Ok(Self { target, with, attach, mode, model, record: None })
    }
}

impl Host {
    pub fn chat(&self, options: &RunOptions) -> Result<Conversation> {
        self.begin(options, RunKind::Chat, "")
    }

    /// A chat with another expert, or with none, in a sandbox of its own. It has all that the
    /// lead of `previous` has said and heard.
    pub fn switch(
        &self,
        previous: &Conversation,
        package: Option<PathBuf>,
    ) -> Result<Conversation> {
        let (chosen, mut options) = (package.is_some(), previous.options.clone());
        options.target.package = package.unwrap_or(ASSISTANT.into());
        (options.mode, options.record) = (previous.mode(), None);
        let (history, mut next) = (previous.history()?, self.chat(&options)?);
        next.scheduler.inherit(history)?;
        next.notices
            .push(Letter::notice(LetterKind::Selection, if chosen { next.package() } else { "" }));
        Ok(next)
    }

    /// Takes a run over. Its policy, the configuration and the key are read afresh. The mission keeps its budgets.
    pub fn reopen(&self, id: Option<RunId>) -> Result<Conversation> {
        let (_, run) = self.environment.mission_run(id)?;
        let options = RunOptions::of(&run)?;
        if matches!(options.model, ModelChoice::Replay(_)) {
            return Err(Error::Usage(format!("run {} was a replay. Replay it again", run.id)));
        }
        let conversation =
            self.stage(&options, |site, expert, _| site.take_over(self, expert, run))?;
        Ok(Conversation { start: Some("resume"), ..conversation })
    }

    pub(crate) fn begin(
        &self,
        options: &RunOptions,
        kind: RunKind,
        request: &str,
    ) -> Result<Conversation> {
        let options =
            &RunOptions { attach: attachments::find(&options.attach)?, ..options.clone() };
        self.stage(options, |site, expert, model| {
            let (name, base_url) = match &options.model {
                ModelChoice::Live { name, base_url } => (name.clone(), base_url.as_deref()),
                ModelChoice::Replay(_) => (None, None),
            };
            let settings = Settings {
                with: site.attached_paths(),
                attach: options.attach.clone(),
                mode: options.mode,
                model: name,
                // A key in the URL is not stored.
                base_url: base_url
                    .and_then(|url| Url::parse(url).ok())
                    .map(|url| url.without_query().to_string()),
                replayed: matches!(model, Source::Replay(_)),
            };
            let settings =
                serde_json::to_string(&settings).map_err(guildhall_store::StoreError::from)?;
            let installed: Vec<_> = expert.all().map(|it| &it.installed).collect();
            site.begin(self, &installed, kind, request, &settings)
        })
    }

    /// With no recommender and no search provider.
    pub(crate) fn services(
        &self,
        expert: Expert,
        model: Model,
        config: &Config,
    ) -> Result<Services> {
        Ok(Services {
            recommender: None,
            search: None,
            expert: Arc::new(expert),
            sandbox: self.sandbox.clone(),
            model,
            slots: Semaphore::new(config.teams.max_concurrent.get() as usize),
            commands: self.commands.clone(),
            files: RwLock::new(()),
            stop_blocks: config.teams.max_stop_blocks,
            profile: self.environment.own_text("profile.md")?,
            asides: Default::default(),
        })
    }

    /// The run's package, with those that are attached.
    pub(crate) fn cast(&self, options: &RunOptions) -> Result<(Site, Expert)> {
        let (mut site, installed) = Site::open(self, &options.target)?;
        let mut expert = site.load(installed)?;
        for package in &options.with {
            expert.attach(site.attach(self, &options.target, package)?);
        }
        Ok((site, expert))
    }

    fn stage(
        &self,
        options: &RunOptions,
        own: impl FnOnce(Site, &Expert, &Source) -> Result<Work>,
    ) -> Result<Conversation> {
        let ((mut site, expert), config) = (self.cast(options)?, self.environment.config()?);
        let (source, model) = match &options.model {
            ModelChoice::Live { name, base_url } => {
                config.models(&expert, &site.policy, name.as_deref(), base_url.as_deref())?
            }
            ModelChoice::Replay(path) => recording::replay(path, &mut site)?,
        };
        let recorder = options
            .record
            .as_ref()
            .map(|path| recording::recorder(path, &model, &mut site))
            .transpose()?;
        let search = config.search()?;
        site.search_key = search.as_ref().and_then(|provider| provider.key.clone());
        let mut work = own(site, &expert, &source)?;
        let mut paths = work.attach(&options.attach)?;
        // The person may know the workspace by way of a link.
        if let Some(Ok(given)) = options.target.workspace.as_ref().map(std::path::absolute) {
            paths = paths.with(GuestPath::workspace(), &given);
        }
        let (package, replayed) =
            (expert.installed.package.name(), matches!(source, Source::Replay(_)));
        (self.observer)(Progress::Started { run: work.run.id, package, model: &model, replayed });
        if let idle @ [_, ..] = &expert.idle_hooks()[..] {
            (self.observer)(Progress::IdleHooks(idle));
        }
        let recommends = work.run.kind == RunKind::Chat
            && work.run.source == ASSISTANT
            && !self.environment.markets()?.is_empty();
        let environment = self.environment.clone();
        let recommend = move |query: &str| {
            let found = environment.search(query).unwrap_or_default().into_iter();
            found
                .map(|it| Suggestion {
                    id: it.id.to_string(),
                    description: it.description,
                    is_expert: it.is_expert,
                })
                .collect()
        };
        let services = self.services(expert, Model { source, recorder }, &config)?;
        let services = Arc::new(Services {
            recommender: recommends.then(|| Recommender::new(recommend)),
            search,
            ..services
        });
        let stage =
            Stage { services, paths, work, limits: config.teams, observer: self.observer.clone() };
        let scheduler = Scheduler::open(stage, options.mode)?;
        Ok(Conversation {
            scheduler,
            options: options.clone(),
            notices: Vec::new(),
            start: Some("startup"),
        })
    }
}

impl Conversation {
    /// Answers one request. If `stop` is ready first, the request is cancelled and the chat goes on.
    pub async fn say(&mut self, request: &str, stop: impl Future<Output = ()>) -> Report {
        self.answer(Some(request), stop, OnStop::Cancel).await
    }

    pub fn package(&self) -> &str {
        self.expert().installed.package.name()
    }

    pub fn mode(&self) -> Mode {
        self.scheduler.read().mode()
    }

    pub fn set_mode(&self, mode: Mode) -> Result<()> {
        Ok(guildhall_agent::Desk::set_mode(&*self.scheduler, mode)?)
    }

    pub fn quick_prompts(&self, language: &str) -> Vec<&str> {
        self.expert().installed.package.quick_prompts(language)
    }

    /// The name and the description of each skill and slash command.
    pub fn commands(&self) -> impl Iterator<Item = (&str, &str)> {
        self.expert().skills().map(|skill| (skill.name.as_str(), skill.description.as_str()))
    }

    /// The `NAME@MARKET` that the person has chosen from the model's suggestions, since the last call.
    pub fn take_choice(&self) -> Option<String> {
        self.scheduler.stage.services.recommender.as_ref()?.take_choice()
    }

    /// Sums the lead's conversation up now.
    pub async fn compact(&self) -> Result<()> {
        Ok(self.scheduler.seat_lead()?.compact("manual").await?)
    }

    pub async fn close(self) {
        self.scheduler.close(self.start.is_none()).await;
    }

    pub(crate) async fn answer(
        &mut self,
        request: Option<&str>,
        stop: impl Future<Output = ()>,
        on_stop: OnStop,
    ) -> Report {
        let notices = std::mem::take(&mut self.notices);
        self.scheduler.answer(request, notices, &mut self.start, stop, on_stop).await
    }

    /// The request of a run that was killed before its mission had it.
    pub(crate) fn unmade_request(&self) -> Option<String> {
        let request = &self.scheduler.stage.work.run.request;
        (self.scheduler.read().requests() == 0 && !request.is_empty()).then(|| request.clone())
    }

    fn expert(&self) -> &Expert {
        &self.scheduler.stage.services.expert
    }

    fn history(&self) -> Result<Vec<Message>> {
        let (work, lead) = (&self.scheduler.stage.work, self.scheduler.read().lead().clone());
        let entries = work.store.transcript::<Entry>(work.run.id, lead.as_str())?;
        Ok(entries.into_iter().collect::<Transcript>().into_messages())
    }
}
