//! Writes reviews as SARIF 2.1.0.

use serde_json::{Value, json};

use crate::{Finding, Level, Reach, rule};

/// One log with one run. Each review comes with its package's folder, as the person gave it.
pub fn sarif(reviews: &[(String, &Reach)]) -> Value {
    let rules = rule::ALL.iter().map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": { "text": rule.title },
            "defaultConfiguration": { "level": level(rule.level) },
        })
    });
    let results = reviews.iter().flat_map(|(folder, reach)| {
        reach.findings.iter().map(move |finding| result(folder, reach, finding))
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "guildhall",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Value>(),
            } },
            "results": results.collect::<Value>(),
        }],
    })
}

fn result(folder: &str, reach: &Reach, finding: &Finding) -> Value {
    json!({
        "ruleId": finding.rule,
        "ruleIndex": rule::rank(finding.rule),
        "level": level(finding.level),
        "message": { "text": finding.message },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(folder, &finding.path) },
            "region": { "startLine": finding.line },
        } }],
        "partialFingerprints": { "guildhall/v1": finding.fingerprint },
        "properties": { "package": reach.package, "level": finding.level },
    })
}

fn level(level: Level) -> &'static str {
    match level {
        Level::High => "error",
        Level::Medium => "warning",
        Level::Low | Level::Note => "note",
    }
}

fn uri(folder: &str, path: &str) -> String {
    let names = folder.split('/').chain([path]).filter(|name| !["", "."].contains(name));
    let mut uri = String::from(if folder.starts_with('/') { "file:///" } else { "" });
    for byte in names.collect::<Vec<_>>().join("/").bytes() {
        match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            true => uri.push(byte.into()),
            false => uri += &format!("%{byte:02X}"),
        }
    }
    uri
}
