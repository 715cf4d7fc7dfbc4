//! `init`: a new package to start from.

use std::fs;
use std::path::Path;

use guildhall_package::Package;
use serde_json::{Value, json};

use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Node,
    Rust,
}

/// Writes a package that passes validation into `folder`, which is new or empty, and gives it its name.
pub fn init(folder: &Path, is_team: bool, language: Language) -> Result<()> {
    let folder = &std::path::absolute(folder).map_err(Error::file("create", folder))?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    if !Package::is_publishable_name(&name) {
        return Err(Error::Usage(format!(
            "`{name}` has more than lower-case letters, digits and inner hyphens. Name it like `stock-researcher`"
        )));
    }
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Usage(format!("{} is not empty", folder.display())));
    }
    for (path, text) in skeleton(&name, is_team, language) {
        let path = folder.join(path);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, text))
            .map_err(Error::file("write", &path))?;
    }
    Ok(())
}

fn skeleton(name: &str, is_team: bool, language: Language) -> Vec<(String, String)> {
    let both = |en: &str, zh: &str| json!({ "en": en, "zh": zh });
    let lead = match name {
        "team" if is_team => "team-leader".into(),
        _ if is_team => format!("{name}-lead"),
        _ => name.to_owned(),
    };
    let first = both("Count the words in a file.", "统计一个文件的字数。");
    let mut manifest = json!({
        "name": name,
        "version": "0.1.0",
        "description": "Say here what this expert is for.",
        "expertType": if is_team { "team" } else { "agent" },
        "agentName": lead,
        "displayName": both(name, name),
        "profession": both("Text analyst", "文本分析师"),
        "displayDescription": both(
            "Say here, in a sentence, what this expert does and for whom.",
            "请在这里用四十到五十个字说明这位专家能做什么、适合谁使用，以及完成工作之后会交付怎样的成果。",
        ),
        "avatar": "avatars/expert.svg",
        "categoryId": "02-Engineering",
        "tags": [both("Text", "文本"), both("Analysis", "分析"), both("Reports", "报告")],
        "defaultInitPrompt": first,
        "quickPrompts": [first, both("Sum up this folder.", "总结这个文件夹。"), both("What can you do?", "你能做什么？")],
    });
    let pretty = |value: &Value| format!("{value:#}\n");
    let (mut files, mut personas) = (Vec::new(), vec![(lead.clone(), "Answers the user.")]);
    if is_team {
        personas.extend([
            (format!("{name}-analyst"), "Works out the facts."),
            (format!("{name}-writer"), "Writes the result up."),
        ]);
        manifest["teamInfo"] =
            json!({ "leadAgent": lead, "memberAgents": [personas[1].0, personas[2].0] });
        files.push(("settings.json".into(), pretty(&json!({ "agent": lead }))));
    }
    let persona = include_str!("../skeleton/persona.md");
    files.extend(personas.iter().map(|(id, it)| {
        (format!("agents/{id}.md"), persona.replace("{name}", id).replace("{description}", it))
    }));
    let cargo = "[package]\nname = \"count-words\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[workspace]\n";
    let (command, code): (_, &[_]) = match language {
        Language::Python => (
            "python3 {baseDir}/scripts/count.py",
            &[("skills/count-words/scripts/count.py", include_str!("../skeleton/count.py"))],
        ),
        Language::Node => (
            "node {baseDir}/scripts/count.js",
            &[("skills/count-words/scripts/count.js", include_str!("../skeleton/count.js"))],
        ),
        Language::Rust => (
            "count-words",
            &[
                ("component/Cargo.toml", cargo),
                ("component/src/main.rs", include_str!("../skeleton/main.rs")),
            ],
        ),
    };
    files.extend(code.iter().map(|(path, text)| (path.to_string(), text.to_string())));
    files.push((
        "skills/count-words/SKILL.md".into(),
        include_str!("../skeleton/SKILL.md").replace("{command}", command),
    ));
    files.push(("avatars/expert.svg".into(), include_str!("../skeleton/avatar.svg").into()));
    files.push((".codebuddy-plugin/plugin.json".into(), pretty(&manifest)));
    files
}
