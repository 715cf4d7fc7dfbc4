//! `flag-expenses LEDGER.csv` lists the claims that an auditor should ask about.
//!
//! It shows the `program` world: the ledger is read by the team's Python script, started as a child.

use std::collections::BTreeMap;
use std::error::Error;
use std::process::ExitCode;

use serde::Deserialize;

use crate::guildhall::expert::process::{self, Command, Input, Output};

wit_bindgen::generate!({ path: "../../../../wit", world: "program", generate_all });

/// A purchase above this needs a manager's approval.
const APPROVAL_LIMIT_CENTS: i64 = 50_000;

#[derive(Deserialize)]
struct Claim {
    line: u32,
    date: String,
    employee: String,
    vendor: String,
    card: String,
    /// In US cents.
    cents: i64,
}

fn main() -> ExitCode {
    let Some(ledger) = std::env::args().nth(1) else {
        eprintln!("usage: flag-expenses LEDGER.csv");
        return ExitCode::from(2);
    };
    match read_claims(ledger) {
        Ok(claims) => {
            let findings = findings(&claims);
            println!("{} claims checked, {} findings", claims.len(), findings.len());
            findings.iter().for_each(|finding| println!("- {finding}"));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("flag-expenses: {error}");
            ExitCode::FAILURE
        }
    }
}

fn read_claims(ledger: String) -> Result<Vec<Claim>, Box<dyn Error>> {
    let script =
        std::env::var("CODEBUDDY_PLUGIN_ROOT")? + "/skills/total-expenses/scripts/ledger.py";
    let child = process::spawn(&Command {
        argv: vec!["python3".into(), script, ledger],
        cwd: None,
        env: None,
        stdin: Input::Empty,
        stdout: Output::Piped,
        stderr: Some(Output::Inherit),
    })?;
    let stdout = child.stdout().ok_or("the child has no output")?;
    let mut json = Vec::new();
    while let Ok(bytes) = stdout.blocking_read(64 * 1024) {
        json.extend(bytes);
    }
    child.subscribe().block();
    if child.status() != Some(0) {
        return Err("the ledger could not be read".into());
    }
    Ok(serde_json::from_slice(&json)?)
}

/// Looks at what one employee paid one vendor on one day.
fn findings(claims: &[Claim]) -> Vec<String> {
    let mut days: BTreeMap<_, Vec<&Claim>> = BTreeMap::new();
    for claim in claims {
        days.entry((&claim.date, &claim.employee, claim.vendor.to_lowercase()))
            .or_default()
            .push(claim);
    }
    let finding = |claims: &Vec<&Claim>| {
        let [first, _, ..] = claims.as_slice() else { return None };
        let total: i64 = claims.iter().map(|claim| claim.cents).sum();
        let kind = if claims.iter().all(|claim| claim.cents == first.cents) {
            "possible duplicate"
        } else if total > APPROVAL_LIMIT_CENTS
            && claims.iter().all(|it| it.cents <= APPROVAL_LIMIT_CENTS)
        {
            "possibly split to stay under the approval limit"
        } else {
            return None;
        };
        let lines: Vec<_> = claims.iter().map(|claim| claim.line.to_string()).collect();
        let Claim { date, employee, vendor, card, .. } = first;
        let (lines, total) = (lines.join(" and "), total as f64 / 100.0);
        Some(format!(
            "lines {lines}, {kind}: {employee}, {vendor}, {date}, {total:.2} USD in all, card {card}"
        ))
    };
    days.values().filter_map(finding).collect()
}
