//! One thing that a review found, and how much it matters.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::rule::Rule;
use crate::text::{digest, head, printable};

const LONGEST_SUBJECT: usize = 300;

/// "Serious" means [`Level::High`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Note,
    Low,
    Medium,
    High,
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Note => "note",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        })
    }
}

impl FromStr for Level {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut all = [Self::Note, Self::Low, Self::Medium, Self::High].into_iter();
        all.find(|level| level.to_string().eq_ignore_ascii_case(text))
            .ok_or_else(|| format!("`{text}` is not a level: use note, low, medium or high"))
    }
}

/// Its texts are safe to print, and hold no credential's value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub level: Level,
    /// Relative to the package's folder.
    pub path: String,
    /// Counts from 1. A finding about a whole file is on its first line.
    pub line: usize,
    /// The host, variable, path or other name that it is about.
    pub subject: String,
    pub message: String,
    /// The same for as long as the package, rule, file and subject are.
    pub fingerprint: String,
}

impl Finding {
    pub(crate) fn new(rule: &Rule, path: &str, line: usize, subject: &str) -> Self {
        let fingerprint = digest(&[rule.id.as_bytes(), path.as_bytes(), subject.as_bytes()]);
        let subject = printable(head(subject, LONGEST_SUBJECT));
        Self {
            rule: rule.id,
            level: rule.level,
            path: printable(path),
            line,
            message: format!("{}: {subject}", rule.title),
            subject,
            fingerprint,
        }
    }

    /// Makes the fingerprint depend on `content` too, so that accepting this finding does not
    /// accept whatever takes that content's place.
    pub(crate) fn bound_to(mut self, content: &str) -> Self {
        self.fingerprint = digest(&[self.fingerprint.as_bytes(), content.as_bytes()]);
        self
    }

    pub(crate) fn is(&self, rule: &Rule) -> bool {
        self.rule == rule.id
    }

    /// The message without its subject.
    pub(crate) fn title(&self) -> &str {
        self.message.split_once(": ").map_or(&self.message, |it| it.0)
    }
}
