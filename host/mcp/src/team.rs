//! The tool that runs the whole expert or team, on Guildhall's own model.

use std::sync::Arc;

use guildhall_app::{Activity, Event, Host, Progress, Result, RunOptions, ToolSpec, inert};
use rmcp::model::ProgressNotificationParam;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::Context;

pub(crate) const NAME: &str = "RunTeam";

pub(crate) fn spec(package: &str) -> ToolSpec {
    ToolSpec {
        name: NAME.into(),
        description: format!(
            "Gives a request to the expert `{package}`, who works on it with its team, and returns the final answer. It can take many minutes."
        ),
        parameters: json!({ "type": "object", "required": ["request"], "properties": { "request": { "type": "string" } } }),
    }
}

/// Gives the answer with its summary, and whether there is none. A run that is cancelled can be resumed.
pub(crate) async fn run(
    host: &Host,
    options: &RunOptions,
    arguments: &Value,
    context: &Context,
) -> Result<(String, bool)> {
    let (sender, mut steps) = mpsc::unbounded_channel();
    let host = host.observed_by(Arc::new(move |progress| {
        step(progress).into_iter().for_each(|it| drop(sender.send(it)))
    }));
    let work = async move {
        host.run(options, arguments["request"].as_str().unwrap_or_default(), context.ct.cancelled())
            .await
    };
    let tell = async {
        let mut count = 0.0;
        while let Some(message) = steps.recv().await {
            count += 1.0;
            if let Some(token) = context.meta.get_progress_token() {
                drop(
                    context
                        .peer
                        .notify_progress(
                            ProgressNotificationParam::new(token, count).with_message(message),
                        )
                        .await,
                );
            }
        }
    };
    let report = tokio::join!(work, tell).0?;
    let (Ok(text) | Err(text)) = &report.answer;
    Ok((format!("{text}\n\n{}", report.summary().join("\n")), report.answer.is_err()))
}

fn step(progress: Progress<'_>) -> Option<String> {
    Some(inert::glance(&match progress {
        Progress::Started { run, package, .. } => format!("Run {run}: {package}"),
        Progress::Activity { member, activity: Activity::Thinking } => {
            format!("{member} is thinking")
        }
        Progress::Activity { member, activity: Activity::Tool { name, subject } } => {
            format!("{member}: {name} {subject}")
        }
        Progress::Mission(Event::TaskChanged { task, status }) => format!("{task} is {status}"),
        Progress::AskedInConsole => "Waiting for your answer in the console".into(),
        _ => return None,
    }))
}
