//! Asking a person. An answer holds for one member, and for no more than the person chose.

use std::collections::HashSet;
use std::fmt;

use async_trait::async_trait;
use guildhall_policy::{Action, Denial, Rule};
use serde::{Deserialize, Serialize};

/// A way to reach a person that no package, model or script can answer for them.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Gives no answer if there is nobody to ask. Dropping the future withdraws the question.
    async fn ask(&self, question: &Denial) -> Option<Answer>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Refused,
    /// This one operation.
    Once,
    /// This very action, until the run ends. On the web, any other with the same host too.
    Action,
    /// Whatever this rule asks about, until the run ends.
    Rule,
    /// The same, and the approver has seen to it that later runs do not ask.
    Always,
}

/// What one member has been allowed for the rest of its run.
#[derive(Default)]
pub(crate) struct Standing {
    pub(crate) actions: HashSet<Action>,
    /// Each with the one site that it is waived for, unless it is for all.
    pub(crate) rules: Vec<(Rule, Option<String>)>,
}

impl Standing {
    pub(crate) fn waived(&self, action: &Action) -> Vec<Rule> {
        let holds = |site: &Option<String>| site.is_none() || site.as_deref() == action.site();
        self.rules.iter().filter(|(_, site)| holds(site)).map(|(rule, _)| rule.clone()).collect()
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Refused => "refused",
            Self::Once => "allowed once",
            Self::Action => "allowed for this run",
            Self::Rule => "allowed for this run, with all that the rule covers",
            Self::Always => "allowed always",
        })
    }
}
