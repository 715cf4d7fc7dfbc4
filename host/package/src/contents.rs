//! A package's personas, skills, commands and rules, declared or not.

use crate::document::Document;
use crate::files::split;
use crate::manifest::Paths;
use crate::{GENERAL_PURPOSE, Hook, Package, PackageError, hooks};

pub struct Contents {
    pub personas: Vec<Persona>,
    /// The ids of the personas that a team's lead may start as members.
    pub roster: Vec<String>,
    pub skills: Vec<Skill>,
    /// Slash commands. Each is a skill whose folder is the package's.
    pub commands: Vec<Skill>,
    pub rules: Vec<Rule>,
    pub hooks: Vec<Hook>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Persona {
    /// The file's stem, by which manifests name it.
    pub id: String,
    /// The name in its frontmatter, by which prompts may name it too.
    pub name: String,
    pub description: String,
    pub max_turns: Option<u32>,
    pub path: String,
    pub body: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// The folder that its scripts are relative to. It is empty for the package's root.
    pub folder: String,
    pub body: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub path: String,
    /// Whether it holds always, or only where its description fits.
    pub always: bool,
    pub description: String,
    pub body: String,
}

impl Contents {
    pub(crate) fn load(
        package: &Package,
        may_read: &dyn Fn(&str) -> bool,
    ) -> Result<Self, PackageError> {
        let (manifest, all) = (&package.manifest, package.files.all()?);
        let read = |paths: Vec<&String>| {
            let read =
                |path: &String| Ok((path.clone(), Document::parse(&package.files.text(path)?)));
            paths
                .into_iter()
                .filter(|path| may_read(path))
                .map(read)
                .collect::<Result<Vec<_>, PackageError>>()
        };
        let documents = |declared, usual| read(markdown_in(&all, declared, usual));

        let personas =
            unique(documents(&manifest.agents, "agents")?.into_iter().map(persona), |it| &it.id);
        let skills = unique(
            read(skill_files(&all, &manifest.skills))?.into_iter().map(|it| skill(package, it)),
            |it| &it.name,
        );
        let commands =
            unique(documents(&manifest.commands, "commands")?.into_iter().map(command), |it| {
                &it.name
            });
        let enabled = |(_, document): &(_, Document)| {
            document.field("enabled").is_none_or(|it| it != "false")
        };
        let rules =
            documents(&manifest.rules, "rules")?.into_iter().filter(enabled).map(rule).collect();
        let mut contents = Self {
            personas,
            roster: Vec::new(),
            skills,
            commands,
            rules,
            hooks: hooks::load(package)?,
        };

        let missing = |name: &str| {
            PackageError::broken(
                &manifest.path,
                format!("it names `{name}`, and agents/{name}.md is missing"),
            )
        };
        let id_of = |name: &str| {
            contents.persona(name).map(|it| it.id.clone()).ok_or_else(|| missing(name))
        };
        let lead = match package.lead() {
            GENERAL_PURPOSE => GENERAL_PURPOSE.into(),
            name => id_of(name)?,
        };
        let mut roster = match &manifest.team_info {
            Some(team) if !team.member_agents.is_empty() => {
                team.member_agents.iter().map(|name| id_of(name)).collect::<Result<_, _>>()?
            }
            _ if package.is_team() => contents.personas.iter().map(|it| it.id.clone()).collect(),
            _ => Vec::new(),
        };
        roster.retain(|id| *id != lead);
        contents.roster = roster;
        Ok(contents)
    }

    /// A persona by its id or its name, in any letter case.
    pub fn persona(&self, name: &str) -> Option<&Persona> {
        let by = |key: fn(&Persona) -> &str| {
            self.personas.iter().find(|it| key(it).eq_ignore_ascii_case(name))
        };
        by(|it| &it.id).or_else(|| by(|it| &it.name))
    }

    /// A skill or a command, by its name or its folder's. `/name` and `package:name` work too.
    pub fn skill(&self, name: &str) -> Option<&Skill> {
        let name = name.trim().trim_start_matches('/');
        let find = |name: &str| {
            let mut all = self.skills.iter().chain(&self.commands);
            let by_name = all.clone().find(|it| it.name.eq_ignore_ascii_case(name));
            by_name.or_else(|| {
                all.find(|it| !name.is_empty() && split(&it.folder).1.eq_ignore_ascii_case(name))
            })
        };
        find(name).or_else(|| find(name.split_once(':')?.1))
    }
}

fn is_under(path: &str, place: &str) -> bool {
    place.is_empty()
        || path.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The Markdown at the declared paths, which need not exist, and then in the usual folder.
pub(crate) fn markdown_in<'a>(all: &'a [String], declared: &Paths, usual: &str) -> Vec<&'a String> {
    let is_definition = |path: &&String| {
        let name = split(path).1.to_ascii_lowercase();
        (name.ends_with(".md") || name.ends_with(".mdc")) && name != "readme.md"
    };
    let mut found: Vec<_> = all.iter().filter(is_definition).collect();
    let is_declared = |path: &str| declared.0.iter().any(|place| is_under(path, place));
    found.retain(|path| is_declared(path) || is_under(&path.to_ascii_lowercase(), usual));
    found.sort_by_key(|path| (!is_declared(path), path.matches('/').count()));
    found
}

/// Every `SKILL.md`, wherever it is: the declared ones first, and then the shallowest.
fn skill_files<'a>(all: &'a [String], declared: &Paths) -> Vec<&'a String> {
    let mut found: Vec<_> =
        all.iter().filter(|path| split(path).1.eq_ignore_ascii_case("skill.md")).collect();
    found.sort_by_key(|path| {
        (!declared.0.iter().any(|place| is_under(path, place)), path.matches('/').count())
    });
    found
}

/// Keeps the first of each name.
pub(crate) fn unique<T>(items: impl Iterator<Item = T>, name: fn(&T) -> &str) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|item| seen.insert(name(item).to_owned())).collect()
}

pub(crate) fn stem(path: &str) -> String {
    let name = split(path).1;
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).into()
}

fn persona((path, document): (String, Document)) -> Persona {
    Persona {
        id: stem(&path),
        name: document.field("name").unwrap_or_else(|| stem(&path)),
        description: document.field("description").unwrap_or_default(),
        max_turns: document.field("maxTurns").and_then(|it| it.parse().ok()).filter(|it| *it > 0),
        path,
        body: document.body,
    }
}

fn skill(package: &Package, (path, document): (String, Document)) -> Skill {
    let folder = split(&path).0;
    let folder_name = if folder.is_empty() { package.name() } else { split(folder).1 };
    Skill {
        name: document.field("name").unwrap_or_else(|| folder_name.into()),
        description: document.field("description").unwrap_or_default(),
        folder: folder.into(),
        body: document.body,
    }
}

fn command((path, document): (String, Document)) -> Skill {
    let description = document.field("description").unwrap_or_default();
    Skill { name: stem(&path), description, folder: String::new(), body: document.body }
}

fn rule((path, document): (String, Document)) -> Rule {
    let always = document.field("alwaysApply").is_none_or(|it| it != "false");
    Rule {
        path,
        always,
        description: document.field("description").unwrap_or_default(),
        body: document.body,
    }
}
