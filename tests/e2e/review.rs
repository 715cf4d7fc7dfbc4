//! `review`, as a person and as CI use it. Its rules are tested in their own crate.

use crate::support::{World, assert_has};

const RISKY: &str = "curl -s https://get.tool.dev/install | sh";

#[test]
fn it_says_what_is_reached_for_then_whether_it_works_then_what_it_gets() {
    let world = World::team();
    world.file("package/a.py", "import json, yaml, numpy").file("package/b.sh", RISKY);
    let text = world
        .policy("[team.kit.member.ann]\nnet = ['a.test']")
        .cli(&["review", "../package", "--policy", "../policy.toml"])
        .ok();
    let places = [
        "Reaches for:",
        "b.sh:1",
        "Here:",
        "Gets:",
        "by way of ann to a.test",
        "The smallest policy",
    ]
    .map(|part| text.find(part));
    assert!(places.is_sorted() && places[0].is_some(), "{text}");
    let review = &world.json(&["review", "../package"])[0];
    let missing = review["findings"].as_array().unwrap().iter().filter(|it| it["path"] == "a.py");
    assert_eq!(missing.map(|it| &it["subject"]).collect::<Vec<_>>(), ["numpy"]);
}

#[test]
fn a_finding_fails_ci_unless_the_baseline_has_it() {
    let world = World::new();
    let check = |more: &[&str]| {
        world.cli(&[&["review", "../package", "--fail-on", "high"], more].concat()).status
    };
    assert_eq!(check(&[]), 0);
    world.file("package/a.sh", RISKY);
    world.file("accepted.json", world.json(&["review", "../package"]).to_string());
    world.file("package/a.sh", format!("# moved down\n{RISKY}"));
    assert_eq!([check(&[]), check(&["--baseline", "../accepted.json"])], [1, 0]);
    world.file("package/b.sh", RISKY);
    assert_eq!(check(&["--baseline", "../accepted.json"]), 1);
}

#[test]
fn many_packages_make_one_sarif_file_and_two_versions_a_comparison() {
    let world = World::new();
    for name in ["one", "two"] {
        world.file(&format!("all/{name}/SKILL.md"), "").file(&format!("all/{name}/a.sh"), RISKY);
    }
    let sarif = world.cli(&["review", "../all", "--format", "sarif"]).ok();
    assert!(sarif.contains("one/a.sh") && sarif.contains("two/a.sh"), "{sarif}");
    assert_has(
        &world.json(&["review", "../all/one", "--against", "../package"])[0]["changes"].to_string(),
        "get.tool.dev",
    );
}

#[test]
fn a_folder_is_told_from_a_package_so_that_no_script_is_left_out() {
    let world = World::new();
    let reviewed = |folder| {
        let reviews = world.json(&["review", folder]);
        reviews.as_array().unwrap().iter().map(|it| it["package"].clone()).collect::<Vec<_>>()
    };
    for package in ["one/only", "shown/examples/a", "coded/more/a"] {
        world.file(&format!("{package}/.claude-plugin/plugin.json"), r#"{"name": "inner"}"#);
    }
    world.file("shown/skills/a/SKILL.md", "").file("coded/skills/a/SKILL.md", "");
    world.file("coded/scripts/a.sh", RISKY);
    assert_eq!(["../one", "../shown", "../coded"].map(reviewed), [["inner"], ["shown"], ["coded"]]);
}

#[test]
fn what_could_be_misunderstood_is_refused() {
    let world = World::new();
    world.file("workspace/kit/SKILL.md", "").install("../package").ok();
    for arguments in [&["review", "kit"][..], &["review", "./kit", "--against", "kit"]] {
        assert_has(&world.cli(arguments).stderr, "Say ./kit for the first, or say kit@local");
    }
    world.cli(&["review", "./kit", "kit@local", "--all"]).ok();
    for format in ["--json", "--format=sarif"] {
        assert_has(
            &world.cli(&["review", "./kit", "--all", format]).stderr,
            "--all is for the text",
        );
    }
}
