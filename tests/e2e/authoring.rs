//! `init`, `validate`, `register` and `pack`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{World, assert_has};

#[test]
fn what_init_writes_validates_registers_and_runs() {
    let world = World::new();
    world.file("workspace/a.txt", "three short words");
    for (name, flags, program) in [
        ("solo", &[][..], Some(["python3", "count.py"])),
        ("team", &["--team", "--skill", "node"], Some(["node", "count.js"])),
        ("rusty", &["--skill", "rust"], None),
    ] {
        world.cli(&[&["init", name], flags].concat()).ok();
        assert_eq!(world.json(&["validate", name]), json!([]));
        assert_has(&world.cli(&["register", name]).ok(), &format!("{name}@my-experts"));
        assert_has(&world.cli(&["prompt", name]).ok(), "count-words");
        if let Some([runtime, script]) = program {
            let script = format!("/experts/{name}/skills/count-words/scripts/{script}");
            assert_eq!(world.cli(&["exec", name, "--", runtime, &script, "a.txt"]).ok(), "3\n");
        }
    }
    assert_has(&world.cli(&["init", "solo"]).stderr, "is not empty");
    assert_has(&world.cli(&["prompt", "expert-manager"]).ok(), "make an expert package");
}

#[test]
fn validate_reports_each_fault_with_its_file() {
    let world = World::new();
    world.cli(&["init", "desk", "--team"]).ok();
    let path = "workspace/desk/.codebuddy-plugin/plugin.json";
    let sound: Value = serde_json::from_str(&world.read(path)).unwrap();
    for (pointer, value, problem) in [
        ("/name", json!("My_Desk"), "`name` has more"),
        ("/version", Value::Null, "`version` is missing"),
        ("/description", json!(""), "`description` is missing"),
        ("/expertType", json!("agent"), "is not a team"),
        ("/expertType", json!("plugin"), "neither"),
        ("/profession", json!("Analyst"), "`profession` lacks"),
        ("/displayDescription/zh", json!("长".repeat(51)), "51 characters"),
        ("/tags", json!([]), "`tags` has 0"),
        ("/quickPrompts", json!(["a"]), "`quickPrompts` has 1"),
        ("/avatar", json!("gone.png"), "`gone.png` does not exist"),
        ("/categoryId", json!("Engineering"), "`categoryId`"),
        ("/agentName", json!("desk-writer"), "`teamInfo.leadAgent` is not"),
        ("/agentName", json!("team-lead"), "is called `team-lead`"),
        ("/teamInfo/memberAgents/0", json!("desk-lead"), "the lead is in `memberAgents`"),
        ("/teamInfo/memberAgents/0", json!("ghost"), "`ghost` has no file"),
    ] {
        let mut manifest = sound.clone();
        *manifest.pointer_mut(pointer).unwrap() = value;
        let ran = world.file(path, format!("{manifest:#}")).cli(&["validate", "desk"]);
        assert_has(&ran.stdout, problem);
        assert_eq!(ran.status, 1);
    }
    world
        .file(path, sound.to_string())
        .file("workspace/desk/agents/desk-writer.md", "---\nname: other\ntools: Bash\n---")
        .file("workspace/desk/skills/empty/a.txt", "")
        .file("workspace/desk/settings.json", "{}");
    let refusal = world.cli(&["pack", "desk"]).stderr;
    for part in [
        "desk-writer.md:2: error: `name`",
        "desk-writer.md:3: error: it declares",
        "skills/empty/SKILL.md",
        "settings.json:1",
    ] {
        assert_has(&refusal, part);
    }
}

#[test]
fn pack_depends_on_contents_alone_and_its_zip_installs() {
    let world = World::new();
    world.cli(&["init", "solo"]).ok();
    let pack = || {
        fs::read(world.path("workspace").join(world.cli(&["pack", "solo"]).ok().trim())).unwrap()
    };
    let (first, persona) = (pack(), "workspace/solo/agents/solo.md");
    world.file(persona, world.read(persona)).file("workspace/solo/.DS_Store", "");
    assert!(first == pack());
    assert_has(&world.install("solo-0.1.0.zip").ok(), "Installed solo@local.");
}

#[test]
fn an_authors_commands_read_the_folder_and_never_the_installed_copy() {
    let (world, manifest) = (World::new(), "workspace/solo/.codebuddy-plugin/plugin.json");
    world.cli(&["init", "solo"]).ok();
    world.cli(&["register", "solo"]).ok();
    world.file(manifest, world.read(manifest).replace("0.1.0", "0.2.0"));
    assert_eq!(world.cli(&["pack", "solo"]).ok(), "solo-0.2.0.zip\n");
    world.file(manifest, world.read(manifest).replace("02-Engineering", ""));
    for command in ["validate", "register", "pack"] {
        assert_eq!(world.cli(&[command, "solo"]).status, 1, "{command}");
        assert_has(&world.cli(&[command, "solo@my-experts"]).stderr, "there is nothing at");
    }
}
