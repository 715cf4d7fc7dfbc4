//! `--json`: a run's events, one object a line.

use std::io::{self, Write};

use guildhall_app::{Activity, Progress, Report, Update};
use serde_json::{Value, json};

use crate::inert;

pub(crate) fn print(progress: &Progress<'_>) {
    line(&match progress {
        Progress::Started { run, package, model, replayed } => {
            json!({ "type": "run", "run": run, "package": package, "model": model, "replayed": replayed })
        }
        Progress::Mission(event) => json!(event),
        Progress::Trouble { member, event } => {
            json!({ "type": "trouble", "member": member, "event": event })
        }
        Progress::Activity { member, activity } => match activity {
            Activity::Thinking => json!({ "type": "thinking", "member": member }),
            Activity::Compacting => json!({ "type": "compacting", "member": member }),
            Activity::Model(Update::Text(text)) => {
                json!({ "type": "text", "member": member, "text": text })
            }
            Activity::Model(Update::Retrying { cause, wait }) => {
                json!({ "type": "retrying", "member": member, "cause": cause, "seconds": wait.as_secs_f64() })
            }
            Activity::Tool { name, subject } => {
                json!({ "type": "tool", "member": member, "name": name, "subject": subject })
            }
            Activity::Hook(message) => {
                json!({ "type": "hook", "member": member, "message": message })
            }
        },
        _ => return,
    });
}

pub(crate) fn finish(report: &Report) {
    let Report {
        run, resumable, answer, members, files, artifacts, denials, denied, missing, ..
    } = report;
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    line(&json!({
        "type": "finished", "run": run, "answer": answer.as_ref().ok(), "error": answer.as_ref().err(),
        "resumable": resumable, "members": members, "files": files, "denials": denials, "missing": missing,
        "artifacts": artifacts, "denied": denied,
    }));
}

/// A reader that has gone does not stop the run, whose record is in the database.
fn line(event: &Value) {
    drop(writeln!(io::stdout(), "{}", inert::json(&event.to_string())));
}
