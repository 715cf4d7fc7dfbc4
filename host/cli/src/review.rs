//! `review`.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use guildhall_app::{Finding, Host, Origin, Review, sarif};
use serde::Deserialize;

use crate::arguments::packages::{self, Format};
use crate::changes::count;
use crate::out::Out;
use crate::packages::warn;
use crate::{inert, policy, tell};

#[derive(Deserialize)]
struct Accepted {
    package: String,
    findings: Vec<Fingerprint>,
}

#[derive(Deserialize)]
struct Fingerprint {
    fingerprint: String,
}

pub(crate) fn review(host: &Host, arguments: packages::Review) -> Result<u8> {
    let packages::Review { packages, format, json, all, policy, against, fail_on, baseline } =
        arguments;
    let format = if json { Format::Json } else { format };
    if all && !matches!(format, Format::Text) {
        bail!("--all is for the text format. JSON and SARIF always have every finding");
    }
    let accepted = baseline.as_deref().map(read_baseline).transpose()?.unwrap_or_default();
    let (mut reviews, mut succeeded) = (Vec::new(), true);
    for review in host.review(&packages, policy.as_deref(), against.as_deref())? {
        succeeded &= review
            .map(|review| reviews.push(review))
            .map_err(|error| tell(&inert::line(&format!("error: {error}"))))
            .is_ok();
    }
    packages.into_iter().filter_map(|it| Origin::Path(it).passed_over()).for_each(warn);
    let findings = reviews
        .iter()
        .flat_map(|review| review.reach.findings.iter().map(|it| (&review.reach.package, it)));
    let fails = |(package, it): &(&String, &Finding)| {
        fail_on.is_some_and(|level| it.level >= level)
            && !accepted.contains(&((*package).clone(), it.fingerprint.clone()))
    };
    let failing = findings.filter(fails).count();
    if let Some(level) = fail_on.filter(|_| failing > 0) {
        tell(&format!("Not accepted, at {level} or above: {}.", count(failing, "finding")));
    }
    let (mut out, succeeded) = (Out::new(), succeeded && failing == 0);
    match format {
        Format::Json => out.json(&reviews, succeeded),
        Format::Sarif => out.json(
            &sarif(&reviews.iter().map(|it| (it.source.clone(), &it.reach)).collect::<Vec<_>>()),
            succeeded,
        ),
        Format::Text => {
            for review in &reviews {
                print(&mut out, review)?;
                for Finding { level, path, line, message, .. } in
                    review.reach.findings.iter().filter(|_| all)
                {
                    out.line(format!("{level}: {path}:{line}: {message}"))?;
                }
                out.line("The smallest policy under which it works:")?;
                review
                    .policy
                    .lines()
                    .try_for_each(|line| out.line(format!("  {line}").trim_end()))?;
                out.line("")?;
            }
            out.end(succeeded)
        }
    }
}

/// What a person needs in order to decide.
pub(crate) fn print(
    out: &mut Out,
    Review { source, version, digest, reach, changes, members, exposure, .. }: &Review,
) -> Result<()> {
    out.line(format!("{} {version} from {source}", reach.package))?;
    out.line(digest)?;
    let mut section = |title: &str, lines: &[String]| {
        ["", title]
            .into_iter()
            .map(String::from)
            .chain(lines.iter().map(|line| format!("  {line}")))
            .try_for_each(|line| out.line(line))
    };
    match changes.as_deref() {
        None => {}
        Some([]) => section("No file's contents have changed.", &[])?,
        Some(changes) => section("Changed in its reach:", changes)?,
    }
    section("Reaches for:", &reach.summary())?;
    section(&format!("Here: {}", reach.fitness), &reach.reasons)?;
    section("Gets:", std::slice::from_ref(exposure))?;
    policy::rights(out, members)?;
    Ok(out.line("")?)
}

fn read_baseline(path: &Path) -> Result<HashSet<(String, String)>> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    let reviews: Vec<Accepted> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| {
            anyhow!("{} is not what `review --format json` prints: {error}", path.display())
        })?;
    Ok(reviews
        .iter()
        .flat_map(|review| {
            review.findings.iter().map(|it| (review.package.clone(), it.fingerprint.clone()))
        })
        .collect())
}
