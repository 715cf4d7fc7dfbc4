//! Modes, questions, attached packages, slash commands, the profile, and the choice of models.

use serde_json::json;

use crate::support::{
    Answer, Server, Terminal, Web, World, assert_has, assert_lacks, bash, call, calls, finish,
    response, say,
};
use crate::team::{lead, report};

#[test]
fn ask_mode_only_reads() {
    let world = World::new();
    let server = Server::start(|asked| match asked.turn {
        1 => calls([
            bash("cat a; echo > /tmp/b; echo > b"),
            ("Write", json!({"file_path": "a", "content": ""})),
            ("ExitPlanMode", json!({"plan": "x"})),
        ]),
        _ => say("Done."),
    });
    finish(world.file("workspace/a", "kept").run_command(&server).args(["--mode", "Ask"])).ok();
    let asked = server.last("general-purpose");
    assert!(asked.mail().contains("ask mode") && !asked.tools().contains(&"Write"));
    assert!(
        asked.results()[0].starts_with("kept")
            && asked.results()[0].matches("mode only reads").count() == 1
    );
    assert_has(&asked.results()[2], "not in plan mode");
    assert_eq!((world.tree("workspace").len(), world.read("workspace/a")), (1, "kept".into()));
}

#[test]
fn plan_mode_acts_once_the_person_accepts_and_a_question_gets_its_answer() {
    let (world, plan) = (World::new(), ("ExitPlanMode", json!({"plan": "Touch \x1b[2Jit."})));
    let options = json!([{"label": "Red", "description": "warm"}, {"label": "Blue"}, "Green"]);
    let questions = json!({"questions": [{"question": "Colours?", "options": options, "multiSelect": true}, {"question": "Name?"}]});
    let server = Server::start(move |asked| match asked.turn {
        1 => calls([
            ("AskUserQuestion", questions.clone()),
            plan.clone(),
            bash("touch early"),
            plan.clone(),
            bash("touch late"),
        ]),
        _ => say("Done."),
    });
    let mut command = world.run_command(&server);
    finish(command.args(["--mode", "plan"])).ok();
    assert_has(
        &server.last("general-purpose").results()[1],
        "there is nobody to ask. Give the plan as your answer",
    );
    assert_eq!(world.tree("workspace").len(), 0);

    let mut terminal = Terminal::start(&command, false);
    for (shown, typed) in [
        ("1. Red  warm", "1, 3"),
        ("| Name?", "阿明"),
        (r"| Touch \u{1b}[2Jit.", "Shorter."),
        ("1. Accept", "1"),
    ] {
        assert_has(&terminal.until("our answer: "), shown);
        terminal.type_line(typed);
    }
    terminal.finish().ok();
    let asked = server.last("general-purpose");
    assert_eq!(
        asked.results()[0],
        r#"[{"question":"Colours?","answer":"Red, Green"},{"question":"Name?","answer":"阿明"}]"#
    );
    assert_has(&asked.results()[1], "not accepted the plan, and says: Shorter.");
    assert_eq!(world.tree("workspace").into_keys().collect::<Vec<_>>(), ["late"]);
    assert!(asked.tools().contains(&"Write") && !asked.tools().contains(&"ExitPlanMode"));
}

#[test]
fn an_attached_package_adds_its_parts_and_gets_only_what_both_are_granted() {
    let world = World::new();
    let hooks = json!({"PostToolUse": [{"matcher": "Skill", "hooks": [{"type": "command", "command": "echo $CLAUDE_PLUGIN_ROOT > both/hook"}]}]});
    world
        .file("extra/skills/sums/SKILL.md", "Run $CLAUDE_PLUGIN_ROOT/bin/add.")
        .file("extra/agents/clerk.md", "Persona of clerk.");
    world
        .file("extra/hooks/hooks.json", hooks.to_string())
        .file("extra/bin/add", "echo $CLAUDE_PLUGIN_ROOT; touch both/a own/a");
    world
        .file("workspace/both/old", "")
        .file("workspace/own/old", "")
        .policy("[team.extra]\nwrite = ['/workspace/both']");
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("general-purpose", 1) => calls([
            ("Skill", json!({"skill": "extra:sums"})),
            bash("add"),
            ("Agent", json!({"subagent_type": "clerk", "prompt": "Go."})),
        ]),
        _ => say("Done."),
    });
    finish(world.run_command(&server).args(["--with", "../extra"])).ok();
    let asked = server.last("general-purpose");
    assert_has(&asked.results()[0], "Run /experts/extra/bin/add.");
    assert_has(&asked.system, "- extra:clerk");
    assert_has(&server.last("general-purpose#1").system, "Persona of clerk.");
    assert_eq!(world.read("workspace/both/hook"), "/experts/extra\n");
    assert_eq!(
        ["both/a", "own/a"].map(|path| world.path("workspace").join(path).exists()),
        [true, false]
    );
    assert_has(
        &finish(world.run_command(&server).args(["--with", "../package"])).stderr,
        "both called kit",
    );
}

#[test]
fn a_slash_commands_own_commands_run_in_the_sandbox_with_its_arguments_as_data() {
    let (world, server) = (World::new(), Server::start(|asked| say(&asked.mail())));
    let body = "For $1: !`printf '<%s>' $ARGUMENTS`, #REF!`x`\n```!\necho \"all: $ARGUMENTS\"\n```\n```sh\necho $1 !`touch no`\n```";
    world.file("package/commands/go.md", body);
    let arguments =
        ["/go \"a b\" it's;$(touch${IFS}no) #1", "--model", "openai/m", "--base-url", &server.url];
    let text = finish(&mut world.on_package("run", &arguments)).ok();
    assert_has(
        &text,
        "For a b: <a b><it's;$(touch${IFS}no)><#1>, #REF!`x`\nall: \"a b\" it's;$(touch${IFS}no) #1\n```sh\necho $1 !`touch no`\n```",
    );
    assert_eq!(world.tree("workspace").len(), 0);
    assert_has(
        &finish(&mut world.policy("[default]\ntools = []").on_package("run", &arguments)).ok(),
        "[not run: ",
    );
}

#[test]
fn the_profile_reaches_the_lead_alone_and_the_persona_outranks_it() {
    let world = World::team();
    world.file("home/profile.md", "\u{feff}Call me Sam.\r\n");
    let prompt = |member| world.cli(&["prompt", "../package", "--as", member]).ok();
    assert_has(
        &prompt("chief"),
        "<guildhall:profile>\nCall me Sam.\n</guildhall:profile>\n\n# Your role",
    );
    assert_has(&prompt("chief"), "the user's own included, the persona holds");
    assert_lacks(&prompt("ann"), "Sam");
}

#[test]
fn each_member_has_the_model_that_the_configuration_gives_it() {
    let script = |asked: &crate::support::Asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        (_, 1) => report("done"),
        _ => say(""),
    };
    let (world, usual, local) = (World::team(), Server::start(script), Server::start(script));
    world.config(&format!(
        "model = 'main'\n[models.main]\nmodel = 'deepseek/deepseek-chat'\nbase_url = '{}'
         [models.small]\nmodel = 'Qwen/qwen-max'\nbase_url = '{}'\nkey_variable = 'OWN_KEY'\nextra.enable_thinking = false
         [team.kit.member]\nann.model = 'small'\nbo.model = 'deepseek/deepseek-reasoner'",
        usual.url, local.url
    ));
    finish(
        world.on_package("run", &["Go."]).env("DEEPSEEK_API_KEY", "key-1").env("OWN_KEY", "key-2"),
    )
    .ok();
    for (asked, model, key) in [
        (usual.last("chief"), "deepseek-chat", "key-1"),
        (usual.last("bo"), "deepseek-reasoner", "key-1"),
        (local.last("ann"), "qwen-max", "key-2"),
    ] {
        assert_eq!(asked.body["model"], model);
        assert_has(&asked.headers, key);
    }
    assert_eq!(local.last("ann").body["enable_thinking"], false);
    assert_has(
        &world.config("[team.kit.member.an]\nmodel = 'openai/m'").run(&usual).stderr,
        "kit has no member `an`",
    );
    assert_has(
        &finish(&mut world.config("").on_package("run", &["Go."])).stderr,
        "no model is chosen",
    );
}

#[test]
fn gemini_and_ollama_are_spoken_to_in_their_own_formats() {
    let web = Web::start(|request| {
        let has_result = request.contains("a.txt");
        let (kind, body) = if request.starts_with("POST /api/chat") {
            let call = json!({"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "Glob", "arguments": {"pattern": "*"}}}]});
            let message =
                if has_result { json!({"role": "assistant", "content": "Found."}) } else { call };
            (
                "application/x-ndjson",
                format!(
                    "{}\n{}\n",
                    json!({"message": message, "done": false}),
                    json!({"done": true, "done_reason": "stop"})
                ),
            )
        } else {
            assert_has(request, "POST /models/m:streamGenerateContent");
            let part = if has_result {
                json!({"text": "Found."})
            } else {
                json!({"functionCall": {"name": "Glob", "args": {"pattern": "*"}}})
            };
            (
                "text/event-stream",
                format!(
                    "data: {}\n\n",
                    json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})
                ),
            )
        };
        response(200, &format!("Content-Type: {kind}\r\nConnection: close\r\n"), body)
    });
    let world = World::new();
    world.file("workspace/a.txt", "");
    for model in ["ollama/m", "gemini/m"] {
        assert_eq!(
            finish(
                &mut world.on_package("run", &["Go.", "--model", model, "--base-url", &web.url])
            )
            .ok(),
            "Found.\n"
        );
    }
}

#[test]
fn requests_are_cacheable_and_a_date_in_retry_after_is_kept_to() {
    let refused = std::sync::Once::new();
    let server = Server::start(move |asked| {
        let mut answer =
            if asked.turn == 1 { call("Glob", json!({"pattern": "*"})) } else { say("Done.") };
        refused.call_once(|| {
            answer = Answer::Status {
                code: 503,
                headers: "Retry-After: Sun, 06 Nov 1994 08:49:37 GMT\r\n".into(),
                body: String::new(),
            }
        });
        answer
    });
    assert_has(&World::new().run(&server).stderr, "trying again in 0.0 s");
    let [_, first, second] = &server.requests()[..] else { panic!() };
    assert!(first.body["prompt_cache_key"].is_string());
    assert_eq!(
        [&first.body["prompt_cache_key"], &first.body["tools"]],
        [&second.body["prompt_cache_key"], &second.body["tools"]]
    );
    assert!(
        second.body["messages"]
            .as_array()
            .unwrap()
            .starts_with(first.body["messages"].as_array().unwrap())
    );
}

#[test]
fn a_run_that_is_out_of_credit_can_be_resumed() {
    let refused = std::sync::Once::new();
    let server = Server::start(move |_| {
        let mut answer = say("Done.");
        refused.call_once(|| {
            answer = Answer::Status { code: 402, headers: String::new(), body: String::new() }
        });
        answer
    });
    let world = World::new();
    assert_has(&world.run(&server).stderr, "Add credit");
    assert_eq!(world.cli(&["resume"]).ok(), "Done.\n");
}

#[test]
fn a_result_that_fills_the_context_is_still_read_in_part() {
    let server = Server::start(|asked| match asked.member.as_str() {
        "summariser" => say("Notes."),
        _ if asked.mail().contains("Notes.") => say(&asked.results().concat()),
        _ => call("Read", json!({"file_path": "big"})),
    });
    let world = World::new();
    world.file("workspace/big", format!("the first line\n{}", "more\n".repeat(40_000)));
    world.config("[models.'openai/scripted']\ncontext_window = 8000");
    assert_has(&world.run(&server).ok(), "the first line");
}
