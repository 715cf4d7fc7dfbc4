//! The rules for personas, and for the structure of an expert or a team.

use serde_json::Value;

use super::{Check, line_of};
use crate::PackageError;
use crate::contents::{markdown_in, stem};
use crate::document::Document;

impl Check<'_> {
    pub(super) fn agents(&mut self, all: &[String]) -> Result<(), PackageError> {
        let mut ids = Vec::new();
        for path in markdown_in(all, &self.package.manifest.agents, "agents") {
            let (text, id) = (self.package.files.text(path)?, stem(path));
            let (document, line) =
                (Document::parse(&text), |key: &str| line_of(&text, |line| line.starts_with(key)));
            if document.field("name").as_ref() != Some(&id) {
                self.add(
                    path,
                    line("name:"),
                    "`name` is not the file's name",
                    format!("write `name: {id}` in its frontmatter"),
                );
            }
            if document.has("tools") {
                self.add(
                    path,
                    line("tools:"),
                    "it declares `tools`",
                    "remove the key: the host hands out tools",
                );
            }
            ids.push(id);
        }
        let lead = self.manifest["agentName"].as_str().unwrap_or_default().to_owned();
        if !ids.contains(&lead) {
            self.fault(
                "agentName",
                "`agentName` names no file in agents/",
                "give the name of the persona that answers the user",
            );
        }
        let members = self.manifest["teamInfo"]["memberAgents"].as_array().into_iter().flatten();
        let members: Vec<_> = members.filter_map(Value::as_str).map(String::from).collect();
        match (self.manifest["expertType"].as_str(), members.is_empty()) {
            (Some("agent"), true) => {}
            (Some("team"), false) => self.team(&lead, &members, &ids),
            (Some("agent"), false) => {
                _ = self.fault("expertType", "it has members, and is not a team", "write `team`")
            }
            (Some("team"), true) => {
                _ = self.fault(
                    "expertType",
                    "the team has no members",
                    "list them in `teamInfo.memberAgents`, or write `agent`",
                )
            }
            _ => {
                _ = self.fault(
                    "expertType",
                    "`expertType` is neither `agent` nor `team`",
                    "write the one that fits",
                )
            }
        }
        Ok(())
    }

    fn team(&mut self, lead: &str, members: &[String], ids: &[String]) {
        if self.manifest["teamInfo"]["leadAgent"] != lead {
            self.fault(
                "leadAgent",
                "`teamInfo.leadAgent` is not `agentName`",
                format!("write `{lead}`"),
            );
        }
        if lead == "team-lead" {
            self.fault(
                "agentName",
                "the lead is called `team-lead`",
                format!("call it `{}-lead`", self.package.name()),
            );
        }
        for member in members {
            if member == lead {
                self.fault(
                    "memberAgents",
                    "the lead is in `memberAgents`",
                    "remove it from the list",
                );
            } else if !ids.contains(member) {
                self.fault(
                    "memberAgents",
                    format!("the member `{member}` has no file"),
                    format!("add agents/{member}.md"),
                );
            }
        }
        let files = &self.package.files;
        if !files.json::<Value>("settings.json").is_ok_and(|settings| settings["agent"] == lead) {
            let line = line_of(&files.text("settings.json").unwrap_or_default(), |line| {
                line.contains("\"agent\"")
            });
            self.add(
                "settings.json",
                line,
                "its `agent` is missing, or is not the lead",
                format!(r#"write {{"agent": "{lead}"}}"#),
            );
        }
    }
}
