//! Reads a tool's arguments as models really write them.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Tool, ToolError};

/// Spellings that real personas use, beside the catalogue's.
const ALIASES: [(Tool, &str, &str); 15] = [
    (Tool::TaskGet, "task_id", "taskId"),
    (Tool::TaskUpdate, "task_id", "taskId"),
    (Tool::TaskOutput, "taskId", "task_id"),
    (Tool::TaskStop, "taskId", "task_id"),
    (Tool::SendMessage, "to", "recipient"),
    (Tool::SendMessage, "message", "content"),
    (Tool::Skill, "command", "skill"),
    (Tool::WebSearch, "searchTerm", "query"),
    (Tool::PresentFiles, "attachments", "files"),
    (Tool::PresentFiles, "filepaths", "files"),
    (Tool::PresentFiles, "paths", "files"),
    (Tool::PresentFiles, "file_path", "files"),
    (Tool::PresentFiles, "path", "files"),
    (Tool::PresentFiles, "target", "files"),
    (Tool::PresentFiles, "url", "files"),
];

/// Drops nulls, renames aliases, and quotes or unquotes values as the schema expects.
/// Hooks are shown the result, so they judge what the tool will read.
pub(super) fn normalise(tool: Tool, arguments: &Value) -> Result<Value, String> {
    let mut object = match arguments {
        Value::Object(object) => object.clone(),
        Value::String(text) => serde_json::from_str(text)
            .map_err(|error| format!("the arguments are not a JSON object: {error}"))?,
        _ => return Err("the arguments are not a JSON object".into()),
    };
    object.retain(|_, value| !value.is_null());
    for (_, alias, name) in ALIASES.into_iter().filter(|(owner, ..)| *owner == tool) {
        if let Some(value) = object.remove(alias) {
            object.entry(name).or_insert(value);
        }
    }
    for (name, value) in &mut object {
        let expected = super::spec(tool).parameters["properties"][name]["type"].as_str();
        match (expected, &*value) {
            (Some("array"), Value::String(text)) => {
                *value = text
                    .parse()
                    .ok()
                    .filter(Value::is_array)
                    .unwrap_or_else(|| [text.as_str()].into())
            }
            (Some("integer" | "boolean"), Value::String(text)) => {
                *value = text.parse().unwrap_or_else(|_| value.clone())
            }
            (Some("string"), Value::Number(number)) => *value = number.to_string().into(),
            _ => {}
        }
        for item in value.as_array_mut().into_iter().flatten().filter(|item| item.is_number()) {
            *item = item.to_string().into();
        }
    }
    Ok(object.into())
}

pub(super) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, ToolError> {
    T::deserialize(arguments)
        .map_err(|error| format!("the arguments do not fit the tool: {error}").into())
}

/// The argument that tells a person most about a call.
pub(super) fn subject(arguments: &Value) -> String {
    const TELLING: [&str; 17] = [
        "file_path",
        "url",
        "query",
        "command",
        "pattern",
        "skill",
        "team_name",
        "name",
        "subagent_type",
        "recipient",
        "assignee",
        "taskId",
        "task_id",
        "subject",
        "title",
        "description",
        "summary",
    ];
    let mut given = TELLING.iter().filter_map(|name| Some((*name, arguments[name].as_str()?)));
    let first =
        arguments["files"][0].as_str().or_else(|| Some(given.next()?.1)).unwrap_or_default();
    match given.find(|(name, _)| ["title", "description", "summary"].contains(name)) {
        Some((_, gloss)) if arguments["command"].is_null() => format!("{first}: {gloss}"),
        _ => first.into(),
    }
}
