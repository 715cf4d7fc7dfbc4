//! The table: the missions, and one mission's members, tasks and answer.

use anyhow::Result;
use axum::extract::{Path, Query};
use axum::response::Response;
use guildhall_app::{Face, Listed, Message, Participant, RunId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::missions::{Draft, run_id};
use crate::page::Visit;

/// What the detail pane shows. By default it is the mission.
#[derive(Deserialize)]
pub(crate) struct Selected {
    task: Option<String>,
    member: Option<String>,
}

pub(crate) async fn latest(visit: Visit) -> Response {
    visit
        .respond(|visit| {
            let runs = visit.shared.host.environment().list_runs(false)?;
            let latest = runs.iter().rfind(|it| it.run.has_mission());
            Ok(visit.redirect(&latest.map_or("/new".into(), |it| format!("/runs/{}", it.run.id))))
        })
        .await
}

/// The runs and what waits for the person, with no page between them.
pub(crate) async fn frame(visit: Visit) -> Response {
    visit.respond(|visit| hall(visit, "hall.html", None, json!({}))).await
}

pub(crate) async fn draft(visit: Visit, Query(draft): Query<Draft>) -> Response {
    visit.respond(move |visit| draft_page(visit, &draft, None)).await
}

pub(crate) fn draft_page(visit: &Visit, draft: &Draft, error: Option<String>) -> Result<Response> {
    let installed = visit.shared.host.environment().installed()?;
    let card = |it: &guildhall_app::Shelved| json!({ "id": it.id.to_string(), "showcase": visit.shared.showcase(&it.path, visit.language) });
    let workspace =
        std::path::absolute(visit.shared.options.target.workspace.clone().unwrap_or(".".into()))?;
    let packages: Vec<_> = installed.iter().map(card).collect();
    hall(
        visit,
        "draft.html",
        None,
        json!({ "draft": draft, "error": error, "packages": packages, "workspace": workspace.to_string_lossy() }),
    )
}

pub(crate) async fn table(
    visit: Visit,
    Path(run): Path<String>,
    Query(selected): Query<Selected>,
) -> Response {
    visit
        .respond(move |visit| {
            let (environment, id) = (visit.shared.host.environment(), run_id(&run)?);
            if !environment.listed(id)?.run.has_mission() {
                return Ok(visit.redirect(&format!("/runs/{id}/audit")));
            }
            let mut overview = environment.show(Some(id))?;
            let showcase = visit
                .shared
                .showcase(overview.listed.run.source.as_ref(), visit.language)
                .unwrap_or_default();
            let members = std::mem::take(&mut overview.members);
            let face = |persona: &str| showcase.members.iter().find(|it| it.id == persona).cloned();
            let seated =
                members.iter().map(|it| member_card(it, face(&it.persona), overview.listed.live));
            let waiting = showcase
                .members
                .iter()
                .filter(|face| !members.iter().any(|it| it.persona == face.id));
            let cards: Vec<_> = seated
                .chain(waiting.map(|face| json!({ "name": face.id, "face": face })))
                .collect();
            let Selected { task, member } = selected;
            hall(
                visit,
                "table.html",
                Some(id),
                json!({ "mission": overview, "members": cards, "task": task, "member": member }),
            )
        })
        .await
}

fn member_card(member: &Participant, face: Option<Face>, is_live: bool) -> Value {
    let Participant { name, state, usage, transcript, .. } = member;
    let own = Face { id: name.to_string(), name: name.to_string(), ..Face::default() };
    let latest = transcript.iter().rev().find_map(|message| match message {
        Message::Assistant(reply) => {
            Some(reply.calls.last().map_or(reply.text.clone(), |call| call.name.clone()))
        }
        _ => None,
    });
    // A member of a run that was killed is left as working.
    let state = if !is_live && json!(state) == "working" { json!("stopped") } else { json!(state) };
    json!({ "name": name, "face": face.unwrap_or(own), "state": state, "usage": usage, "latest": latest })
}

/// A page beside the list of runs, and under the heading of the run `id`.
pub(crate) fn hall(
    visit: &Visit,
    template: &str,
    id: Option<RunId>,
    mut context: Value,
) -> Result<Response> {
    let environment = visit.shared.host.environment();
    let card = |it: &Listed| {
        let face = visit.shared.showcase(it.run.source.as_ref(), visit.language).map(|it| it.face);
        let face = face.unwrap_or_else(|| Face {
            id: it.run.package.clone(),
            name: it.run.package.clone(),
            ..Face::default()
        });
        json!({ "run": it, "standing": it.standing(), "has_mission": it.run.has_mission(), "face": face })
    };
    context["runs"] = environment.list_runs(false)?.iter().rev().map(card).collect();
    context["own"] = json!(id.map(|id| environment.listed(id)).transpose()?.as_ref().map(card));
    visit.page(template, context)
}
