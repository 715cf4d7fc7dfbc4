//! `config.toml`: which models and which search provider are used, and the teams' limits. Rights are policy's alone.

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use guildhall_agent::{Expert, SearchKind, SearchProvider};
use guildhall_model::{Connection, Live, ModelName, Source};
use guildhall_policy::{Policy, Url};
use guildhall_team::Budgets;
use serde::Deserialize;

use crate::policy_files::read_text;
use crate::{Environment, Error, Result};

const LARGEST: u64 = 1 << 20;
const CONTEXT_WINDOW: u64 = 128_000;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Config {
    model: Option<String>,
    models: BTreeMap<String, ModelTable>,
    team: BTreeMap<String, TeamTable>,
    pub(crate) teams: Teams,
    pub(crate) search: Option<SearchTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SearchTable {
    provider: SearchKind,
    url: Option<Url>,
    key_variable: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct ModelTable {
    /// `PROVIDER/NAME`, unless the table's own name is that.
    model: Option<String>,
    base_url: Option<String>,
    key_variable: Option<String>,
    context_window: Option<NonZeroU32>,
    extra: serde_json::Map<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct TeamTable {
    model: Option<String>,
    member: BTreeMap<String, MemberTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MemberTable {
    model: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Teams {
    pub(crate) max_concurrent: NonZeroU32,
    max_agents: usize,
    max_depth: usize,
    max_turns: NonZeroU32,
    max_rejections: usize,
    pub(crate) max_tokens: u64,
    pub(crate) max_stop_blocks: usize,
    shutdown_seconds: u32,
}

impl Default for Teams {
    fn default() -> Self {
        let Budgets { spawns, depth, turns, rejections, .. } = Budgets::default();
        let positive = |count: usize| NonZeroU32::new(count as u32).unwrap_or(NonZeroU32::MIN);
        Self {
            max_concurrent: positive(20),
            max_agents: spawns,
            max_depth: depth,
            max_turns: positive(turns),
            max_rejections: rejections,
            max_tokens: 100_000_000,
            max_stop_blocks: 100,
            shutdown_seconds: 30,
        }
    }
}

impl Teams {
    pub(crate) fn budgets(&self) -> Budgets {
        let turns = self.max_turns.get() as usize;
        Budgets {
            spawns: self.max_agents,
            depth: self.max_depth,
            turns,
            rejections: self.max_rejections,
            ..Budgets::default()
        }
    }

    pub(crate) fn shutdown(&self) -> Duration {
        Duration::from_secs(self.shutdown_seconds.into())
    }
}

impl Environment {
    pub(crate) fn config(&self) -> Result<Config> {
        let text = self.own_text("config.toml")?;
        let mut config: Config = toml::from_str(&text).map_err(|error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
            let (path, message) = (
                self.home.join("config.toml"),
                error.message().replace("unknown field", "unknown key"),
            );
            Error::Usage(format!(
                "the configuration is not valid: {}:{line}: {message}",
                path.display()
            ))
        })?;
        overriding("CODEBUDDY_CODE_MAX_CONCURRENT_SUBAGENTS", &mut config.teams.max_concurrent)?;
        overriding("CODEBUDDY_CODE_MAX_SUBAGENTS_PER_SESSION", &mut config.teams.max_agents)?;
        Ok(config)
    }

    /// A file of the home folder, which is empty if it is not there.
    pub(crate) fn own_text(&self, name: &str) -> Result<String> {
        let path = self.home.join(name);
        match read_text(&path, LARGEST) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            text => text.map_err(Error::file("read", &path)),
        }
    }
}

fn overriding<T: std::str::FromStr<Err: std::fmt::Display>>(
    variable: &str,
    limit: &mut T,
) -> Result<()> {
    if let Some(text) = env::var(variable).ok().filter(|text| !text.trim().is_empty()) {
        *limit = text
            .trim()
            .parse()
            .map_err(|error| Error::Usage(format!("{variable} is `{text}`: {error}")))?;
    }
    Ok(())
}

impl Config {
    /// Every member's model, and the name of the usual one. `chosen` and `base_url` are the flags.
    pub(crate) fn models(
        &self,
        expert: &Expert,
        policy: &Policy,
        chosen: Option<&str>,
        base_url: Option<&str>,
    ) -> Result<(Source, String)> {
        let team = self.team.get(expert.installed.package.name());
        let name = chosen.or(team.and_then(|team| team.model.as_deref())).or(self.model.as_deref());
        let none = || {
            Error::Usage(
                "no model is chosen. Give --model PROVIDER/NAME, or set `model` in config.toml"
                    .into(),
            )
        };
        let mut usual = self.connection(name.ok_or_else(none)?)?;
        usual.base_url = base_url.map(String::from).or(usual.base_url);
        let connect = |connection: Connection| -> Result<_> {
            let live = Live::new(connection)?;
            policy
                .admit_model(&Url::parse(live.endpoint()).map_err(Error::Usage)?)
                .map_err(Error::Ceiling)?;
            Ok(Arc::new(live))
        };
        let mut own = HashMap::new();
        for (member, table) in team.iter().flat_map(|team| &team.member) {
            let mut connection = self.connection(&table.model)?;
            // Whoever has pointed a provider at a server of their own means that for every member.
            if connection.base_url.is_none() && connection.model.shares_provider(&usual.model) {
                connection.base_url.clone_from(&usual.base_url);
                if self.models.get(&table.model).is_none_or(|it| it.key_variable.is_none()) {
                    (connection.key_variable, connection.key) =
                        (usual.key_variable.clone(), usual.key.clone());
                }
            }
            let id = crate::site::member(expert, Some(member))
                .map_err(|error| Error::Usage(format!("config.toml is not valid: {error}")))?;
            own.insert(id.into(), connect(connection)?);
        }
        let shown = usual.model.to_string();
        Ok((Source::Live(own, connect(usual)?), shown))
    }

    pub(crate) fn has_model(&self, expert: &Expert) -> bool {
        self.model.is_some()
            || self.team.get(expert.installed.package.name()).is_some_and(|it| it.model.is_some())
    }

    pub(crate) fn search(&self) -> Result<Option<SearchProvider>> {
        let Some(SearchTable { provider: kind, url, key_variable }) = &self.search else {
            return Ok(None);
        };
        let usual = match kind {
            SearchKind::Searxng => None,
            SearchKind::Brave => Some(("https://api.search.brave.com", "BRAVE_API_KEY")),
            SearchKind::Tavily => Some(("https://api.tavily.com", "TAVILY_API_KEY")),
        };
        let needs = |what: &str| Error::Usage(format!("[search] in config.toml needs {what}"));
        let url = url
            .clone()
            .or_else(|| Url::parse(usual?.0).ok())
            .ok_or_else(|| needs("the `url` of your SearXNG"))?;
        let key = key_variable.as_deref().or(usual.map(|it| it.1)).map(|variable| {
            let key = env::var(variable).ok().map(|key| key.trim().to_owned());
            key.filter(|key| !key.is_empty())
                .ok_or_else(|| needs(&format!("a key in {variable}, which is not set")))
        });
        Ok(Some(SearchProvider { kind: *kind, url, key: key.transpose()? }))
    }

    fn connection(&self, name: &str) -> Result<Connection> {
        let table = self.models.get(name).cloned().unwrap_or_default();
        let model: ModelName = table.model.as_deref().unwrap_or(name).parse()?;
        let key_variable = table.key_variable.or(model.key_variable().map(String::from));
        Ok(Connection {
            key: key_variable.as_ref().and_then(|variable| env::var(variable).ok()),
            context_window: table
                .context_window
                .map_or(CONTEXT_WINDOW, |tokens| tokens.get().into()),
            base_url: table.base_url,
            extra: table.extra,
            key_variable,
            model,
        })
    }
}
