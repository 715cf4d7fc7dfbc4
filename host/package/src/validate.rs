//! The rules for publishing an expert. They are for authors, and never stop an install.

mod agents;

use serde::Serialize;
use serde_json::Value;

use crate::{Package, PackageError};

const BILINGUAL: [&str; 4] =
    ["displayName", "profession", "displayDescription", "defaultInitPrompt"];
/// In characters.
const CHINESE_DESCRIPTION: std::ops::RangeInclusive<usize> = 40..=50;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Fault {
    pub path: String,
    pub line: usize,
    /// A warning does not stop `pack` or `register`.
    pub is_warning: bool,
    pub problem: String,
    pub fix: String,
}

struct Check<'a> {
    package: &'a Package,
    text: String,
    manifest: Value,
    faults: Vec<Fault>,
}

impl Package {
    pub fn is_publishable_name(name: &str) -> bool {
        name.split('-').all(|word| {
            !word.is_empty()
                && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
        })
    }

    /// Every fault, in the order of its file and line.
    pub fn validate(&self) -> Result<Vec<Fault>, PackageError> {
        let Some(path) = self.files.find(&self.manifest.path) else {
            let (problem, fix) =
                ("there is no manifest".into(), "write one, as `guildhall init` does".into());
            return Ok(vec![Fault {
                path: ".codebuddy-plugin/plugin.json".into(),
                line: 1,
                is_warning: false,
                problem,
                fix,
            }]);
        };
        let mut check = Check {
            package: self,
            text: self.files.text(&path)?,
            manifest: self.files.json(&path)?,
            faults: Vec::new(),
        };
        let all = self.files.all()?;
        check.identity();
        check.display();
        check.paths(&all);
        check.agents(&all)?;
        check.faults.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        Ok(check.faults)
    }
}

impl Check<'_> {
    fn identity(&mut self) {
        if !Package::is_publishable_name(self.package.name()) {
            self.fault(
                "name",
                "`name` has more than lower-case letters, digits and inner hyphens",
                "write it like `stock-researcher`",
            );
        }
        for key in ["version", "description"] {
            if !has_text(&self.manifest[key]) {
                self.fault(key, format!("`{key}` is missing"), "add it, as text");
            }
        }
        let category = self.manifest["categoryId"].as_str().and_then(|id| id.split_once('-'));
        let is_name = |name: &str| !name.is_empty() && name.chars().all(char::is_alphanumeric);
        if !category.is_some_and(|(number, name)| {
            number.len() == 2 && number.bytes().all(|it| it.is_ascii_digit()) && is_name(name)
        }) {
            self.fault(
                "categoryId",
                "`categoryId` is missing or malformed",
                "write it like `02-Engineering`",
            );
        }
    }

    fn display(&mut self) {
        for key in BILINGUAL {
            if !is_bilingual(&self.manifest[key]) {
                self.fault(
                    key,
                    format!("`{key}` lacks `en` or `zh`"),
                    r#"write it as {"en": "…", "zh": "…"}"#,
                );
            }
        }
        let length =
            self.manifest["displayDescription"]["zh"].as_str().map(|text| text.chars().count());
        if let Some(length) = length.filter(|length| !CHINESE_DESCRIPTION.contains(length)) {
            let problem = format!("the Chinese `displayDescription` has {length} characters");
            self.fault("displayDescription", problem, "give it 40 to 50").is_warning =
                length < *CHINESE_DESCRIPTION.start();
        }
        for key in ["tags", "quickPrompts"] {
            let count = self.manifest[key].as_array().map_or(0, Vec::len);
            if count != 3 {
                self.fault(key, format!("`{key}` has {count} entries"), "give it exactly 3");
            }
        }
    }

    fn paths(&mut self, all: &[String]) {
        let manifest = self.manifest.clone();
        if !has_text(&manifest["avatar"]) {
            self.fault("avatar", "`avatar` is missing", "give the path of an image in the package");
        }
        let avatars =
            manifest["members"].as_array().into_iter().flatten().map(|member| &member["avatar"]);
        let declared = ["avatar", "agents", "skills", "commands", "rules", "hooks"]
            .map(|key| &manifest[key])
            .into_iter()
            .chain(avatars);
        for path in declared
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .filter_map(Value::as_str)
        {
            if !self.package.files.0.exists(path) {
                self.fault(path, format!("`{path}` does not exist"), "add it, or correct the path");
            }
        }
        let in_skills = all.iter().filter_map(|path| {
            Some(format!("skills/{}", path.strip_prefix("skills/")?.split_once('/')?.0))
        });
        let own = self
            .package
            .manifest
            .skills
            .0
            .iter()
            .filter(|path| self.package.files.0.is_dir(path))
            .cloned();
        for folder in in_skills.chain(own).collect::<std::collections::BTreeSet<_>>() {
            if !all
                .iter()
                .any(|path| path.starts_with(&format!("{folder}/")) && path.ends_with("/SKILL.md"))
            {
                self.add(
                    &format!("{folder}/SKILL.md"),
                    1,
                    "the skill has no SKILL.md",
                    "add it, or remove the folder",
                );
            }
        }
        for path in
            all.iter().filter(|path| [".env", ".env.local"].contains(&crate::files::split(path).1))
        {
            self.add(
                path,
                1,
                "its credentials would be published",
                "remove it, and ship a .env.example",
            );
        }
    }

    /// In the manifest, at the line that has the key or value `near`.
    fn fault(
        &mut self,
        near: &str,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) -> &mut Fault {
        let line = line_of(&self.text, |line| line.contains(&format!("\"{near}\"")));
        self.add(&self.package.manifest.path, line, problem, fix)
    }

    fn add(
        &mut self,
        path: &str,
        line: usize,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) -> &mut Fault {
        self.faults.push_mut(Fault {
            path: path.into(),
            line,
            is_warning: false,
            problem: problem.into(),
            fix: fix.into(),
        })
    }
}

/// The least indented line that fits, since a member's keys repeat the package's; else the first.
fn line_of(text: &str, fits: impl Fn(&str) -> bool) -> usize {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| fits(line));
    lines
        .min_by_key(|(_, line)| line.len() - line.trim_start().len())
        .map_or(1, |(number, _)| number)
}

fn has_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

fn is_bilingual(value: &Value) -> bool {
    has_text(&value["en"]) && has_text(&value["zh"])
}
