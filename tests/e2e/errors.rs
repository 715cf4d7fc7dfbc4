//! Each mistake gets one message that says what to do, and a status that is not 0.

use std::net::TcpListener;
use std::process::Command;

use crate::support::{Answer, MANIFEST, Server, World, assert_has, assert_lacks, finish};

/// Returns all of standard error.
#[track_caller]
fn assert_fails(command: &mut Command, parts: &[&str]) -> String {
    let ran = finish(command);
    assert!(ran.status != 0 && ran.stdout.is_empty(), "{ran:#?}");
    let lines: Vec<_> = ran.stderr.lines().filter(|line| !line.starts_with("Run ")).collect();
    assert!(lines.len() == 1 && lines[0].starts_with("error: "), "{ran:#?}");
    parts.iter().for_each(|part| assert_has(lines[0], part));
    ran.stderr
}

#[test]
fn a_missing_or_broken_package() {
    let world = World::team();
    assert_fails(
        &mut world.guildhall(&["prompt", "absent"]),
        &["no package at absent", "folder or zip"],
    );
    assert_fails(
        &mut world.guildhall(&["exec", ".", "--", "ls"]),
        &["no SKILL.md", "Name the folder"],
    );
    assert_fails(
        &mut world.on_package("prompt", &["--as", "cy"]),
        &["no member `cy`", "ann, bo, chief"],
    );
    world.file(MANIFEST, "{\n  \"name\": \"kit\",\n}");
    assert_fails(
        &mut world.exec(&["ls"]),
        &[".codebuddy-plugin/plugin.json", "line 3", "Correct the file"],
    );
}

#[test]
fn a_missing_key_or_model() {
    let world = World::new();
    let run = |model| world.on_package("run", &["Go.", "--model", model]);
    assert_fails(&mut run("openai/a"), &["OPENAI_API_KEY is not set. Set it"]);
    assert_fails(&mut run("anthropic/a"), &["ANTHROPIC_API_KEY is not set. Set it"]);
    assert_fails(&mut run("gpt"), &["write PROVIDER/NAME, such as openai/NAME"]);
    assert_fails(
        run("openai/a").args(["--base-url", "localhost:1"]),
        &["not an http or https URL"],
    );
}

#[test]
fn an_unreachable_model_or_a_refused_key() {
    let world = World::new();
    let closed =
        format!("http://{}/v1", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let mut command =
        world.on_package("run", &["Go.", "--model", "openai/a", "--base-url", &closed]);
    assert_fails(
        &mut command,
        &[&format!("cannot reach the model at {closed}"), "Check that the server is running"],
    );

    let body = r#"{"error": {"message": "Wrong key: sk-canary"}}"#;
    let server =
        Server::start(|_| Answer::Status { code: 401, headers: String::new(), body: body.into() });
    let stderr = assert_fails(
        world.run_command(&server).env("OPENAI_API_KEY", "sk-canary"),
        &["Wrong key", "Set OPENAI_API_KEY"],
    );
    assert_lacks(&(stderr + &finish(&mut world.guildhall(&["audit"])).ok()), "sk-canary");
}

#[test]
fn a_mistake_in_the_policy_stops_everything() {
    let world = World::team();
    assert_fails(
        &mut world.policy("[default]\nwirte = []").exec(&["touch", "a"]),
        &["policy.toml:3", "unknown key `wirte`"],
    );
    assert_fails(
        &mut world.policy("[team.kit.member.an]\nwrite = []").exec(&["touch", "a"]),
        &["no member `an`"],
    );
    assert!(!world.path("workspace/a").exists());
    world
        .file("policy.toml", "\u{feff}version = 1\r\n[team.kit.member.ann]\r\nwrite = []\r\n")
        .bash("touch a")
        .ok();
}

#[test]
fn the_users_home_must_be_asked_for_by_name() {
    let world = World::new();
    assert_fails(
        world.exec(&["ls"]).env("HOME", world.path("workspace")),
        &["would see all of", "--workspace"],
    );
    finish(
        world
            .on_package("exec", &["--workspace", ".", "--", "ls"])
            .env("HOME", world.path("workspace")),
    )
    .ok();
    assert_fails(
        &mut world.on_package("exec", &["--workspace", "../home", "--", "ls"]),
        &["Guildhall's own folders"],
    );
}

/// Scenario 12.
#[test]
fn a_damaged_database_is_refused_and_kept() {
    let world = World::new();
    assert_fails(&mut world.guildhall(&["audit"]), &["nothing has run yet"]);
    let junk = "junk".repeat(1000);
    assert_fails(
        &mut world.file("home/guildhall.db", &junk).exec(&["ls"]),
        &["is damaged", "move it away"],
    );
    for command in ["runs", "show", "resume", "cancel"] {
        assert_fails(&mut world.guildhall(&[command]), &["is damaged"]);
    }
    assert_eq!(world.read("home/guildhall.db"), junk);
}
