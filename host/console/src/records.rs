//! What a run has left: its audit log, changes, rights, transcripts and artifacts.

use anyhow::{anyhow, bail};
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use guildhall_app::{AuditEvent, AuditFilter, MemberRights, Which};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::assets::{CONFINED, image_type};
use crate::missions::run_id;
use crate::page::{Visit, in_words};
use crate::table::hall;

const ROWS: usize = 300;
const LARGEST_SHOWN: usize = 2 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Filter {
    kind: String,
    text: String,
    /// How many of the latest rows are passed over.
    skip: usize,
}

pub(crate) async fn record(
    visit: Visit,
    Path((run, name)): Path<(String, String)>,
    Query(filter): Query<Filter>,
) -> Response {
    visit.respond(move |visit| {
        let (host, id) = (&visit.shared.host, run_id(&run)?);
        let context = match name.as_str() {
            "audit" => {
                let given = |text: &String| Some(text.clone()).filter(|it| !it.is_empty());
                let wanted = AuditFilter { member: None, kinds: Vec::from_iter(given(&filter.kind)), text: given(&filter.text) };
                let (all, _) = host.environment().audit(Which::Numbered(id), &wanted)?.remove(0);
                let rows = all.iter().rev().skip(filter.skip).take(ROWS).map(|it| json!({ "row": it, "words": in_words(&it.event) }));
                let next = Some(filter.skip.saturating_add(ROWS)).filter(|next| *next < all.len());
                json!({ "rows": rows.collect::<Value>(), "total": all.len(), "next": next, "filter": filter, "kinds": AuditEvent::KINDS })
            }
            "changes" => json!({ "changes": host.environment().changes(Some(id), true)?.0 }),
            "rights" => json!({ "grid": grid(&host.rights_in(id)?) }),
            "undo" => return Ok(visit.redirect(&format!("/runs/{id}/changes"))),
            other => bail!("there is no page {other}"),
        };
        hall(visit, &format!("{name}.html"), Some(id), context)
    }).await
}

/// A row for each group of members with the same rights, and what all rows have in common.
pub(crate) fn grid(members: &[MemberRights]) -> Value {
    let groups = MemberRights::groups(members);
    let rows: Vec<_> = groups.iter().map(|(_, rights)| rights.rows()).collect();
    let keys = rows
        .first()
        .into_iter()
        .flatten()
        .enumerate()
        .filter(|(at, _)| rows.iter().any(|row| !row[*at].1.is_empty()));
    let (apart, columns): (Vec<_>, Vec<_>) = keys.partition(|(at, (key, own))| {
        ["tools", "limits"].contains(key) && rows.iter().all(|row| row[*at].1 == *own)
    });
    let lines = groups.iter().zip(&rows).map(|((names, _), row)| {
        json!([names, columns.iter().map(|(at, _)| &row[*at].1).collect::<Vec<_>>()])
    });
    json!({
        "columns": columns.iter().map(|(_, (key, _))| key).collect::<Vec<_>>(),
        "rows": lines.collect::<Value>(),
        "common": apart.iter().map(|(_, row)| row).collect::<Vec<_>>(),
    })
}

pub(crate) async fn transcript(
    visit: Visit,
    Path((run, name)): Path<(String, String)>,
) -> Response {
    visit.respond(move |visit| {
        let id = run_id(&run)?;
        let member = visit.shared.host.environment().show(Some(id))?.members.into_iter().find(|it| it.name.is_like(&name));
        hall(visit, "transcript.html", Some(id), json!({ "member": member.ok_or_else(|| anyhow!("run {id} has no member {name}"))? }))
    }).await
}

pub(crate) async fn artifact(visit: Visit, Path((run, name)): Path<(String, String)>) -> Response {
    visit.respond(move |visit| {
        let id = run_id(&run)?;
        let (artifact, bytes) = visit.shared.host.environment().artifact(id, &name)?;
        let text = bytes.as_deref().filter(|it| it.len() <= LARGEST_SHOWN && !it.contains(&0)).and_then(|it| str::from_utf8(it).ok());
        let (is_image, is_markdown) = (image_type(&artifact.place).is_some(), artifact.place.to_lowercase().ends_with(".md"));
        let text = text.map(|it| it.trim_start_matches('\u{feff}'));
        let context = json!({ "artifact": artifact, "is_file": bytes.is_some(), "text": text, "is_image": is_image, "is_markdown": is_markdown });
        hall(visit, "artifact.html", Some(id), context)
    }).await
}

/// A browser saves it, or draws it as an image, and never opens it as a page.
pub(crate) async fn download(visit: Visit, Path((run, name)): Path<(String, String)>) -> Response {
    visit
        .respond(move |visit| {
            let (artifact, bytes) =
                visit.shared.host.environment().artifact(run_id(&run)?, &name)?;
            let name = utf8_percent_encode(
                artifact.place.rsplit('/').next().unwrap_or_default(),
                NON_ALPHANUMERIC,
            );
            let kind = image_type(&artifact.place).unwrap_or("application/octet-stream");
            let headers = [
                (CONTENT_TYPE, kind.into()),
                (CONTENT_SECURITY_POLICY, CONFINED.into()),
                (CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
            ];
            Ok((headers, bytes.ok_or_else(|| anyhow!("{} is no file", artifact.place))?)
                .into_response())
        })
        .await
}
