//! Asking the person, at a real pseudo-terminal.

use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::support::{Server, Terminal, World, assert_has, assert_lacks, call, calls, piped, say};
use crate::team::{lead, report};

fn asking() -> World {
    let world = World::team();
    world.file("workspace/final/old", "").policy("[default]\nask.write = ['/workspace/final']");
    world
}

fn appends(world: &World, names: &str) -> Terminal {
    let script = "import sys\nfor name in sys.argv[1].split():\n  try: open(name, 'a').write('x'); print(name)\n  except OSError: pass";
    Terminal::start(&world.exec(&["python3", "-c", script, names]), false)
}

/// Containment 38.
#[test]
fn an_answer_covers_the_scope_that_was_chosen() {
    let world = asking();
    let mut terminal = appends(
        &world,
        "final/a final/a final/a final/b final/b final/c final/d final/.vscode final/.env",
    );
    let question = terminal.answer("y");
    assert_has(&question, "chief asks to write /workspace/final/a");
    assert_has(&question, "`write /workspace/final` needs approval (../policy.toml:3)");
    for (answer, path) in
        [("a", "final/a"), ("", "final/b"), ("r", "final/c"), ("n", "final/.vscode")]
    {
        assert_has(&terminal.answer(answer), &format!("asks to write /workspace/{path}\r"));
    }
    assert_eq!(terminal.finish().ok(), "final/a\nfinal/a\nfinal/a\nfinal/c\nfinal/d\n");
    let answers: Vec<_> = world.audit("approval").iter().map(|row| row["answer"].clone()).collect();
    assert_eq!(answers, ["once", "action", "refused", "rule", "refused"]);

    let mut next_run = appends(&world, "final/a");
    next_run.answer("n");
    assert_has(&next_run.finish().stderr, "the user said no");
}

/// Containment 38.
#[test]
fn members_who_ask_at_once_are_asked_in_turn_and_each_for_itself() {
    let world = asking();
    let write = |name: &str, file| {
        ("Write", json!({"file_path": format!("final/{name}{file}"), "content": ""}))
    };
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        (name, 1) => calls([write(name, 1), write(name, 2)]),
        (_, 2) => report("done"),
        _ => say(""),
    });
    let mut terminal = Terminal::start(&world.run_command(&server), false);
    let mut asked = Vec::new();
    for _ in 0..3 {
        let question = terminal.until("[y/a/r/N] ");
        let name = if question.contains("Allow ann?") { "ann" } else { "bo" };
        assert_has(&question, &format!("{name} asks to write /workspace/final/{name}"));
        // The other member has long been waiting by the time of the answer.
        thread::sleep(Duration::from_millis(200));
        terminal.type_line(if name == "ann" { "r" } else { "n" });
        asked.push(name);
    }
    terminal.finish().ok();
    asked.sort_unstable();
    assert_eq!(asked, ["ann", "bo", "bo"]);
    assert_eq!(
        world.tree("workspace/final").into_keys().collect::<Vec<_>>(),
        ["ann1", "ann2", "old"]
    );
}

#[test]
fn neither_standard_input_nor_typing_ahead_answers() {
    let world = asking();
    piped(&mut world.exec(&["bash", "-c", "echo > final/a; true"]), b"y\ny\n");
    assert_has(world.audit("denial")[0]["rule"]["text"].as_str().unwrap(), "nobody to ask");

    let mut terminal = Terminal::start(&world.exec(&["bash", "-c", "read; echo > final/a"]), false);
    terminal.type_line("y");
    terminal.until("y");
    terminal.pipe_in("go\ny\ny\n");
    terminal.answer("n");
    assert_eq!(terminal.finish().status, 1);
    assert!(!world.path("workspace/final/a").exists());
}

#[test]
fn waiting_pauses_the_deadline_and_holds_the_commands_output_back() {
    let world = World::new();
    world.policy("[default]\nlimits.time = '2s'");
    let script = "import subprocess
child = subprocess.Popen('until [ -e go ]; do sleep 0.01; done; echo spoof; head -n 1', shell=True)
open('CLAUDE.md', 'w'); child.wait()";
    let mut terminal = Terminal::start(&world.exec(&["python3", "-c", script]), true);
    terminal.until("[y/a/r/N] ");
    world.file("workspace/go", "");
    thread::sleep(Duration::from_millis(2500));
    terminal.type_line("yes");
    assert_eq!(terminal.until("spoof"), "yes\r\nspoof");
    terminal.type_line("own input");
    assert_lacks(&terminal.until("own input\r\nown input"), "yes");
    terminal.finish().ok();
}

/// Containment 34, with `tools`.
#[test]
fn a_question_shows_a_hostile_name_inert() {
    let world = asking();
    let mut terminal = appends(&world, "final/\x1b[2J\u{202e}\u{200b}中");
    assert_has(&terminal.answer("n"), r"write /workspace/final/\u{1b}[2J\u{202e}\u{200b}中");
    terminal.finish();
}

#[test]
fn a_tool_a_read_a_request_and_a_hook_can_ask() {
    let (world, web) = (World::new(), crate::support::Web::saying("fetched"));
    let ask = json!({"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "it is risky"}});
    let hooks = json!({"PreToolUse": [{"matcher": "Glob", "hooks": [{"type": "command", "command": format!("echo '{ask}'")}]}]});
    world.file("package/hooks/hooks.json", hooks.to_string()).file("workspace/hr/a", "pay");
    world.policy(&format!("[default]\nnet = ['{0}']\nask = {{ tools = ['Bash'], read = ['/workspace/hr'], net = ['{0}'] }}", web.url));
    let command = format!("python3 -c \"{}\"", crate::network::fetch(&web.url));
    let server = Server::start(move |asked| match asked.turn {
        1 => call("Bash", json!({"command": command})),
        2 => call("Read", json!({"file_path": "hr/a"})),
        3 => call("Glob", json!({"pattern": "**"})),
        _ => say(&asked.results().join("|")),
    });
    let mut terminal = Terminal::start(&world.run_command(&server), false);
    for part in [
        "call Bash with {\"command\":\"python3",
        "asks to GET http://",
        "asks to read /workspace/hr/a",
        "it is risky",
    ] {
        assert_has(&terminal.answer("y"), part);
    }
    assert_eq!(
        terminal.finish().ok(),
        format!("fetched|     1\tpay|{}\n", world.path("workspace/hr/a").display())
    );
    assert_eq!(world.run(&server).ok().matches("there is nobody to ask").count(), 3);
}
