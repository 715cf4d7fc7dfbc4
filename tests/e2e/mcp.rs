//! The MCP server, through the official TypeScript SDK's client.

use serde_json::json;

use crate::support::{CANARY, Server, World, assert_has, bash, calls, client, finish, say};

#[test]
#[ignore = "needs Node and @modelcontextprotocol/sdk"]
fn a_client_uses_an_experts_prompts_resources_and_tools() {
    let world = World::team();
    world
        .file("package/skills/总计/SKILL.md", "---\nname: 总计\ndescription: Adds up.\n---\nRun add.py.")
        .file("package/commands/greet.md", "---\ndescription: Greets.\n---\nGreet $ARGUMENTS, !`echo twice`.")
        .file("package/hooks/hooks.json", json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [
            {"type": "command", "command": "if grep -q forbidden; then echo Not that. >&2; exit 2; fi"}
        ]}]}}).to_string())
        .file("workspace/.env", CANARY)
        .file("outside", CANARY)
        .policy("[team.kit.member.ann]\ndeny.write = ['/workspace']");
    let server = Server::start(|asked| match asked.turn {
        1 => calls([bash("echo made > team.txt")]),
        _ => say("See /workspace/team.txt"),
    });
    let mut own = world.on_package("mcp", &[]);
    let text = |it: &std::ffi::OsStr| it.to_str().unwrap().to_owned();
    let launch = json!({
        "command": text(own.get_program()),
        "args": own.get_args().map(text).collect::<Vec<_>>(),
        "env": own.get_envs().map(|(name, value)| (text(name), text(value.unwrap()).into())).collect::<serde_json::Map<_, _>>(),
        "cwd": world.path("workspace"),
    });
    finish(client("mcp.cjs").args([&launch.to_string(), &server.url])).ok();

    assert_has(&world.cli(&["audit", "1", "--kind", "denial"]).ok(), "/workspace/.env");
    world.cli(&["undo", "1"]).ok();
    assert!(!world.path("workspace/a.txt").exists());
    assert_has(&finish(own.args(["--as", "nobody"])).stderr, "nobody");
}
