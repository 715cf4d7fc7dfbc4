//! The entries of a table's grants, other than those of `net`.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::grant::Scope;
use crate::{GuestPath, Tool};

/// Who may write to whom in a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mail {
    /// A member writes to the lead alone.
    ViaLead,
    Direct,
}

/// Whether a member's tools may search the web and fetch its pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Web {
    Deny,
    Ask,
    Allow,
}

/// A folder or a file, with everything beneath it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "GuestPath")]
pub(crate) struct Subtree(pub(crate) GuestPath);

/// A subtree of the workspace.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Subtree")]
pub(crate) struct InWorkspace(pub(crate) GuestPath);

/// One more host folder in a member's view.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mount {
    pub host: PathBuf,
    /// A ceiling may leave this out, to allow any folder within `host` at any place.
    pub(crate) at: Option<Subtree>,
    #[serde(default)]
    pub write: bool,
}

/// The name of an environment variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Name(pub(crate) String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Variable(pub(crate) String, pub(crate) String);

/// The entry that a switch such as `hooks` has when it is on: its value, in TOML.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct On(pub(crate) &'static str);

impl On {
    pub(crate) const HOOKS: Self = Self("true");
    pub(crate) const DIRECT_MAIL: Self = Self("\"direct\"");
}

impl Mount {
    pub fn at(&self) -> Option<&GuestPath> {
        self.at.as_ref().map(|at| &at.0)
    }
}

impl TryFrom<GuestPath> for Subtree {
    type Error = String;

    fn try_from(path: GuestPath) -> Result<Self, String> {
        if path.as_str().contains('*') {
            return Err(format!(
                "`{path}` is a glob; name a folder, which covers all that is beneath it"
            ));
        }
        Ok(Self(path))
    }
}

impl TryFrom<Subtree> for InWorkspace {
    type Error = String;

    fn try_from(Subtree(path): Subtree) -> Result<Self, String> {
        if !path.is_within(&GuestPath::workspace()) {
            return Err(format!("`{path}` is not in /workspace; `mount` grants other folders"));
        }
        Ok(Self(path))
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !plain || !name.starts_with(|first: char| !first.is_ascii_digit()) {
            return Err(format!("`{name}` is not a variable's name, such as API_TOKEN"));
        }
        Ok(Self(name))
    }
}

impl Scope for InWorkspace {
    fn meet(&self, cap: &Self) -> Option<Self> {
        let mut pairs = [(self, cap), (cap, self)].into_iter();
        pairs.find(|(inner, outer)| inner.0.is_within(&outer.0)).map(|(inner, _)| inner.clone())
    }
}

impl Scope for Mount {
    /// Denies name guest paths, so a folder that a starter has is not had at another place.
    fn meet(&self, cap: &Self) -> Option<Self> {
        let within = match cap.at {
            Some(_) => (&self.at, &self.host) == (&cap.at, &cap.host),
            None => self.host.starts_with(&cap.host),
        };
        within.then(|| Self { write: self.write && cap.write, ..self.clone() })
    }
}

impl Scope for Web {
    fn meet(&self, cap: &Self) -> Option<Self> {
        Some(*self.min(cap))
    }
}

impl Scope for Subtree {}
impl Scope for Name {}
impl Scope for Variable {}
impl Scope for Tool {}
impl Scope for On {}

macro_rules! display_first_field {
    ($($entry:ty),*) => {$(
        impl fmt::Display for $entry {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

display_first_field!(Subtree, InWorkspace, Name, On);

impl fmt::Display for Web {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.0, self.1)
    }
}

impl fmt::Display for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.display().fmt(f)?;
        self.at.iter().try_for_each(|at| write!(f, " at {at}"))?;
        f.write_str(if self.write { " (writable)" } else { " (read-only)" })
    }
}
