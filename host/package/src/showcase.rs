//! How a package presents itself and its members to a person.

use serde::Serialize;
use serde_json::Value;

use crate::{Package, files};

#[derive(Default, Serialize)]
pub struct Showcase {
    #[serde(flatten)]
    pub face: Face,
    pub description: String,
    pub tags: Vec<String>,
    pub prompts: Vec<String>,
    /// The lead and the roster.
    pub members: Vec<Face>,
}

#[derive(Clone, Default, Serialize)]
pub struct Face {
    pub id: String,
    pub name: String,
    pub profession: String,
    /// A file of the package. One that is a URL is never fetched.
    pub avatar: Option<String>,
}

impl Package {
    /// In `language`, as far as the package has that.
    pub fn showcase(&self, language: &str) -> Showcase {
        let manifest: Value = self.files.json(&self.manifest.path).unwrap_or_default();
        let text = |value: &Value| {
            let mut all = [value, &value[language], &value["en"], &value["zh"]].into_iter();
            all.find_map(|it| it.as_str().filter(|it| !it.trim().is_empty())).map(String::from)
        };
        let face = |id: &str, of: &Value, name: &Value| Face {
            id: id.into(),
            name: text(&of["displayName"]).or_else(|| text(name)).unwrap_or(id.into()),
            profession: text(&of["profession"]).unwrap_or_default(),
            avatar: of["avatar"]
                .as_str()
                .and_then(|path| self.files.find(&files::declared(path).ok()?)),
        };
        let list = |key: &str| manifest[key].as_array().into_iter().flatten();
        let member = |id: &str| match list("members").find(|it| it["id"] == id) {
            Some(profile) => face(id, profile, &profile["name"]),
            None => face(id, if self.is_team() { &Value::Null } else { &manifest }, &Value::Null),
        };
        let roster = self
            .manifest
            .team_info
            .iter()
            .flat_map(|team| &team.member_agents)
            .filter(|id| *id != self.lead());
        Showcase {
            face: face(self.name(), &manifest, &Value::Null),
            description: text(&manifest["displayDescription"])
                .or_else(|| text(&manifest["description"]))
                .unwrap_or_default(),
            tags: list("tags").chain(list("keywords")).filter_map(text).collect(),
            prompts: self.quick_prompts(language).into_iter().map(String::from).collect(),
            members: [self.lead()]
                .into_iter()
                .chain(roster.map(String::as_str))
                .map(member)
                .collect(),
        }
    }
}
