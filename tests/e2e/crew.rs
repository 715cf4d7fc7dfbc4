//! The built-in team, which works by assigned tasks.

use serde_json::{Value, json};

use crate::support::{
    Answer, Asked, Server, World, assert_has, assert_lacks, bash, call, calls, finish, say,
};

pub(crate) fn assign(assignee: &str, more: Value) -> (&'static str, Value) {
    let mut task =
        json!({"assignee": assignee, "title": format!("Job of {assignee}"), "prompt": "Do it."});
    task.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    ("AssignTask", task)
}

fn done(summary: &str) -> (&'static str, Value) {
    ("MarkTaskDone", json!({"summary": summary}))
}

/// Explores, builds on the leader's instructions, and is reviewed twice.
fn mission(asked: &Asked) -> Answer {
    let (mail, latest) = (asked.mail(), asked.latest());
    match asked.member.as_str() {
        "leader" if asked.turn == 1 => calls([
            ("CreateMissionPlan", json!({"plan": "Look, build, check."})),
            assign("explorer", json!({})),
            assign("builder", json!({"dependsOnTaskIds": ["t1"], "requiresLeaderSynthesis": true})),
            assign("reviewer", json!({"dependsOnTaskIds": ["t2"], "kind": "review"})),
            ("MarkMissionDone", json!({"finalResponse": "Too early."})),
        ]),
        "leader" if latest.contains("It starts once you send") => calls([
            ("ReadMissionState", json!({})),
            ("SendMessage", json!({"to": "builder", "taskId": "t2", "content": "Use the map."})),
        ]),
        "leader" if mail.contains("passes") => {
            call("MarkMissionDone", json!({"finalResponse": "Built /workspace/out.txt."}))
        }
        _ if !latest.contains("<guildhall:task") => say("Waiting."),
        "explorer" => calls([
            bash("echo the map > /tmp/map"),
            ("ReportProgress", json!({"summary": "Halfway."})),
            ("PublishArtifact", json!({"title": "Map", "pathOrUri": "/tmp/map"})),
            ("PublishArtifact", json!({"title": "Keys", "pathOrUri": ".env"})),
            ("AssignTask", json!({})),
            done("Found the way."),
        ]),
        "builder" => calls([bash("cat /mission/artifacts/a1/map >> out.txt"), done("Built.")]),
        _ if asked.turn == 1 => {
            call("MarkTaskDone", json!({"summary": "Once more.", "verdict": "reject"}))
        }
        _ => call("MarkTaskDone", json!({"summary": "It passes.", "verdict": "approve"})),
    }
}

#[test]
fn a_mission_goes_through_dependencies_synthesis_and_a_review_that_rejects() {
    let (world, server) = (World::new(), Server::start(mission));
    let ran = finish(world.crew(&server).arg("--json"));
    let events: Vec<Value> =
        ran.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        events.last().unwrap()["answer"],
        format!("Built {}.", world.path("workspace/out.txt").display())
    );
    assert_eq!(world.read("workspace/out.txt"), "the map\nthe map\n");
    let statuses = |kind: &str, task: Value| {
        let changes = events.iter().filter(|event| event["type"] == kind && event["task"] == task);
        changes
            .map(|event| event["status"].as_str().unwrap())
            .filter(|it| *it != "ready")
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        statuses("missionChanged", Value::Null),
        "planning active awaitingLeaderReview done"
    );
    assert_eq!(
        statuses("taskChanged", json!("t2")),
        "waitingDependencies running review pending running review done"
    );

    assert_has(&server.last("leader").results()[4], "work is still open: t1, t2, t3");
    assert_has(&server.last("leader").results()[5], r#""waitsFor":"the lead's instructions""#);
    let explorer = server.last("explorer");
    assert_has(&explorer.results()[3], "may not read /workspace/.env");
    assert_has(&explorer.results()[4], "there is no tool `AssignTask`");
    assert_has(&explorer.system, "You may write to other members");
    for part in [
        "Use the map.",
        "Found the way.",
        "a1: Map, at /mission/artifacts/a1/map",
        "rejects this:\nOnce more.",
    ] {
        assert_has(&server.last("builder").mail(), part);
    }
    assert!(server.requests().iter().all(|asked| asked.member != "operator"));

    let shown = world.cli(&["show"]).ok();
    for part in [
        "Look, build, check.",
        "t3  done  reviewer: Job of reviewer",
        "a1  from t1  Map",
        "result on t1 from explorer to leader",
        "operator: idle, 0 tokens in",
    ] {
        assert_has(&shown, part);
    }
    assert_has(
        &world.cli(&["show", "--member", "Explorer"]).ok(),
        "[result of ReportProgress]\n  t1 is running.",
    );
    assert_eq!(world.shown()["tasks"][1]["canonicalId"], "task_1_2");
}

#[test]
fn a_blocked_task_wakes_the_leader_who_may_cancel_it_and_show_says_why_each_waits() {
    let world = World::new();
    let show =
        std::sync::Arc::new(std::sync::Mutex::new((world.guildhall(&["show"]), String::new())));
    let seen = show.clone();
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("leader", 1) => calls([
            assign("operator", json!({})),
            assign("builder", json!({"dependsOnTaskIds": [1]})),
        ]),
        ("leader", _) if asked.latest().contains("<guildhall:blocked") => {
            let (command, shown) = &mut *seen.lock().unwrap();
            *shown = finish(command).ok();
            calls([
                ("ReadMemberStatus", json!({"memberId": "operator"})),
                ("CancelTask", json!({"taskId": "t1"})),
            ])
        }
        ("leader", _) if asked.mail().contains("t2 has ended") => {
            call("MarkMissionDone", json!({"finalResponse": "No key."}))
        }
        ("operator", 1) => {
            call("ReportProgress", json!({"summary": "I need a key.", "status": "blocked"}))
        }
        _ => say(""),
    });
    assert_eq!(finish(&mut world.crew(&server)).ok(), "No key.\n");
    let shown = &show.lock().unwrap().1;
    assert_has(
        shown,
        "t1  blocked  operator: Job of operator\n        waits for a message to its owner\n        I need a key.",
    );
    assert_has(shown, "t2  waitingDependencies  builder: Job of builder\n        waits for t1");
    assert_has(&server.last("leader").results()[2], "I need a key.");
    assert_eq!(
        [&world.shown()["tasks"][0]["status"], &world.shown()["tasks"][1]["status"]],
        ["cancelled", "failed"]
    );
}

#[test]
fn a_package_that_calls_itself_crew_gets_no_direct_mail() {
    let world = World::team();
    world.file(
        crate::support::MANIFEST,
        r#"{"name": "crew", "expertType": "team", "agentName": "chief"}"#,
    );
    assert_lacks(
        &world.cli(&["prompt", "../package", "--as", "ann"]).ok(),
        "You may write to other members",
    );
}
