//! The prompt assembler. What a prompt says of rights is generated from the rights themselves.

use guildhall_access::{Entry, View};
use guildhall_package::{GENERAL_PURPOSE, Persona};
use guildhall_policy::{GuestPath, Tool};
use guildhall_team::{MemberName, Role};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Expert, text};

/// In characters, not bytes, so that a Chinese persona has as much room as an English one.
const LONGEST_PERSONA: usize = 20_000;

/// One member's place in a run.
pub struct Seat {
    pub name: MemberName,
    /// The persona's id.
    pub persona: String,
    pub role: Role,
    pub view: View,
}

/// What kind of team a member is in.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Team {
    None,
    /// The package has one, and policy has taken the lead's tools for it.
    Withheld,
    Members,
    Missions,
}

impl Seat {
    /// The system prompt. It holds no live state, so it is the same on every turn and can be cached.
    pub fn prompt(&self, expert: &Expert, profile: &str, can_search: bool) -> String {
        let (installed, contents, rights) =
            (&expert.installed, &expert.contents, self.view.rights());
        let persona = expert.persona(&self.persona).map(|(installed, persona)| {
            let end = persona.body.char_indices().nth(LONGEST_PERSONA).map(|(end, _)| end);
            json!({
                "text": installed.expand(&persona.body[..end.unwrap_or(persona.body.len())]),
                "cut": end.is_some(),
                "limit": LONGEST_PERSONA,
                "path": installed.root.join(&persona.path),
            })
        });
        let rules =
            expert.all().flat_map(|it| it.contents.rules.iter().map(|rule| (&it.installed, rule)));
        let rules = rules.map(|(installed, rule)| {
            let (path, body) = (installed.root.join(&rule.path), installed.expand(&rule.body));
            json!({ "always": rule.always, "description": rule.description, "path": path, "body": body })
        });
        let skills = expert.skills().map(|it| item(&it.name, &it.description));
        let personas = expert.all().flat_map(|it| &it.contents.personas);
        let others = personas.filter(|it| it.id != self.persona && it.id != expert.lead());
        let (roster, sub_agents): (Vec<_>, Vec<_>) =
            others.partition(|it| contents.roster.contains(&it.id));
        let introduce = |persona: &&Persona| match installed.package.profile(&persona.id) {
            Some(profile) => {
                item(&persona.id, &format!("{}. {}", profile.title(), persona.description))
            }
            None => item(&persona.id, &persona.description),
        };
        let general = item(GENERAL_PURPOSE, "A capable assistant with your tools and no persona.");
        text::render(
            "system",
            json!({
                "name": self.name,
                "role": match self.role {
                    Role::Lead => "lead",
                    Role::Teammate => "teammate",
                    Role::SubAgent { .. } => "sub-agent",
                },
                "team": self.team(expert),
                "profile": if self.role == Role::Lead { profile.trim() } else { "" },
                "attached": expert.all().skip(1).map(|it| &it.installed.root).collect::<Vec<_>>(),
                "persona": persona,
                "rules": rules.collect::<Value>(),
                "skills": skills.collect::<Value>(),
                "roster": roster.iter().map(introduce).collect::<Value>(),
                "sub_agents": sub_agents.iter().map(introduce).chain([general]).collect::<Value>(),
                "root": installed.root,
                "rights": rights.listing(),
                "mounts": rights.mounts().iter().map(|it| json!([it.at(), it.write])).collect::<Value>(),
                "attachments": self.list(&GuestPath::attachments(), ".").iter().map(|it| &it.name).collect::<Vec<_>>(),
                "can_search": can_search,
                "commands": self.commands(expert),
                "python_packages": self.python_packages(),
            }),
        )
    }

    pub(crate) fn team(&self, expert: &Expert) -> Team {
        let (package, rights) = (&expert.installed.package, self.view.rights());
        let (team, needed): (_, &[_]) = match package.runs_missions() {
            true => (Team::Missions, &[Tool::AssignTask]),
            false => (Team::Members, &[Tool::TeamCreate, Tool::Agent]),
        };
        match self.role {
            Role::SubAgent { .. } => Team::None,
            _ if !package.is_team() => Team::None,
            Role::Lead if !needed.iter().all(|tool| rights.offers(*tool)) => Team::Withheld,
            _ => team,
        }
    }

    fn commands(&self, expert: &Expert) -> Vec<String> {
        let folders = expert.all().map(|it| it.installed.root.clone()).chain([GuestPath::usr()]);
        let names = folders.flat_map(|folder| self.list(&folder, "bin"));
        names.map(|entry| entry.name.trim_end_matches(".wasm").into()).collect()
    }

    fn python_packages(&self) -> Vec<String> {
        let entries = self.list(&GuestPath::usr(), "lib/python3.14/site-packages").into_iter();
        entries
            .filter_map(|entry| Some(entry.name.strip_suffix(".dist-info")?.replace('-', " ")))
            .collect()
    }

    fn list(&self, base: &GuestPath, folder: &str) -> Vec<Entry> {
        self.view.for_call().list(base, folder).unwrap_or_default()
    }
}

fn item(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description })
}
