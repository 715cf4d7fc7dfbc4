//! A denial as data: who asked for what, the rule that refused it, and what would allow it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Action;

/// Where a rule is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    BuiltIn,
    File { name: Arc<str>, line: usize },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rule {
    pub origin: Origin,
    /// The rule, as a clause: "`.env*` is hidden".
    pub text: String,
}

impl Rule {
    pub fn built_in(text: impl Into<String>) -> Self {
        Self { origin: Origin::BuiltIn, text: text.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Denial {
    pub member: String,
    pub action: Action,
    pub rule: Rule,
    /// The change to the policy that would allow the action, where one would.
    pub fix: Option<String>,
    /// What the fix adds to the policy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub additions: Vec<Addition>,
}

/// One more entry for a key of a member's table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Addition {
    pub team: String,
    pub member: String,
    pub key: String,
    pub entry: String,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.text, self.origin)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("built-in default"),
            Self::File { name, line } => write!(f, "{name}:{line}"),
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { member, action, rule, fix, .. } = self;
        write!(f, "{member} may not {action}: {rule}.")?;
        fix.iter().try_for_each(|fix| write!(f, " To allow it, {fix}."))
    }
}
