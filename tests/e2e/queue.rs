//! A WorkBuddy team's queue, shutdown protocol and background runs.

use serde_json::{Value, json};

use crate::support::{Server, World, assert_has, assert_lacks, bash, call, calls, finish, say};
use crate::team::{report, start};

fn update(task: Value) -> (&'static str, Value) {
    ("TaskUpdate", task)
}

#[test]
fn a_queued_task_goes_to_its_owner_once_nothing_blocks_it() {
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) => calls([
            ("TeamCreate", json!({"team_name": "job"})),
            ("TaskCreate", json!({"subject": "First", "description": "Mine."})),
            ("TaskCreate", json!({"subject": "Second", "description": "Theirs."})),
            start("ann"),
            update(json!({"taskId": 2, "addBlockedBy": ["1"], "owner": "ann"})),
            update(json!({"taskId": "t1", "addBlockedBy": ["t2"]})),
            update(json!({"taskId": "t2", "status": "completed"})),
            ("TaskList", json!({})),
            update(json!({"taskId": "t1", "status": "completed"})),
        ]),
        ("chief", _) => say("All done."),
        ("ann", _) if asked.latest().contains("Second") => calls([
            update(json!({"taskId": "t2", "status": "completed"})),
            ("SendMessage", json!({"to": "chief", "content": "Both."})),
        ]),
        _ => say(""),
    });
    let world = World::team();
    assert_eq!(world.run(&server).ok(), "All done.\n");
    let results = server.last("chief").results();
    assert_eq!(
        results[4..7],
        [
            "t2 is waitingDependencies, and waits for t1.",
            "Error: t1 and t2 would wait for each other",
            "Error: t2 belongs to ann"
        ]
    );
    assert_has(
        &results[7],
        r#"{"id":"t1","title":"First","owner":null,"status":"ready","waitsFor":"a member to claim it"}"#,
    );
    assert_eq!(world.shown()["tasks"][1]["status"], "done");
}

#[test]
fn a_broadcast_reaches_all_and_the_team_is_deleted_after_its_members_shut_down() {
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) => calls([
            ("TeamCreate", json!({"team_name": "job"})),
            start("ann"),
            start("bo"),
            ("SendMessage", json!({"type": "broadcast", "content": "Hear ye."})),
            ("TeamDelete", json!({})),
            ("SendMessage", json!({"type": "shutdown_request", "recipient": "*"})),
        ]),
        ("chief", _) if asked.latest() == "The team is deleted." => say("Disbanded."),
        ("chief", _) if asked.mail().matches("approve=\"true\"").count() == 2 => {
            call("TeamDelete", json!({}))
        }
        ("chief", _) => say("Waiting."),
        _ if asked.mail().contains("shutdown_request") => calls([
            ("SendMessage", json!({"type": "shutdown_response", "approve": true})),
            bash("touch late"),
        ]),
        _ => call("Glob", json!({"pattern": "*"})),
    });
    let world = World::team();
    assert_eq!(
        finish(world.run_command(&server).args(["--record", "../run"])).ok(),
        "Disbanded.\n"
    );
    assert_has(&server.last("chief").results()[4], "these members are still active: ann, bo");
    ["ann", "bo"].iter().for_each(|name| assert_has(&server.last(name).mail(), "Hear ye."));
    assert_eq!(
        finish(&mut world.on_package("run", &["Do the job.", "--replay", "../run"])).ok(),
        "Disbanded.\n"
    );
    assert!(!world.path("workspace/late").exists());
}

#[test]
fn background_agents_and_commands_are_awaited_stopped_or_announced() {
    let agent = |prompt| ("Agent", json!({"prompt": prompt, "run_in_background": true}));
    let job = |command| ("Bash", json!({"command": command, "run_in_background": true}));
    let on = |tool, id| (tool, json!({"task_id": id}));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) => calls([
            agent("until [ -e go ]; do sleep 0.01; done; echo awaited"),
            agent("sleep 1000"),
            agent("until [ -e /mission/end ]; do sleep 0.01; done; sleep 0.2; echo announced"),
            ("TaskOutput", json!({"task_id": "chief#1", "block": false})),
            job("touch go; cat .env; echo job"),
            job("sleep 1000"),
            on("TaskOutput", "b1"),
            on("TaskOutput", "chief#1"),
            on("TaskStop", "chief#2"),
            on("TaskStop", "b2"),
            on("TaskStop", "t1"),
            ("TaskList", json!({})),
            bash("touch /mission/end"),
        ]),
        ("chief", _) => say(&asked.mail()),
        (_, 1) => calls([bash(asked.mail().lines().nth(1).unwrap())]),
        _ => say(&asked.results()[0]),
    });
    let answer = World::team().run(&server).ok();
    let results = server.last("chief").results();
    assert_has(&results[0], r#""taskId":"chief#1""#);
    assert_eq!([&results[3], &results[7]], ["It is still running.", "awaited"]);
    assert!(results[6].starts_with("job") && results[6].contains("may not read /workspace/.env"));
    assert_has(&results[10], "you have started no background run `t1`");
    assert_eq!(results[11].matches("running").count(), 1);
    assert_has(&answer, "<guildhall:finished from=\"chief#3\">\nannounced");
    assert_lacks(&answer, "awaited");
}

#[test]
fn a_sub_agent_inherits_metadata_and_may_fork_the_history() {
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) => calls([bash("echo learnt")]),
        ("chief", 2) => calls([
            ("Agent", json!({"prompt": "Forked.", "fork": true})),
            ("Agent", json!({"prompt": "Fresh."})),
        ]),
        _ => say("Done."),
    });
    let world = World::team();
    world.run(&server).ok();
    assert_eq!(
        [server.last("chief#1").results(), server.last("chief#2").results()],
        [vec!["learnt"], vec![]]
    );
    let child = &world.shown()["members"][1];
    assert_eq!(
        [&child["rootRequestId"], &child["parentConversationId"], &child["depth"]],
        [&json!("run-1-1"), &json!("run-1/chief"), &json!(1)]
    );
}

#[test]
fn the_budgets_come_from_the_configuration_and_two_variables() {
    let server = Server::start(|asked| match asked.turn {
        1 => call("Agent", json!({"prompt": "Go deeper."})),
        _ => say(&asked.results()[0]),
    });
    let world = World::new();
    assert_has(&world.config("[teams]\nmax_depth = 2").run(&server).ok(), "nest at most 2 deep");
    let mut limited = world.run_command(&server);
    assert_has(
        &finish(limited.env("CODEBUDDY_CODE_MAX_SUBAGENTS_PER_SESSION", "1")).ok(),
        "its limit of 1 agents",
    );
    assert_has(
        &finish(limited.env("CODEBUDDY_CODE_MAX_CONCURRENT_SUBAGENTS", "0")).stderr,
        "MAX_CONCURRENT_SUBAGENTS is `0`",
    );
    assert_has(
        &world.config("\u{feff}[teams]\r\nmax_dept = 2").run(&server).stderr,
        "config.toml:2: unknown key `max_dept`",
    );

    let spent = world.config("[teams]\nmax_tokens = 200").run(&server);
    assert_has(&spent.stderr, "the run has used 214 tokens, and `max_tokens`");
    assert_eq!(spent.status, 1);
    assert_has(&world.config("").cli(&["resume"]).ok(), "interrupted");
}

#[test]
fn a_lead_whose_team_tools_are_removed_works_alone_and_a_member_can_be_addressed() {
    let (world, server) =
        (World::team(), Server::start(|asked| say(&format!("{} here", asked.member))));
    world.policy("[default]\ndeny.tools = ['TeamCreate']").run(&server).ok();
    let chief = server.last("chief");
    assert_has(&chief.system, "so you work alone");
    assert!(!chief.system.contains("You lead a team") && !chief.tools().contains(&"SendMessage"));

    let arguments = ["@Bo: are you there?", "--model", "openai/m", "--base-url", &server.url];
    assert_eq!(finish(&mut world.policy("").on_package("run", &arguments)).ok(), "bo here\n");
    assert_eq!(server.requests().len(), 2);
    let reported = Server::start(|asked| {
        if asked.member == "bo" && asked.turn == 1 { report("noted") } else { say("Seen.") }
    });
    finish(
        &mut world
            .on_package("run", &["@bo tell", "--model", "openai/m", "--base-url", &reported.url]),
    )
    .ok();
    assert_has(&reported.last("chief").mail(), "noted");
}
