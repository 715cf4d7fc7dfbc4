//! The wire formats, and what a flaky server does to a run.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::{Answer, Server, World, assert_has, calls, finish, say};

fn events(chunks: &[Value]) -> Answer {
    let chunks = chunks.iter().map(|choice| format!("data: {}", json!({"choices": [choice]})));
    Answer::Events(chunks.chain(["data: [DONE]".into()]).collect())
}

#[test]
fn anthropic_gets_its_own_format() {
    let world = World::new();
    let server = Server::start(|asked| match asked.turn {
        1 => calls([
            ("Bash", json!({"command": "echo 一"})),
            ("Bash", json!({"command": "echo 二"})),
        ]),
        _ => say("完成。"),
    });
    let arguments = [
        "Go.",
        "--model",
        "anthropic/claude-test",
        "--base-url",
        server.url.trim_end_matches("/v1"),
    ];
    let ran = finish(world.on_package("run", &arguments).env("ANTHROPIC_API_KEY", "key-1"));
    assert_has(&ran.stderr, "200 tokens in, 14 out");
    assert_eq!(ran.ok(), "完成。\n");
    let asked = server.last("general-purpose");
    assert_eq!(
        (asked.path.as_str(), &asked.body["model"], &asked.body["stream"]),
        ("/v1/messages", &json!("claude-test"), &json!(true))
    );
    assert_has(&asked.headers, "x-api-key: key-1");
    assert_eq!(asked.body["tools"][0]["input_schema"]["required"], json!(["file_path"]));
    let result = |id, text| json!({"type": "tool_result", "content": text, "tool_use_id": id});
    let mut last = result("toolu_1_1", "二");
    last["cache_control"] = json!({"type": "ephemeral"});
    assert_eq!(
        asked.body["messages"][2],
        json!({"role": "user", "content": [result("toolu_1_0", "一"), last]})
    );
}

#[test]
fn openai_gets_the_key_the_name_and_its_reasoning_back() {
    let server = Server::start(|asked| match asked.turn {
        // This server numbers its calls from 1.
        1 => events(&[
            json!({"delta": {"reasoning_content": "Hmm."}}),
            json!({"delta": {"tool_calls": [{"index": 1, "id": "c", "function": {"name": "Bash", "arguments": "{\"command\":"}}]}}),
            json!({"delta": {"tool_calls": [{"index": 1, "function": {"arguments": "\"echo once\"}"}}]}}),
        ]),
        _ => say("Done."),
    });
    let arguments = ["Go.", "--model", "openai/org/model-max", "--base-url", &server.url];
    finish(World::new().on_package("run", &arguments).env("OPENAI_API_KEY", "key-2\r\n")).ok();
    let asked = server.last("general-purpose");
    assert_eq!(
        (asked.path.as_str(), &asked.body["model"]),
        ("/v1/chat/completions", &json!("org/model-max"))
    );
    assert_has(&asked.headers, "authorization: Bearer key-2\r\n");
    assert_eq!(asked.body["messages"][2]["reasoning_content"], "Hmm.");
    assert_eq!(asked.results(), ["once"]);
}

/// Scenario 13, with `tools`.
#[test]
fn a_429_a_500_and_a_cut_stream_are_retried() {
    let attempts = AtomicUsize::new(0);
    let server = Server::start(move |_| match attempts.fetch_add(1, Relaxed) {
        0 => Answer::Events(vec![format!(
            "data: {}",
            json!({"choices": [{"delta": {"content": "Half"}}]})
        )]),
        attempt @ 1..=2 => Answer::Status {
            code: [429, 500][attempt - 1],
            headers: "retry-after: 0.01\r\n".into(),
            body: String::new(),
        },
        _ => say("Whole."),
    });
    let ran = World::new().run(&server);
    assert_has(&ran.stderr, "trying again in 0.0 s: 429");
    assert_eq!(ran.ok(), "Whole.\n");
}

#[test]
fn a_reply_that_the_server_gave_up_on_is_not_the_answer() {
    let attempts = AtomicUsize::new(0);
    let server = Server::start(move |_| match attempts.fetch_add(1, Relaxed) {
        0 => events(&[json!({"delta": {"content": "Half"}, "finish_reason": "error"})]),
        // This one has a null error, and no `[DONE]`.
        _ => Answer::Events(vec![format!(
            "data: {}",
            json!({"error": null, "choices": [{"delta": {"content": "Whole."}, "finish_reason": "stop"}]})
        )]),
    });
    assert_eq!(World::new().run(&server).ok(), "Whole.\n");

    let plain =
        Server::start(|_| Answer::Status { code: 200, headers: String::new(), body: "{}".into() });
    assert_has(&World::new().run(&plain).stderr, "that the server streams");
}

#[test]
fn an_answer_cut_at_the_length_limit_is_continued() {
    let server = Server::start(|asked| match asked.turn {
        1 => {
            events(&[json!({"delta": {"content": "The first half, "}, "finish_reason": "length"})])
        }
        _ => say("and the second."),
    });
    assert_eq!(World::new().run(&server).ok(), "The first half, and the second.\n");
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::start(|_| say("Got the key."));
    let location = format!("location: {}/chat/completions\r\n", elsewhere.url);
    let server = Server::start(move |_| Answer::Status {
        code: 307,
        headers: location.clone(),
        body: String::new(),
    });
    assert_eq!(World::new().run(&server).status, 1);
    assert!(elsewhere.requests().is_empty());
}
