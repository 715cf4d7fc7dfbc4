//! `audit`: what runs did and were denied.

use guildhall_policy::fold;
use guildhall_store::{AuditRow, Run, Which};

use crate::{Environment, Result};

/// A row is kept if it fits every part that is given.
#[derive(Default)]
pub struct AuditFilter {
    /// A member's sub-agents count as that member.
    pub member: Option<String>,
    pub kinds: Vec<String>,
    /// Found anywhere in the event, in any letter case.
    pub text: Option<String>,
}

impl AuditFilter {
    fn keeps(&self, row: &AuditRow) -> bool {
        let is_member = |name: &String| {
            fold(&row.member)
                .strip_prefix(&*fold(name))
                .is_some_and(|it| it.is_empty() || it.starts_with('#'))
        };
        let has_kind = || {
            let event = serde_json::to_value(&row.event).unwrap_or_default();
            self.kinds.iter().any(|kind| event["kind"] == *kind)
        };
        self.member.as_ref().is_none_or(is_member)
            && (self.kinds.is_empty() || has_kind())
            && self
                .text
                .as_ref()
                .is_none_or(|text| fold(&row.event.to_string()).contains(&*fold(text)))
    }
}

impl Environment {
    pub fn audit(&self, which: Which, filter: &AuditFilter) -> Result<Vec<(Vec<AuditRow>, Run)>> {
        let (store, runs) = self.runs(which)?;
        runs.into_iter().map(|run| Ok((store.audit(&run, |row| filter.keeps(row))?, run))).collect()
    }
}
