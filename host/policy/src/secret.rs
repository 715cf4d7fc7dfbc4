//! `[secret.NAME]`: where a value comes from, and where it may go. No value is ever in this crate.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

use crate::entries::Name;
use crate::net::NetRule;
use crate::{Origin, Url};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub from: SecretSource,
    pub(crate) to: Vec<NetRule>,
    /// Whether the placeholder is swapped in a URL's query, as well as in headers.
    pub query: bool,
    /// Whether guests get the value itself.
    pub reveal: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum SecretSource {
    Variable(String),
    File(PathBuf),
}

impl Secret {
    /// What a guest finds in the secret's variable. It is the same in every run, so that runs can be
    /// replayed: knowing it gives nothing to a member that does not hold the secret.
    pub fn placeholder(&self) -> String {
        format!("guildhall-secret-{}-placeholder", self.name)
    }

    /// Only a revealed secret may have no `to`.
    pub fn is_bound(&self) -> bool {
        !self.to.is_empty()
    }

    pub fn may_go(&self, method: &str, url: &Url) -> bool {
        self.to.iter().any(|rule| rule.grants(method, url))
    }
}

impl TryFrom<String> for SecretSource {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // The message leaves the text out, in case it is the secret itself.
        let invalid = || String::from("a secret's `from` is `env:NAME` or `file:PATH`");
        match text.split_once(':') {
            Some(("env", name)) => Name::try_from(name.to_owned())
                .map(|name| Self::Variable(name.0))
                .map_err(|_| invalid()),
            Some(("file", path)) if !path.is_empty() => Ok(Self::File(path.into())),
            _ => Err(invalid()),
        }
    }
}

impl fmt::Display for SecretSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "env:{name}"),
            Self::File(path) => write!(f, "file:{}", path.display()),
        }
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let to: Vec<_> = self.to.iter().map(ToString::to_string).collect();
        f.write_str(&self.name)?;
        if !to.is_empty() {
            write!(f, " for {}", to.join(" and "))?;
        }
        f.write_str(match self {
            Self { reveal: true, .. } => " (revealed to scripts)",
            Self { query: true, .. } => " (in headers and the query)",
            _ => " (in headers)",
        })
    }
}
