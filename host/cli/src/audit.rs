//! `audit`.

use std::collections::BTreeSet;

use anyhow::Result;
use guildhall_app::{AuditFilter, Environment, Run, Which};

use crate::arguments::Audit;
use crate::inert;
use crate::out::Out;

pub(crate) fn print(environment: &Environment, arguments: Audit) -> Result<u8> {
    let Audit { run, all, member, kind, text, json } = arguments;
    let filter = AuditFilter { member, kinds: kind, text };
    let which = if all { Which::All } else { run.into() };
    let (logs, mut out) = (environment.audit(which, &filter)?, Out::new());
    // A misspelt name must not pass for a clean log.
    if let Some(name) = filter.member.filter(|_| logs.iter().all(|(rows, _)| rows.is_empty())) {
        let rows = environment
            .audit(which, &AuditFilter::default())?
            .into_iter()
            .flat_map(|(rows, _)| rows);
        let members =
            Vec::from_iter(rows.map(|row| row.member).collect::<BTreeSet<_>>()).join(", ");
        crate::tell(&inert::line(&format!(
            "note: no such row is of {name}. The log's members are: {members}"
        )));
    }
    if json {
        return out.json(&logs.iter().flat_map(|(rows, _)| rows).collect::<Vec<_>>(), true);
    }
    for (rows, run) in logs.iter().filter(|(rows, _)| !all || !rows.is_empty()) {
        let Run { id, package, workspace, request, started, outcome, .. } = run;
        out.line(format!("Run {id}: {package} in {workspace}, from {started:.0}"))?;
        out.line(format!("Request: {}", inert::glance(request)))?;
        out.line(format!("Outcome: {}", outcome.as_deref().unwrap_or("not finished")))?;
        out.line("")?;
        for row in rows {
            out.line(format!("{} [{}] {}", row.at.strftime("%H:%M:%S"), row.member, row.event))?;
        }
        if all {
            out.line("")?;
        }
    }
    out.end(true)
}
