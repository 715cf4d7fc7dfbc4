//! Whether a package can do its work here.

use std::collections::HashSet;
use std::fmt;

use guildhall_package::Contents;
use serde::Serialize;

use crate::Finding;
use crate::file::File;
use crate::kind::Kind;
use crate::rule::{self, Rule};
use crate::summary::subjects;
use crate::text::some_of;

/// It takes for granted that the policy gives the package its hosts and secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fitness {
    Works,
    /// A part of it needs something that is not here.
    Degraded,
    /// It is nothing but connectors, or none of its scripts can start.
    Blocked,
}

impl fmt::Display for Fitness {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Works => "works",
            Self::Degraded => "degraded",
            Self::Blocked => "blocked",
        })
    }
}

const LACKS: [(&[Rule], &str); 5] = [
    (&[rule::CONNECTOR, rule::MISSING_CONNECTOR], "connectors"),
    (&[rule::MISSING_IMPORT], "modules"),
    (&[rule::MISSING_PROGRAM], "programs"),
    (&[rule::MISSING_TOOL], "tools"),
    (&[rule::MISSING_SKILL], "skills"),
];

pub(crate) fn judge(
    contents: &Contents,
    files: &[File],
    findings: &[Finding],
) -> (Fitness, Vec<String>) {
    let mut reasons = Vec::new();
    for (rules, what) in LACKS {
        let names = subjects(findings.iter().filter(|it| rules.iter().any(|rule| it.is(rule))));
        if !names.is_empty() {
            reasons.push(format!("missing {what}: {}", some_of(&names, 3)));
        }
    }
    let Contents { personas, skills, commands, rules, hooks, .. } = contents;
    let prompts = personas.len() + skills.len() + commands.len() + rules.len();
    let broken = findings.iter().filter(|it| it.is(&rule::MISSING_IMPORT));
    let broken: HashSet<_> = broken.map(|it| &it.path).collect();
    let mut scripts = files.iter().filter(|it| matches!(it.kind, Kind::Script(_) | Kind::Wasm));
    let block = if prompts + hooks.len() == 0 && findings.iter().any(|it| it.is(&rule::CONNECTOR)) {
        "it has nothing but connectors"
    } else if prompts <= 1 && !broken.is_empty() && scripts.all(|it| broken.contains(&it.path)) {
        // With several prompts, some are likely to need no script.
        "each of its scripts imports a missing module"
    } else {
        return (if reasons.is_empty() { Fitness::Works } else { Fitness::Degraded }, reasons);
    };
    reasons.insert(0, block.into());
    (Fitness::Blocked, reasons)
}
