//! The policy file's syntax. A key that is not here is an error, and each key here is enforced.

mod validate;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::entries::{InWorkspace, Name, Subtree};
use crate::net::NetRule;
use crate::restriction::Pattern;
use crate::{Limit, Mail, Mount, Origin, Secret, SecretSource, Tool, Web};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {message}")]
pub struct PolicyError {
    pub origin: Origin,
    pub message: String,
}

/// A policy or a ceiling that has been read and found valid.
pub struct PolicyFile {
    name: Arc<str>,
    pub(crate) text: String,
    /// Where each line ends.
    newlines: Vec<usize>,
    pub(crate) tables: Tables,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tables {
    version: Spanned<u32>,
    pub(crate) ceiling: Option<CeilingTable>,
    pub(crate) default: Option<Table>,
    #[serde(default)]
    pub(crate) team: BTreeMap<Spanned<String>, Table>,
    #[serde(default)]
    pub(crate) secret: BTreeMap<Spanned<Name>, SecretTable>,
    #[serde(default)]
    pub(crate) test: Vec<TestTable>,
}

/// A key's value, where the table has that key.
pub(crate) type Entries<T> = Option<Spanned<Vec<Spanned<T>>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    pub(crate) read: Entries<InWorkspace>,
    pub(crate) write: Entries<InWorkspace>,
    pub(crate) unprotect: Entries<Subtree>,
    pub(crate) mount: Entries<Mount>,
    pub(crate) net: Entries<NetRule>,
    pub(crate) web: Option<Spanned<Web>>,
    pub(crate) env: Option<BTreeMap<Name, Spanned<String>>>,
    pub(crate) secrets: Entries<Name>,
    pub(crate) tools: Entries<Tool>,
    pub(crate) hooks: Option<Spanned<bool>>,
    pub(crate) mail: Option<Spanned<Mail>>,
    #[serde(default)]
    pub(crate) limits: BTreeMap<Limit, Spanned<toml::Value>>,
    pub(crate) deny: Option<Restrictions>,
    pub(crate) ask: Option<Restrictions>,
    #[serde(default)]
    pub(crate) member: BTreeMap<Spanned<String>, Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Restrictions {
    pub(crate) read: Entries<Pattern>,
    pub(crate) write: Entries<Pattern>,
    pub(crate) net: Entries<NetRule>,
    pub(crate) tools: Entries<Tool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CeilingTable {
    pub(crate) packages: Entries<String>,
    pub(crate) models: Entries<NetRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SecretTable {
    from: Spanned<SecretSource>,
    to: Entries<NetRule>,
    #[serde(default)]
    query: bool,
    #[serde(default)]
    reveal: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TestTable {
    /// `TEAM/MEMBER`, or `TEAM` for a member that has no table of its own.
    #[serde(rename = "as")]
    pub(crate) subject: String,
    pub(crate) action: Spanned<String>,
    pub(crate) expect: Expectation,
}

/// A verdict without its reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expectation {
    Deny,
    Ask,
    Allow,
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

pub(crate) fn each<T>(entries: &Entries<T>) -> impl Iterator<Item = &Spanned<T>> {
    entries.iter().flat_map(Spanned::get_ref)
}

impl PolicyFile {
    /// `locate` makes a host path that the file names absolute, and free of links.
    pub fn parse(
        name: &str,
        text: String,
        locate: &dyn Fn(&Path) -> PathBuf,
    ) -> Result<Self, PolicyError> {
        let newlines: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let mut tables: Tables = toml::from_str(&text).map_err(|error| PolicyError {
            origin: origin(&name.into(), &newlines, error.span().map_or(0, |span| span.start)),
            message: error.message().replace("unknown field", "unknown key"),
        })?;
        tables.default.iter_mut().chain(tables.team.values_mut()).for_each(|it| it.locate(locate));
        for secret in tables.secret.values_mut() {
            if let SecretSource::File(path) = secret.from.get_mut() {
                *path = locate(path);
            }
        }
        let file = Self { name: name.into(), text, newlines, tables };
        file.validate().map(|()| file)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it says so itself, with a `[ceiling]` table.
    pub fn is_ceiling(&self) -> bool {
        self.tables.ceiling.is_some()
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.tables.secret.iter().map(|(name, table)| Secret {
            name: name.get_ref().0.clone(),
            from: table.from.get_ref().clone(),
            to: each(&table.to).map(|rule| rule.get_ref().clone()).collect(),
            query: table.query,
            reveal: table.reveal,
            origin: self.origin(&table.from),
        })
    }

    /// The team and the member of each table. Either is empty in a less specific table.
    pub(crate) fn all_tables(&self) -> impl Iterator<Item = (&str, &str, &Table)> {
        let teams = self.tables.team.iter().flat_map(|(team, table)| {
            let members = table.member.iter().map(|(name, it)| (name.get_ref().as_str(), it));
            [("", table)]
                .into_iter()
                .chain(members)
                .map(|(name, it)| (team.get_ref().as_str(), name, it))
        });
        self.tables.default.iter().map(|table| ("", "", table)).chain(teams)
    }

    pub(crate) fn origin<T>(&self, value: &Spanned<T>) -> Origin {
        origin(&self.name, &self.newlines, value.span().start)
    }

    pub(crate) fn start(&self) -> Origin {
        self.origin(&self.tables.version)
    }

    pub(crate) fn error<T>(&self, value: &Spanned<T>, message: impl Into<String>) -> PolicyError {
        PolicyError { origin: self.origin(value), message: message.into() }
    }
}

impl Table {
    fn locate(&mut self, locate: &dyn Fn(&Path) -> PathBuf) {
        for mount in self.mount.iter_mut().flat_map(Spanned::get_mut).map(Spanned::get_mut) {
            if !mount.host.as_os_str().is_empty() {
                mount.host = locate(&mount.host);
            }
        }
        self.member.values_mut().for_each(|table| table.locate(locate));
    }
}

fn origin(name: &Arc<str>, newlines: &[usize], offset: usize) -> Origin {
    Origin::File { name: name.clone(), line: newlines.partition_point(|end| *end < offset) + 1 }
}
