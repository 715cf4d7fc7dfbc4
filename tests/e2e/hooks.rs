//! PreToolUse and PostToolUse hooks. The example team's component is tested with `demo`.

use serde_json::{Value, json};

use crate::support::{MANIFEST, Server, World, assert_has, assert_lacks, call};

fn with_hook(world: &World, event: &str, matcher: &str, hook: Value) {
    world.file(
        "package/hooks/hooks.json",
        json!({"hooks": {event: [{"matcher": matcher, "hooks": [hook]}]}}).to_string(),
    );
}

fn before(command: &str) -> World {
    let world = World::new();
    with_hook(
        &world,
        "PreToolUse",
        "Write",
        json!({"type": "command", "command": command, "timeout": 2}),
    );
    world
}

fn answering(output: Value) -> World {
    before(&format!("echo '{output}'"))
}

/// The tool's result, and whether it ran.
fn write(world: &World) -> (String, bool) {
    (
        world.tool("Write", json!({"file_path": "a", "content": "x"})),
        world.path("workspace/a").exists(),
    )
}

#[test]
fn a_hook_reads_the_event_and_can_comment() {
    let world = World::new();
    let script = "import json, sys\nevent = json.load(sys.stdin)\n\
        keys = 'hook_event_name', 'cwd', 'tool_name', 'tool_input', 'tool_response', 'tool_result'\n\
        print(json.dumps({'hookSpecificOutput': {'additionalContext': str([event[key] for key in keys])}}))";
    world.file("package/hooks/after.py", script);
    with_hook(
        &world,
        "PostToolUse",
        "*",
        json!({"type": "command", "command": "python3 ${CODEBUDDY_PLUGIN_ROOT}/hooks/after.py"}),
    );
    assert_eq!(
        world.tool("Bash", json!({"command": "echo hi"})),
        "hi\n\n<guildhall:hook>\n['PostToolUse', '/workspace', 'Bash', {'command': 'echo hi'}, 'hi', 'hi']\n</guildhall:hook>"
    );
    assert_eq!(world.audit("hook")[0]["outcome"], "proceed");
}

#[test]
fn a_hook_blocks_by_status_or_by_json() {
    let specific = |decision| json!({"hookSpecificOutput": {"permissionDecision": decision, "permissionDecisionReason": "too risky"}});
    for world in [
        before("echo too risky >&2; exit 2"),
        answering(specific("deny")),
        answering(json!({"decision": "block", "reason": "too risky"})),
    ] {
        let (result, ran) = write(&world);
        assert!(
            result.starts_with("Error: a hook blocked this call")
                && result.ends_with("too risky")
                && !ran,
            "{result}"
        );
        assert_eq!(world.tool("Bash", json!({"command": "echo unmatched"})), "unmatched");
    }
}

#[test]
fn a_broken_hook_is_reported_and_one_that_cannot_start_blocks() {
    for (command, outcome) in [
        ("exit 1", "failed: exit status 1: "),
        ("sleep 99", "failed: stopped at its time limit of 2s"),
    ] {
        let world = before(command);
        assert!(write(&world).1);
        assert_eq!(world.audit("hook")[0]["outcome"], outcome);
    }
    let world = World::new();
    world.file("package/bad.wasm", b"\0asm\x0d\0\x01\0garbage");
    for path in ["absent.wasm", "bad.wasm"] {
        with_hook(&world, "PreToolUse", "", json!({"type": "component", "path": path}));
        let (result, ran) = write(&world);
        assert!(result.contains("it could not start") && !ran, "{result}");
    }
}

/// Containment 37.
#[test]
fn a_rewrite_is_judged_again_and_allow_grants_nothing() {
    let rewriting = |path| {
        answering(
            json!({"hookSpecificOutput": {"permissionDecision": "allow", "updatedInput": {"file_path": path, "content": "new"}}}),
        )
    };
    let world = rewriting("b");
    assert!(!write(&world).1);
    assert_eq!(world.read("workspace/b"), "new");
    let world = rewriting(".envrc");
    assert_has(&write(&world).0, "may not write /workspace/.envrc");
    assert!(!world.path("workspace/.envrc").exists());
}

#[test]
fn a_hook_has_its_members_rights_and_no_more() {
    let world = before("cat .env >&2; exit 2");
    world.file("workspace/.env", "canary");
    let (result, _) = write(&world);
    assert_lacks(&result, "canary");
    assert_has(&result, "may not read /workspace/.env");
}

#[test]
fn the_manifests_folder_sets_the_dialect() {
    let world = World::new();
    let hook = json!({"type": "command", "command": "echo out; echo err >&2; exit 2"});
    with_hook(&world, "PreToolUse", "Writ", hook.clone());
    assert!(write(&world).0.ends_with("call: out"));

    std::fs::rename(world.path(MANIFEST).parent().unwrap(), world.path("package/.claude-plugin"))
        .unwrap();
    assert!(write(&world).1);
    with_hook(&world, "PreToolUse", "Edit|Write", hook);
    assert!(write(&world).0.ends_with("call: err"));
}

#[test]
fn a_hook_can_stop_the_run_and_one_that_is_not_run_is_named() {
    let server = Server::start(|_| call("Write", json!({"file_path": "a", "content": ""})));
    let world = answering(json!({"continue": false, "stopReason": "enough"}));
    let ran = world.run(&server);
    assert_eq!((ran.status, server.requests().len()), (1, 1));
    assert_has(&ran.stderr, "error: a hook stopped it: enough");

    with_hook(&world, "FullMoon", "", json!({"type": "command", "command": "true"}));
    assert_has(
        &world.run(&Server::start(|_| crate::support::say("Done."))).stderr,
        "are not run (FullMoon)",
    );
}
