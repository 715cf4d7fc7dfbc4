//! `hooks/hooks.json`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::manifest::Paths;
use crate::{Package, PackageError, files};

const USUAL: &str = "hooks/hooks.json";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Whose rules a package's hooks were written for. The manifest's folder tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    CodeBuddy,
    Claude,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Hook {
    /// The file that declares it.
    pub path: String,
    pub event: String,
    /// A regular expression over the event's subject, such as a tool's name. An empty one, or `*`, matches all.
    pub matcher: String,
    /// A further condition on a tool call, such as `Bash(git commit:*)`.
    pub condition: Option<String>,
    pub handler: Handler,
    pub timeout: Duration,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Handler {
    /// A line for the sandbox's shell.
    Command { command: String },
    /// A component of the `hook` world, by its path in the package.
    Component { path: String },
    /// A question for the model, which answers `{ok, reason}`.
    Prompt { prompt: String },
    /// A kind that Guildhall does not run.
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    #[serde(default)]
    hooks: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(flatten)]
    handler: Handler,
    #[serde(rename = "if")]
    condition: Option<String>,
    /// In seconds.
    timeout: Option<f64>,
}

pub(crate) fn load(package: &Package) -> Result<Vec<Hook>, PackageError> {
    let manifest = &package.manifest;
    let (mut hooks, mut paths) = match &manifest.hooks {
        inline @ Value::Object(_) => (parse(&manifest.path, inline)?, Vec::new()),
        paths => {
            let paths = Paths::try_from(paths.clone());
            (Vec::new(), paths.map_err(|problem| PackageError::broken(&manifest.path, problem))?.0)
        }
    };
    paths.push(USUAL.into());
    let find = |path: &String| {
        package.files.find(path).or_else(|| package.files.find(&format!("{path}/hooks.json")))
    };
    let mut found: Vec<_> = paths.iter().filter_map(find).collect();
    found.sort();
    found.dedup();
    for path in found {
        hooks.extend(parse(&path, &package.files.json(&path)?)?);
    }
    Ok(hooks)
}

fn parse(path: &str, file: &Value) -> Result<Vec<Hook>, PackageError> {
    // The events are under `hooks`, or else beside the description.
    let mut events = file.get("hooks").unwrap_or(file).clone();
    match &mut events {
        Value::Object(events) => events.retain(|_, value| !value.is_string()),
        Value::Array(list) if list.is_empty() => return Ok(Vec::new()),
        _ => {}
    }
    let events: BTreeMap<String, Vec<Group>> =
        serde_json::from_value(events).map_err(|error| PackageError::broken(path, error))?;
    let mut hooks = Vec::new();
    for (event, groups) in events {
        for Group { matcher, hooks: entries } in groups {
            for Entry { mut handler, condition, timeout } in entries {
                if let Handler::Component { path: component } = &mut handler {
                    let relative =
                        component.rsplit_once("PLUGIN_ROOT}/").map_or(&**component, |it| it.1);
                    *component = files::declared(relative)
                        .map_err(|problem| PackageError::broken(path, problem))?;
                }
                let timeout = timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                hooks.push(Hook {
                    path: path.into(),
                    event: event.clone(),
                    matcher: matcher.clone().unwrap_or_default(),
                    condition,
                    handler,
                    timeout: timeout.filter(|it| !it.is_zero()).unwrap_or(DEFAULT_TIMEOUT),
                });
            }
        }
    }
    Ok(hooks)
}
