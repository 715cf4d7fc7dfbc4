//! `plugin.json`. Only `name` is needed, and unknown keys are ignored.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::files::{self, Files};
use crate::{Dialect, PackageError};

pub(crate) const FOLDERS: [(&str, Dialect); 3] = [
    (".codebuddy-plugin", Dialect::CodeBuddy),
    (".workbuddy-plugin", Dialect::CodeBuddy),
    (".claude-plugin", Dialect::Claude),
];

pub(crate) const PARTS: [&str; 3] = ["agents", "commands", "skills"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Manifest {
    /// Where it was found, for errors.
    #[serde(skip)]
    pub(crate) path: String,
    pub(crate) name: String,
    pub(crate) description: Text,
    pub(crate) version: Text,
    pub(crate) display_name: Text,
    pub(crate) profession: Text,
    pub(crate) display_description: Text,
    pub(crate) tags: Value,
    pub(crate) keywords: Value,
    expert_type: Option<String>,
    agent_name: Option<String>,
    pub(crate) team_info: Option<TeamInfo>,
    pub(crate) members: Vec<Profile>,
    pub(crate) quick_prompts: Value,
    pub(crate) default_init_prompt: Value,
    pub(crate) agents: Paths,
    pub(crate) commands: Paths,
    pub(crate) rules: Paths,
    pub(crate) skills: Paths,
    /// Paths, or the hooks themselves.
    pub(crate) hooks: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct TeamInfo {
    lead_agent: Option<String>,
    pub(crate) member_agents: Vec<String>,
    pub(crate) protocol: Option<String>,
}

/// How a team presents one of its members.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Profile {
    pub(crate) id: String,
    name: Text,
    display_name: Text,
    profession: Text,
}

impl Profile {
    /// The member's name and profession, as far as they are given.
    pub fn title(&self) -> String {
        let name = if self.name.0.is_empty() { &self.display_name } else { &self.name };
        let parts = [name.0.as_str(), self.profession.0.as_str()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }
}

/// A display field: a string, or one for each language. Prompts use either, so both are kept.
#[derive(Default)]
pub(crate) struct Text(pub(crate) String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from(&Value::deserialize(deserializer)?))
    }
}

impl From<&Value> for Text {
    fn from(value: &Value) -> Self {
        Self(match value {
            Value::Null => String::new(),
            Value::String(text) => text.trim().into(),
            Value::Object(languages) => {
                let mut texts: Vec<_> = languages.values().filter_map(Value::as_str).collect();
                texts.dedup();
                texts.join(" / ")
            }
            other => other.to_string(),
        })
    }
}

/// One path or a list of them, each inside the package.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Paths(pub(crate) Vec<String>);

impl TryFrom<Value> for Paths {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let path = |value: &Value| {
            files::declared(value.as_str().ok_or("expected a path or a list of paths")?)
        };
        match &value {
            Value::Null => Ok(Self::default()),
            Value::Array(paths) => paths.iter().map(path).collect::<Result<_, _>>().map(Self),
            single => Ok(Self(vec![path(single)?])),
        }
    }
}

impl Manifest {
    pub(crate) fn find(files: &Files, folder_name: &str) -> Result<(Self, Dialect), PackageError> {
        let find =
            |(folder, dialect)| Some((files.find(&format!("{folder}/plugin.json"))?, dialect));
        let (manifest, dialect) = match FOLDERS.into_iter().find_map(find) {
            Some((path, dialect)) => {
                let manifest = files.json(&path)?;
                (Self { path, ..manifest }, dialect)
            }
            None => {
                let dialect = match files.find("SKILL.md") {
                    Some(_) => Dialect::CodeBuddy,
                    // Only for a Claude plugin is the manifest optional.
                    None if PARTS.iter().any(|part| files.0.is_dir(part)) => Dialect::Claude,
                    None => return Err(PackageError::NotAPackage),
                };
                (Self { path: ".".into(), name: folder_name.into(), ..Self::default() }, dialect)
            }
        };
        // The name becomes a folder in every guest's view, and a part of PATH.
        let name = manifest.name.as_str();
        if name.is_empty() {
            return Err(PackageError::broken(&manifest.path, "it has no `name`"));
        }
        if [".", ".."].contains(&name)
            || name.len() > 255
            || name.contains(|c: char| c.is_control() || "/\\:".contains(c))
        {
            return Err(PackageError::broken(
                &manifest.path,
                format!("the name {name:?} cannot be a folder's"),
            ));
        }
        Ok((manifest, dialect))
    }

    pub(crate) fn lead(&self) -> Option<&str> {
        let team_lead = || self.team_info.as_ref()?.lead_agent.as_deref();
        self.agent_name.as_deref().or_else(team_lead)
    }

    pub(crate) fn is_team(&self) -> bool {
        self.team_info.is_some()
            || self.expert_type.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("team"))
    }
}
