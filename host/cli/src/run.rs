//! How `run`, `resume` and `demo` end.

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use guildhall_app::Report;

use crate::progress::Display;
use crate::{events, inert, tell};

pub(crate) fn finish(report: Report, display: &Display, json: bool) -> Result<u8> {
    display.clear();
    if json {
        events::finish(&report);
    } else if let Ok(answer) = &report.answer {
        tell("");
        writeln!(io::stdout(), "{}", inert::text(answer.trim_end()))?;
    }
    sum_up(&report);
    match report.answer {
        Ok(_) => Ok(0),
        Err(reason) if report.resumable => {
            Err(anyhow!("{reason}. `guildhall resume {}` goes on with the run", report.run))
        }
        Err(reason) => Err(anyhow!(reason)),
    }
}

/// A run that never heard from its model has nothing to sum up but its error.
pub(crate) fn sum_up(report: &Report) {
    if !report.members.is_empty() {
        tell("");
        report.summary().iter().for_each(|line| tell(&inert::line(line)));
    }
}
