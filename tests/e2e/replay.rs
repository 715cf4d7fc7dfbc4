//! `--record` and `--replay`.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::support::{Answer, Ran, Server, World, assert_has, call, finish, say};
use crate::team::{lead, meeting, meeting_world};

fn record(world: &World, server: &Server) -> Ran {
    finish(world.run_command(server).args(["--record", "../run.jsonl"]))
}

fn replay(world: &World) -> Ran {
    finish(&mut world.on_package("run", &["Do the job.", "--replay", "../run.jsonl"]))
}

#[test]
fn a_team_replays_with_real_tools_however_its_members_are_timed() {
    let world = meeting_world();
    let answer = record(&world, &Server::start(meeting)).ok();
    // As an editor on Windows would save it.
    world.file(
        "run.jsonl",
        format!("\u{feff}{}\r\n", world.read("run.jsonl").replace('\n', "\r\n")),
    );
    for _ in 0..5 {
        fs::remove_dir_all(world.path("workspace/out")).unwrap();
        let ran = replay(&world);
        assert_has(&ran.stderr, "replayed from a recording (openai/scripted)");
        assert_eq!(ran.ok(), answer);
        assert_eq!(world.read("workspace/out/bo.md"), "bo met ['ann', 'bo']");
    }
}

#[test]
fn a_replay_fails_where_a_tool_gives_something_else() {
    let world = World::new();
    world.file("workspace/a", "total 5");
    let server = Server::start(|asked| {
        if asked.turn == 1 { call("Bash", json!({"command": "cat a"})) } else { say("It is 5.") }
    });
    record(&world, &server).ok();
    world.file("workspace/a", "total 6");
    let ran = replay(&world);
    assert_eq!((ran.status, ran.stdout.as_str()), (1, ""));
    assert_has(
        &ran.stderr,
        r#"before turn 2 of general-purpose, Bash gave "total 6" where it had given "total 5""#,
    );
}

#[test]
fn a_replay_keeps_the_order_of_mail_files_and_failures() {
    let pause = || std::thread::sleep(Duration::from_millis(300));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 3) => (pause(), call("SendMessage", json!({"to": "ann", "message": "late"}))).1,
        ("chief", _) => lead(asked),
        ("ann", 1) => call("Bash", json!({"command": "sleep 0.1; echo > made"})),
        ("ann", _) => (pause(), say("plain text")).1,
        (_, 1) => (pause(), call("Glob", json!({"pattern": "*"}))).1,
        _ => Answer::Status { code: 400, headers: String::new(), body: "no".into() },
    });
    let world = World::team();
    let answer = record(&world, &server).ok();
    for _ in 0..3 {
        fs::remove_file(world.path("workspace/made")).unwrap();
        let ran = replay(&world);
        assert_has(&ran.stderr, "[bo] failed: the model refused the request");
        assert_eq!(ran.ok(), answer);
    }
}

#[test]
fn a_replay_that_waits_for_a_member_who_is_not_there_fails() {
    let world = World::new();
    record(&world, &Server::start(|_| say("Done."))).ok();
    let ghost = "\n{\"member\": \"ghost\", \"step\": {\"ask\": 1}}\n";
    world.file("run.jsonl", world.read("run.jsonl").replacen('\n', ghost, 1));
    assert_has(&replay(&world).stderr, "ghost is next, and is not at work");
}

#[test]
fn recording_replaces_only_a_recording() {
    let (world, server) = (World::new(), Server::start(|_| say("Done.")));
    record(&world, &server).ok();
    record(&world, &server).ok();
    let refusing = Server::start(|_| Answer::Status {
        code: 401,
        headers: String::new(),
        body: String::new(),
    });
    assert_eq!(record(&world, &refusing).status, 1);
    assert_eq!(replay(&world).ok(), "Done.\n");
    world.file("run.jsonl", "notes");
    assert_has(&record(&world, &server).stderr, "exists and is not a recording");
    assert_eq!(world.read("run.jsonl"), "notes");
}
