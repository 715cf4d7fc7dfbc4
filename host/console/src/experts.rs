//! The market, and reviewing, installing and updating a package.

use anyhow::{Result, anyhow, ensure};
use axum::Form;
use axum::extract::Query;
use axum::response::Response;
use guildhall_app::{Candidate, Face, Found, Host, Showcase};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::page::Visit;
use crate::records::grid;

const CARDS: usize = 36;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Search {
    q: String,
    installed: bool,
    skip: usize,
}

/// What to review: an installed package, a fresh copy of one, or a source to install from.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Subject {
    package: String,
    update: String,
    source: String,
}

pub(crate) async fn market(visit: Visit, Query(search): Query<Search>) -> Response {
    visit.respond(move |visit| {
        let mut found = visit.shared.host.environment().search(&search.q)?;
        found.retain(|it| it.installed || !search.installed);
        if search.q.trim().is_empty() {
            found.sort_by_key(|it| (!it.installed, !it.is_expert));
        }
        let card = |Found { id, description, installed, folder, .. }: &Found| {
            let face = Face { id: id.name.clone(), name: id.name.clone(), ..Face::default() };
            let showcase = folder.as_ref().and_then(|folder| visit.shared.showcase(folder, visit.language));
            let showcase = showcase.unwrap_or(Showcase { face, description: description.clone(), ..Showcase::default() });
            json!({ "id": id.to_string(), "market": id.market, "installed": installed, "showcase": showcase })
        };
        let cards: Value = found.iter().skip(search.skip).take(CARDS).map(card).collect();
        let next = Some(search.skip.saturating_add(CARDS)).filter(|next| *next < found.len());
        visit.page("market.html", json!({ "cards": cards, "total": found.len(), "next": next, "search": search }))
    }).await
}

pub(crate) async fn review(visit: Visit, Query(subject): Query<Subject>) -> Response {
    visit.respond(move |visit| {
        let (host, environment) = (&visit.shared.host, visit.shared.host.environment());
        let (id, review, is_current) = if subject.package.is_empty() {
            let Candidate { id, review, is_current, .. } = fetch(host, &subject)?;
            (id, review, is_current)
        } else {
            let (id, policy) = (environment.installed_as(&subject.package)?, visit.shared.options.target.policy.as_deref());
            let review = host.review(&[id.to_string().into()], policy, None)?.pop().ok_or_else(|| anyhow!("{id} is gone"))??;
            (id, review, false)
        };
        let folder = environment.search(&id.name)?.into_iter().find(|it| it.id == id).and_then(|it| it.folder);
        let showcase = visit.shared.showcase(&folder.unwrap_or(review.source.as_str().into()), visit.language);
        let context = json!({
            "id": id.to_string(), "subject": subject, "is_current": is_current, "showcase": showcase,
            "summary": review.reach.summary(), "grid": grid(&review.members), "review": review,
        });
        visit.page("review.html", context)
    }).await
}

/// It installs only what was reviewed, and grants only hosts that the review found.
pub(crate) async fn install(
    visit: Visit,
    Query(subject): Query<Subject>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Response {
    visit
        .respond(move |visit| {
            let (environment, candidate) =
                (visit.shared.host.environment(), fetch(&visit.shared.host, &subject)?);
            let has = |name: &str, value: &str| {
                fields.iter().any(|field| (&*field.0, &*field.1) == (name, value))
            };
            ensure!(
                has("digest", &candidate.review.digest),
                "{} has changed since you reviewed it. Review it again",
                candidate.id
            );
            let hosts: Vec<_> = candidate
                .review
                .reach
                .hosts
                .iter()
                .filter(|host| has("host", host))
                .cloned()
                .collect();
            let id = environment.installing().accept(candidate)?;
            if !hosts.is_empty() {
                environment.grant(&id, &hosts, &[])?;
            }
            let id = percent_encoding::utf8_percent_encode(
                &id.to_string(),
                percent_encoding::NON_ALPHANUMERIC,
            )
            .to_string();
            Ok(visit.redirect(&format!("/review?package={id}")))
        })
        .await
}

fn fetch(host: &Host, Subject { update, source, .. }: &Subject) -> Result<Candidate> {
    let environment = host.environment();
    Ok(match update.is_empty() {
        true => host.fetch(
            environment.origin(&guildhall_app::typed_path(source).to_string_lossy())?,
            None,
            None,
        )?,
        false => host.fetch_update(&environment.installed_as(update)?)?,
    })
}
