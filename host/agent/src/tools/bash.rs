//! Bash. The command line goes to the sandbox's shell, and never to a program of the host.

use std::time::Duration;

use guildhall_sandbox::Output;
use serde::Deserialize;
use serde_json::Value;

use super::{Call, ToolResult, arguments};
use crate::Agent;

pub(super) const TIMEOUT: Duration = Duration::from_secs(120);
/// For each of the two streams.
pub(super) const KEPT_OUTPUT: usize = 30_000;

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<u64>,
    #[serde(default)]
    run_in_background: bool,
}

impl Call<'_> {
    pub(super) async fn bash(&self, input: &Value) -> ToolResult {
        let Arguments { command, timeout, run_in_background } = arguments::parse(input)?;
        let (Agent { services, seat, .. }, timeout) =
            (self.agent, timeout.filter(|it| *it > 0).map(Duration::from_millis));
        if run_in_background {
            return Ok(self.agent.start_job(command, timeout)?);
        }
        let command = services.expert.installed.shell(&command);
        Ok(describe(
            services
                .command(&seat.role, self.view(), command, timeout.or(Some(TIMEOUT)), KEPT_OUTPUT)
                .await,
        ))
    }
}

pub(super) fn describe(output: Output) -> String {
    let mut parts = vec![output.stdout.into_text()];
    parts.extend(
        Some(output.stderr.into_text())
            .filter(|it| !it.is_empty())
            .map(|it| format!("[stderr]\n{it}")),
    );
    parts.retain(|part| !part.is_empty());
    match output.exit {
        Ok(0) if parts.is_empty() => parts.push("[no output]".into()),
        Ok(0) => {}
        Ok(status) => parts.push(format!("[exit status {status}]")),
        Err(failure) => parts.push(format!("[exit status {}]", failure.status())),
    }
    let parts: Vec<_> = parts.iter().map(|part| part.strip_suffix('\n').unwrap_or(part)).collect();
    parts.join("\n")
}
