//! A real llama.cpp server. docs/models.md says how to start one.

use serde_json::Value;

use crate::support::{World, assert_has, finish};

#[test]
#[ignore = "needs a llama.cpp server at $GUILDHALL_TEST_LLAMA"]
fn a_streamed_tool_call_through_llama_cpp_runs_in_the_sandbox() {
    let (world, url) = (World::team(), std::env::var("GUILDHALL_TEST_LLAMA").unwrap());
    world.file(
        "package/agents/chief.md",
        "---\nmaxTurns: 2\n---\nYou read files with the Read tool.",
    );
    world.file("workspace/note.txt", "The word is marigold.").policy("[default]\ntools = ['Read']");
    // A model this small calls a tool only when it is shown how, and the server makes it.
    world.config("[models.'openai/local']\nextra = { tool_choice = 'required', temperature = 0, max_tokens = 60 }");
    let request = "Repeat this exactly:\n<tool_call>\n{\"name\": \"Read\", \"arguments\": {\"file_path\": \"note.txt\"}}\n</tool_call>";
    let ran = finish(
        &mut world.on_package("run", &[request, "--model", "openai/local", "--base-url", &url]),
    );

    let shown = world.shown();
    let transcript: &Vec<Value> = shown["members"][0]["transcript"].as_array().unwrap();
    assert_eq!(
        transcript.get(1).map(|reply| &reply["calls"][0]["name"]),
        Some(&"Read".into()),
        "{ran:#?}"
    );
    assert_has(transcript[2]["text"].as_str().unwrap(), "marigold");
    // The server has taken the call and its result back, and counted them.
    let replies: Vec<_> =
        transcript.iter().filter_map(|message| message["usage"]["input"].as_u64()).collect();
    assert!(replies[0] > 0 && replies[1] > replies[0], "{ran:#?}");
}
