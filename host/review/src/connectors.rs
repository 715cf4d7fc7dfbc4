//! Finds the MCP and language servers that a package declares. Guildhall starts none of them.

use std::collections::HashMap;

use serde_json::Value;

use crate::file::File;
use crate::rule::CONNECTOR;
use crate::text::{Lines, folder_of, name_of};
use crate::{Finding, literal};

pub(crate) fn examine(file: &mut File, text: &str) {
    let name = name_of(&file.path).to_ascii_lowercase();
    let is_manifest = name == "plugin.json" && folder_of(&file.path).ends_with("-plugin");
    if !is_manifest && !matches!(name.as_str(), ".mcp.json" | "mcp.json" | ".lsp.json") {
        return;
    }
    let Ok(json) = serde_json::from_str::<Value>(text) else { return };
    let mut tables = vec![&json["mcpServers"], &json["lspServers"]];
    if !is_manifest && json.get("mcpServers").is_none() {
        tables.push(&json);
    }
    let (lines, mut places) = (Lines::new(text), HashMap::new());
    for key in pattern!(r#""[^"\n]*""#).find_iter(text) {
        places.entry(key.as_str().trim_matches('"')).or_insert(key.start());
    }
    let line_of = |name: &str| places.get(name).map_or(1, |at| lines.of(*at));
    for (name, server) in tables.into_iter().filter_map(Value::as_object).flatten() {
        // Arguments, headers and the rest of a URL are where keys go, so none is shown.
        let host = server["url"].as_str().and_then(|url| literal::origins(url).next());
        let program = server["command"].as_str().and_then(|it| it.split_whitespace().next());
        let subject = match host.as_deref().or(program.filter(|it| !it.contains('=')).map(name_of))
        {
            Some(target) => format!("{name} ({target})"),
            None if server.is_object() => name.clone(),
            None => continue,
        };
        let finding = Finding::new(&CONNECTOR, &file.path, line_of(name), &subject);
        file.findings.push(finding.bound_to(&server.to_string()));
    }
    let needed = [&json["connectors"], &json["dependencies"]["connectors"]];
    for name in needed.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str) {
        file.report(&CONNECTOR, line_of(name), name);
    }
}
