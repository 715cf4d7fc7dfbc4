//! Starting, answering and ending missions.

use std::sync::Arc;
use std::thread;

use anyhow::{Result, anyhow, bail};
use axum::Form;
use axum::extract::Path;
use axum::http::HeaderMap;
use axum::response::Response;
use guildhall_app::{Host, Mode, Progress, RunId, RunOptions, Undone};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;

use crate::page::Visit;
use crate::table;

/// The missions that this process owns. Each has a thread, so that none can hold up the pages.
#[derive(Default)]
pub(crate) struct Missions {
    /// Each mission holds a receiver until it has stopped.
    stop: watch::Sender<bool>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Draft {
    pub(crate) package: String,
    request: String,
    mode: Mode,
    workspace: String,
}

enum Work {
    New(Box<RunOptions>, String),
    Resumed(RunId),
}

impl Missions {
    /// Returns once the run has begun, or cannot.
    fn begin(&self, host: &Host, work: Work) -> Result<RunId> {
        let ((sender, begun), mut stop) = (std::sync::mpsc::channel(), self.stop.subscribe());
        let told = sender.clone();
        let host = host.observed_by(Arc::new(move |progress| {
            if let Progress::Started { run, .. } = progress {
                drop(told.send(Ok(run)));
            }
        }));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        thread::Builder::new().name("mission".into()).spawn(move || {
            let stopped = async { drop(stop.wait_for(|stop| *stop).await) };
            let ended = match work {
                Work::New(options, request) => {
                    runtime.block_on(host.run(&options, &request, stopped))
                }
                Work::Resumed(run) => runtime.block_on(host.resume(Some(run), stopped)),
            };
            drop(sender.send(ended.map(|report| report.run)));
            runtime.shutdown_background();
        })?;
        Ok(begun.recv()??)
    }

    pub(crate) async fn suspend(&self) {
        self.stop.send_replace(true);
        self.stop.closed().await;
    }
}

pub(crate) async fn start(visit: Visit, Form(draft): Form<Draft>) -> Response {
    visit
        .respond(move |visit| {
            let mut options = RunOptions { mode: draft.mode, ..visit.shared.options.clone() };
            options.target.package = draft.package.as_str().into();
            if !draft.workspace.trim().is_empty() {
                options.target.workspace = Some(guildhall_app::typed_path(&draft.workspace));
            }
            let work = Work::New(options.into(), draft.request.replace("\r\n", "\n"));
            match visit.shared.missions.begin(&visit.shared.host, work) {
                Ok(run) => Ok(visit.redirect(&format!("/runs/{run}"))),
                // What was typed is kept.
                Err(error) => table::draft_page(visit, &draft, Some(error.to_string())),
            }
        })
        .await
}

pub(crate) async fn act(visit: Visit, Path((run, action)): Path<(String, String)>) -> Response {
    visit
        .respond(move |visit| {
            let (host, run) = (&visit.shared.host, run_id(&run)?);
            match action.as_str() {
                "cancel" => host.environment().cancel(Some(run))?,
                "resume" => visit.shared.missions.begin(host, Work::Resumed(run))?,
                "archive" => {
                    return Ok(host
                        .environment()
                        .archive(Some(run))
                        .map(|_| visit.redirect("/"))?);
                }
                "undo" => {
                    let undo = host.environment().undo(Some(run), "".as_ref(), false)?;
                    let outcome = |it: &Undone| match it {
                        Undone::Restored | Undone::MovedBack(_) => json!(["restored", ""]),
                        Undone::Removed => json!(["removed", ""]),
                        Undone::Changed | Undone::RestoredToOtherVersion => {
                            json!(["changed since", ""])
                        }
                        Undone::Failed(error) => json!(["failed", error.to_string()]),
                    };
                    let paths: Vec<_> = undo
                        .paths
                        .iter()
                        .map(|(path, it)| json!([path.to_string_lossy(), outcome(it)]))
                        .collect();
                    return table::hall(
                        visit,
                        "changes.html",
                        Some(run),
                        json!({ "undone": paths, "undo": undo.run }),
                    );
                }
                other => bail!("there is no action {other}"),
            };
            Ok(visit.redirect(&format!("/runs/{run}")))
        })
        .await
}

/// A reply is the choices that the person has made, and then their own words.
pub(crate) async fn reply(
    visit: Visit,
    Path(inquiry): Path<i64>,
    headers: HeaderMap,
    Form(fields): Form<Vec<(String, String)>>,
) -> Response {
    visit
        .respond(move |visit| {
            let parts: Vec<_> = fields
                .iter()
                .map(|(_, value)| value.trim())
                .filter(|value| !value.is_empty())
                .collect();
            visit.shared.host.reply(
                inquiry,
                &if parts.is_empty() { "(no answer)".into() } else { parts.join(", ") },
            )?;
            Ok(visit.back(&headers))
        })
        .await
}

pub(crate) fn run_id(text: &str) -> Result<RunId> {
    text.parse().map_err(|error| anyhow!("{error}"))
}
