use std::fs;
use std::io::{Cursor, Write};
use std::time::Duration;

use tempfile::TempDir;

use super::*;

#[expect(clippy::disallowed_methods, reason = "the test's own folder")]
fn dir(folder: &TempDir) -> Dir {
    Dir::open_ambient_dir(folder, cap_std::ambient_authority()).unwrap()
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn load(folder: &TempDir) -> Result<(Package, Contents), PackageError> {
    let package = Package::open(Arc::new(dir(folder)), "folder")?;
    let contents = package.contents(&|_| true)?;
    Ok((package, contents))
}

const MANIFEST: &str = ".codebuddy-plugin/plugin.json";

#[test]
fn a_team_loads_as_people_save_it() {
    let manifest = r#"{"name": "desk", "agentName": "chief", "agents": "./missing/", "odd": 1,
        "teamInfo": {"leadAgent": "chief", "memberAgents": ["chief", "Clerk"]},
        "members": [{"id": "clerk", "displayName": "Clerk", "profession": {"en": "Filing", "zh": "归档"}}]}"#;
    let folder = folder(&[
        (".workbuddy-plugin/Plugin.json", &format!("\u{feff}{manifest}")),
        (
            "agents/chief.md",
            "\u{feff}---\r\nname: boss\r\ndescription: Use when: asked\r\nmaxTurns: \"7\"\r\n---\r\nLead.\r\n",
        ),
        ("Agents/clerk.MD", "No frontmatter."),
        ("agents/README.md", "Not an agent."),
    ]);
    let (package, contents) = load(&folder).unwrap();
    let chief = Persona {
        id: "chief".into(),
        name: "boss".into(),
        description: "Use when: asked".into(),
        max_turns: Some(7),
        path: "agents/chief.md".into(),
        body: "Lead.".into(),
    };
    assert_eq!(contents.persona("boss"), Some(&chief));
    assert_eq!(contents.personas.len(), 2);
    assert_eq!(contents.roster, ["clerk"]);
    assert_eq!(package.profile("clerk").unwrap().title(), "Clerk, Filing / 归档");
}

#[test]
fn skills_are_found_at_any_depth_and_by_either_name() {
    let folder = folder(&[
        ("SKILL.md", "Root."),
        ("skills/a/b/skill.md", "---\nname: deep\ndescription: >\n  Two\n  lines\n---\nDeep."),
        ("node_modules/x/SKILL.md", "Foreign."),
        ("commands/go.md", "Go $ARGUMENTS"),
    ]);
    let (package, contents) = load(&folder).unwrap();
    assert_eq!((package.name(), package.lead()), ("folder", GENERAL_PURPOSE));
    let names: Vec<_> = contents.skills.iter().map(|skill| skill.name.as_str()).collect();
    assert_eq!(names, ["folder", "deep"]);
    assert_eq!(contents.skill("folder:b").unwrap().description, "Two lines");
    assert_eq!(contents.skill("/go").unwrap().body, "Go $ARGUMENTS");
}

#[test]
fn a_declared_hooks_file_is_read_once() {
    let hooks = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [
        {"type": "component", "path": "${CLAUDE_PLUGIN_ROOT}/h.wasm", "timeout": 1.5}]}]}}"#;
    let folder = folder(&[
        (MANIFEST, r#"{"name": "p", "hooks": "./hooks/hooks.json"}"#),
        ("hooks/hooks.json", hooks),
    ]);
    let expected = Hook {
        path: "hooks/hooks.json".into(),
        event: "PreToolUse".into(),
        matcher: "Bash".into(),
        condition: None,
        handler: Handler::Component { path: "h.wasm".into() },
        timeout: Duration::from_millis(1500),
    };
    assert_eq!(load(&folder).unwrap().1.hooks, [expected]);
}

#[test]
fn a_broken_manifest_is_named_with_its_fault() {
    for (manifest, expected) in [
        ("{\n\"name\": }", "expected value at line 2"),
        ("{}", "it has no `name`"),
        (r#"{"name": "../x"}"#, "cannot be a folder's"),
        (r#"{"name": "p", "skills": ["../x"]}"#, "leads outside the package"),
        (r#"{"name": "p", "agentName": "a"}"#, "agents/a.md is missing"),
    ] {
        let error = load(&folder(&[(MANIFEST, manifest)])).err().unwrap().to_string();
        assert!(error.starts_with(MANIFEST) && error.contains(expected), "{error}");
    }
}

#[test]
fn a_link_cannot_pass_another_file_off_as_a_persona() {
    for (target, loads) in [("../real.md", true), ("../.env", false), ("/etc/hosts", false)] {
        let folder =
            folder(&[("SKILL.md", ""), ("real.md", ""), (".env", ""), ("agents/x.md", "")]);
        std::os::unix::fs::symlink(target, folder.path().join("agents/a.md")).unwrap();
        assert_eq!(load(&folder).is_ok(), loads, "{target}");
    }
}

#[test]
fn a_zip_unpacks_inside_its_folder_or_not_at_all() {
    let unpacked = |names: &[&str]| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for name in names {
            zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(b"x").unwrap();
        }
        let into = folder(&[]);
        unpack(Format::Zip, zip.finish().unwrap(), &dir(&into)).ok()
    };
    assert_eq!(unpacked(&["p/SKILL.md", "__MACOSX/p/._SKILL.md"]), Some("p".into()));
    assert_eq!(unpacked(&[".claude-plugin/plugin.json"]), Some("".into()));
    assert_eq!(unpacked(&["p/SKILL.md", "p/../../x"]), None);
    assert_eq!(unpacked(&["/x"]), None);
    assert_eq!(unpacked(&["skills/a/SKILL.md"]), Some("".into()));
    assert_eq!(unpacked(&[&("a/".repeat(100) + "x")]), None);
    assert_eq!(unpacked(&["a", "./a"]), None);
}
