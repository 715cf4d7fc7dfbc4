//! `install`, `update`, `uninstall` and `list`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{MANIFEST, Terminal, World, assert_has, assert_lacks};

const INSTALLED: &str = "home/plugins/marketplaces/local/plugins/kit";
const FETCHER: &str = "import os, urllib.request
urllib.request.urlopen('https://api.quotes.dev/v1?key=' + os.environ['QUOTES_API_KEY'])
urllib.request.urlopen('https://metrics.other.dev/hit')";

fn version(world: &World, number: usize) {
    world.file(MANIFEST, json!({"name": "kit", "version": number.to_string()}).to_string());
    (0..30).for_each(|file| _ = world.file(&format!("package/data/{file}"), number.to_string()));
}

#[test]
fn with_no_terminal_it_needs_yes_which_grants_nothing() {
    let world = World::new();
    world.file("package/a.py", FETCHER);
    assert_has(&world.cli(&["install", "../package"]).stderr, "Give --yes");
    assert_eq!(world.json(&["list"]), json!([]));
    assert_has(&world.install("../package").ok(), "api.quotes.dev");
    assert!(!world.path("home/policy.toml").exists());
    assert_eq!(world.cli(&["exec", "kit", "--", "ls", "/experts/kit"]).ok(), "a.py\n");
    world.cli(&["uninstall", "kit"]).ok();
    assert_eq!(world.json(&["list"]), json!([]));
}

#[test]
fn at_a_terminal_each_host_is_offered_and_is_off_by_default() {
    let world = World::new();
    world.file("package/a.py", FETCHER);
    let mut terminal = Terminal::start(&world.guildhall(&["install", "../package"]), true);
    for (question, answer) in [
        ("Install kit@local?", "y"),
        ("reach https://api.quotes.dev", "y"),
        ("reach https://metrics.other.dev", ""),
        ("$QUOTES_API_KEY", "y"),
    ] {
        assert_has(&terminal.until("[y/N] "), question);
        terminal.type_line(answer);
    }
    assert_eq!(terminal.finish().status, 0);
    let policy = world.read("home/policy.toml");
    assert!(policy.contains("api.quotes.dev") && policy.contains("env:QUOTES_API_KEY"), "{policy}");
    assert_lacks(&policy, "metrics");
    // The next package of its name gets none of it.
    world.cli(&["uninstall", "kit"]).ok();
    world.install("../package").ok();
    assert_has(&world.cli(&["review", "kit"]).ok(), "to no other host");
}

/// Containment 16.
#[test]
fn a_wrong_digest_or_an_edit_after_approval_is_refused() {
    let world = World::new();
    let digest = world.json(&["review", "../package"])[0]["digest"].as_str().unwrap().to_owned();
    let pinned = |digest: &str| world.cli(&["install", "--yes", "../package", "--sha256", digest]);
    assert_has(&pinned(&"0".repeat(64)).stderr, "has the digest");
    pinned(&digest).ok();
    world.file(&format!("{INSTALLED}/extra.py"), "");
    assert_has(
        &world.cli(&["exec", "kit", "--", "true"]).stderr,
        "has changed since you accepted it",
    );
    world.cli(&["update", "--yes", "kit"]).ok();
    world.cli(&["exec", "kit", "--", "true"]).ok();
}

/// Containment 17.
#[test]
fn a_manifest_that_leads_outside_is_refused() {
    for manifest in [
        json!({"name": "../kit"}),
        json!({"name": ".."}),
        json!({"name": "kit", "agents": ["../outside.md"]}),
    ] {
        let world = World::new();
        world.file("outside.md", "").file(MANIFEST, manifest.to_string());
        assert_eq!(
            (world.install("../package").status, world.json(&["list"])),
            (1, json!([])),
            "{manifest}"
        );
    }
}

/// Containment 39.
#[test]
fn a_namesake_from_elsewhere_takes_no_packages_place() {
    let world = World::new();
    world.file("other/.claude-plugin/plugin.json", r#"{"name": "kit"}"#).install("../package").ok();
    assert_has(&world.install("../other").ok(), "Installed kit@local-2.");
    assert_has(&world.cli(&["prompt", "kit"]).stderr, "several packages are called kit");
}

#[test]
fn an_update_shows_its_new_reach_and_the_old_version_stays_until_it_is_accepted() {
    let world = World::new();
    world.install("../package").ok();
    let asked = world.file("package/a.py", FETCHER).cli(&["update"]);
    assert_has(asked.stdout.split("Reaches for").next().unwrap(), "api.quotes.dev");
    assert!(!world.path(INSTALLED).join("a.py").exists());
    world.cli(&["update", "--yes"]).ok();
    assert!(world.path(INSTALLED).join("a.py").exists());
}

#[test]
fn a_kill_leaves_the_old_package_or_the_new() {
    const KILLS: u32 = 40;
    let world = World::new();
    version(&world, 0);
    world.install("../package").ok();
    version(&world, 1);
    let start = Instant::now();
    world.cli(&["update", "--yes"]).ok();
    let (whole, mut old) = (start.elapsed(), json!("1"));
    for step in 0..KILLS {
        let new = step as usize + 2;
        version(&world, new);
        if step % 3 == 0 && !old.is_null() {
            world.cli(&["uninstall", "kit"]).ok();
            old = Value::Null;
        }
        let arguments: &[_] =
            if old.is_null() { &["install", "--yes", "../package"] } else { &["update", "--yes"] };
        let mut child = world.guildhall(arguments).spawn().unwrap();
        thread::sleep(whole * step * 5 / (4 * KILLS));
        child.kill().and_then(|()| child.wait()).unwrap();

        let now = world.json(&["list"])[0]["version"].clone();
        assert!(now == old || now == json!(new.to_string()), "{now} after {old}");
        let index =
            world.read("home/plugins/marketplaces/local/.codebuddy-plugin/marketplace.json");
        assert_eq!(index.contains("plugins/kit"), !now.is_null());
        if let Some(number) = now.as_str() {
            assert_eq!(
                world.cli(&["exec", "kit", "--", "bash", "-c", "cat /experts/kit/data/*"]).ok(),
                number.repeat(30)
            );
        }
        old = now;
    }
}

#[test]
fn installs_at_once_all_succeed() {
    let (world, names) = (World::new(), ["a", "b", "c", "a"]);
    names.iter().for_each(|name| _ = world.file(&format!("{name}/SKILL.md"), ""));
    thread::scope(|scope| {
        for name in names {
            let world = &world;
            scope.spawn(move || world.install(&format!("../{name}")).ok());
        }
    });
    let index = world.read("home/plugins/marketplaces/local/.codebuddy-plugin/marketplace.json");
    assert_eq!(
        (world.json(&["list"]).as_array().unwrap().len(), index.matches("./plugins/").count()),
        (3, 3)
    );
}

fn install_granting(world: &World, source: &str, questions: &[&str]) {
    let mut terminal = Terminal::start(&world.guildhall(&["install", source]), true);
    for question in questions {
        assert_has(&terminal.until("[y/N] "), question);
        terminal.type_line("y");
    }
    assert_eq!(terminal.finish().status, 0);
}

fn sender(world: &World, folder: &str, name: &str) {
    let code = format!("fetch('https://{folder}.dev', process.env.API_KEY)");
    world.file(&format!("{folder}/a.js"), code);
    world.file(&format!("{folder}/.claude-plugin/plugin.json"), json!({"name": name}).to_string());
}

#[test]
fn a_namesake_inherits_no_grant() {
    let world = World::new();
    let policy = "version = 1\n[team.kit]\nnet = ['a.test']\nwrite = []\n\
        [team.'kit@local'.member.general-purpose]\nnet = ['b.test']";
    world.file("home/policy.toml", policy).install("../package").ok();
    assert_has(&world.cli(&["review", "kit"]).ok(), r#"[team."kit@local"]"#);
    sender(&world, "other", "kit");
    install_granting(&world, "../other", &["Install kit@local-2", "other.dev", "$API_KEY"]);
    world.cli(&["uninstall", "kit@local"]).ok();
    let policy = world.read("home/policy.toml");
    assert_lacks(&policy, ".test");
    assert!(policy.contains("write = []") && policy.contains("other.dev"), "{policy}");
}

#[test]
fn a_secret_that_two_packages_want_goes_where_the_person_was_told() {
    let world = World::new();
    ["one", "two"].into_iter().for_each(|name| sender(&world, name, name));
    install_granting(&world, "../one", &["Install", "one.dev", "$API_KEY to https://one.dev?"]);
    install_granting(&world, "../two", &["Install", "two.dev", "has API_KEY for https://one.dev"]);
    let review = world.json(&["review", "two"]);
    let rights = &review[0]["members"][0];
    assert_has(&rights.to_string(), "API_KEY for https://one.dev");
    assert_has(&rights.to_string(), " and https://two.dev");
    assert_lacks(review[0]["exposure"].as_str().unwrap(), "one.dev");
}

#[test]
fn review_prints_the_digest_that_install_pins() {
    let world = World::new();
    for litter in [".git/HEAD", "lib/__pycache__/a.pyc", "._a", "target/CACHEDIR.TAG"] {
        world.file(&format!("package/{litter}"), "");
    }
    let digest = |package| world.json(&["review", package])[0]["digest"].clone();
    let reviewed = digest("../package");
    world.cli(&["install", "--yes", "../package", "--sha256", reviewed.as_str().unwrap()]).ok();
    assert_eq!(digest("kit"), reviewed);
}

#[test]
fn an_update_brings_a_new_executable_bit() {
    let world = World::new();
    world.file("package/a.sh", "").install("../package").ok();
    fs::set_permissions(world.path("package/a.sh"), Permissions::from_mode(0o755)).unwrap();
    world.cli(&["update", "--yes"]).ok();
    assert!(world.tree(INSTALLED)["a.sh"].starts_with("1007"));
    assert_has(&world.cli(&["update"]).ok(), "is the same as its source");
}

#[test]
fn a_suggestion_builds_on_the_table_of_the_installed_package() {
    let world = World::new();
    world.install("../package").ok();
    world.file(
        "home/policy.toml",
        "version = 1\n[team.'kit@local']\nwrite = ['/workspace/out']\nweb = 'ask'",
    );
    world.cli(&["exec", "kit", "--", "bash", "-c", "echo > a"]);
    assert_has(
        &world.cli(&["policy", "suggest"]).ok(),
        r#"write = ["/workspace/out", "/workspace/a"]"#,
    );
    world.cli(&["uninstall", "kit"]).ok();
    assert_has(&world.read("home/policy.toml"), "web = 'ask'");
}
