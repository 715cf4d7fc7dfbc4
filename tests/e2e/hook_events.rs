//! Hooks on sessions, stops, sub-agents, tasks and compaction, and prompt hooks.

use serde_json::{Value, json};

use crate::support::{Server, World, assert_has, assert_lacks, bash, call, calls, finish, say};
use crate::team::{report, start};

fn with_hooks(world: &World, hooks: &[(&str, &str, &str)]) {
    let group = |(event, matcher, command): &(&str, &str, &str)| {
        (
            event.to_string(),
            json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]),
        )
    };
    world.file(
        "package/hooks/hooks.json",
        json!({"hooks": hooks.iter().map(group).collect::<Value>()}).to_string(),
    );
}

#[test]
fn every_event_reaches_its_hook_with_its_own_fields() {
    let events = "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SubagentStart SubagentStop \
                  TeammateIdle TaskCreated TaskCompleted PreCompact Notification SessionEnd";
    let world = World::team();
    with_hooks(
        &world,
        &events.split(' ').map(|event| (event, "", "jq -c . >> log")).collect::<Vec<_>>(),
    );
    world.config("[models.'openai/scripted']\ncontext_window = 8000");
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) if !asked.mail().contains("guildhall:summary") => calls([
            ("TeamCreate", json!({"team_name": "job"})),
            start("ann"),
            ("Agent", json!({"subagent_type": "bo", "prompt": "Go."})),
            ("TaskCreate", json!({"subject": "Sums", "description": "Add."})),
            ("TaskUpdate", json!({"taskId": "t2", "status": "completed"})),
            ("AskUserQuestion", json!({"questions": ["Why?"]})),
            bash("seq 6000"),
        ]),
        ("ann", 1) => report("done"),
        _ => say("Done."),
    });
    world.run(&server).ok();
    let log: Vec<Value> = world
        .read("workspace/log")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let fields = |event: &str, key: &str| {
        log.iter()
            .filter(|it| it["hook_event_name"] == event)
            .map(|it| it[key].clone())
            .collect::<Vec<_>>()
    };
    for (event, key, expected) in [
        ("SessionStart", "source", json!(["startup", "compact"])),
        ("UserPromptSubmit", "user_prompt", json!(["Do the job."])),
        ("PostToolUseFailure", "tool_name", json!(["AskUserQuestion"])),
        ("Stop", "stop_hook_active", json!([false])),
        ("TeammateIdle", "teammate_name", json!(["ann"])),
        ("TaskCreated", "task_id", json!(["t1", "t2"])),
        ("PreCompact", "trigger", json!(["auto"])),
        ("Notification", "message", json!(["Why?"])),
        ("SessionEnd", "session_id", json!(["run-1"])),
    ] {
        assert_eq!(json!(fields(event, key)), expected, "{event}");
    }
    // The member and the lead get there in either order.
    for (event, key, mut expected) in
        [("SubagentStop", "agent_type", ["ann", "bo"]), ("TaskCompleted", "task_id", ["t1", "t2"])]
    {
        if fields(event, key) != expected {
            expected.reverse();
        }
        assert_eq!(fields(event, key), expected, "{event}");
    }
    assert_eq!(fields("TaskCreated", "task_subject")[1], "Sums");
    assert_eq!(fields("SubagentStart", "subagent_depth"), [1, 1]);
}

#[test]
fn plain_output_is_context_at_the_start_and_a_request_can_be_blocked() {
    let (world, server) = (World::new(), Server::start(|asked| say(&asked.mail())));
    with_hooks(
        &world,
        &[
            ("SessionStart", "startup|resume", "echo welcome"),
            ("UserPromptSubmit", "ignored", "jq -r '.prompt | length'"),
        ],
    );
    assert_eq!(
        world.run(&server).ok(),
        "<guildhall:hook>\nwelcome\n</guildhall:hook>\n<guildhall:hook>\n11\n</guildhall:hook>\nDo the job.\n"
    );
    with_hooks(&world, &[("UserPromptSubmit", "", "echo not today; exit 2")]);
    let ran = world.run(&server);
    assert_has(&ran.stderr, "error: a hook blocked the request: not today");
    assert_eq!((ran.status, server.requests().len()), (1, 1));
}

#[test]
fn a_stop_hook_reads_its_own_transcript_and_keeps_the_member_working() {
    let world = World::new();
    let hook = r#"last=$(grep '"role":"assistant"' "$(jq -r .transcript_path)" | tail -1 | jq -r '.message.content[0].text')
                  [ "$last" = 3 ] || echo "{\"decision\": \"block\", \"reason\": \"after $last\"}""#;
    with_hooks(&world, &[("Stop", "", hook), ("SubagentStop", "general-purpose", hook)]);
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("general-purpose", 1) => calls([
            ("Agent", json!({"prompt": "Count."})),
            bash("echo > /session/transcript.jsonl"),
        ]),
        (_, turn) => say(&turn.to_string()),
    });
    assert_eq!(world.run(&server).ok(), "3\n");
    let lead = server.last("general-purpose");
    assert_eq!(lead.results()[0], "3");
    assert_has(&lead.results()[1], "may not write /session/transcript.jsonl");
    assert!(lead.latest().contains("after 2") && !lead.mail().contains("after 1"));
}

#[test]
fn continue_false_on_stop_means_opposite_things_in_the_two_dialects() {
    let world = World::new();
    with_hooks(
        &world,
        &[("Stop", "", r#"jq -c '{"continue": .stop_hook_active, "reason": "go on"}'"#)],
    );
    let server = Server::start(|asked| say(&asked.turn.to_string()));
    assert_eq!(world.run(&server).ok(), "2\n");
    std::fs::rename(world.path("package/.codebuddy-plugin"), world.path("package/.claude-plugin"))
        .unwrap();
    assert_eq!(world.run(&server).ok(), "1\n");
}

#[test]
fn a_hook_can_keep_a_task_from_being_made_or_completed() {
    let world = World::team();
    with_hooks(
        &world,
        &[
            ("TaskCreated", "", "! grep -q Secret || { echo no; exit 2; }"),
            ("TaskCompleted", "", "echo untested; exit 2"),
        ],
    );
    let create = |subject| ("TaskCreate", json!({"subject": subject}));
    let set = |status| ("TaskUpdate", json!({"taskId": "t1", "status": status}));
    assert_eq!(
        world.tools(&[create("Secret"), create("Open"), set("completed"), set("deleted")]),
        [
            "Error: a hook blocked this call: no",
            "t1 is ready, and waits for a member to claim it.",
            "Error: a hook blocked this call: untested",
            "t1 is cancelled."
        ]
    );
}

#[test]
fn a_prompt_hook_asks_the_model_with_no_tools_where_its_condition_holds() {
    let world = World::new();
    let hook = json!({"type": "prompt", "prompt": "Is it safe? $ARGUMENTS", "if": "Bash(rm:*)"});
    world.file("package/hooks/hooks.json", json!({"PreToolUse": [{"hooks": [hook]}]}).to_string());
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("hook", _) if asked.mail().contains("-rf") => {
            say("Hmm {no}.\n```json\n{\"ok\": false, \"reason\": \"too wide\"}\n```")
        }
        ("hook", _) => say(r#"{"ok": true}"#),
        (_, 1) => calls([bash("touch a b"), bash("rm a"), bash("cd . && rm -rf b")]),
        (_, 2) => call("Glob", json!({"pattern": "*"})),
        _ => say("Done."),
    });
    let ran = finish(world.run_command(&server).args(["--record", "../run"]));
    assert_has(&ran.stderr, "general-purpose: 3 replies, 500 tokens in");
    assert_eq!(
        server.last("general-purpose").results()[2..],
        ["Error: a hook blocked this call: too wide", "/workspace/b"]
    );
    assert!(
        server.last("hook").tools().is_empty()
            && server.last("hook").mail().starts_with("Is it safe? {")
    );
    assert_lacks(&server.last("hook").system, "sandbox");
    finish(&mut world.on_package("run", &["Do the job.", "--replay", "../run"])).ok();
}
