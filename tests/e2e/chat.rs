//! `chat`, from a pipe and at a pseudo-terminal.

use std::process::Command;

use serde_json::json;

use crate::support::{
    MANIFEST, Server, Terminal, World, assert_has, assert_lacks, bash, calls, eventually, piped,
    say,
};

fn chat(world: &World, server: &Server, package: &[&str]) -> Command {
    world
        .guildhall(&[&["chat", "--model", "openai/m", "--base-url", &server.url], package].concat())
}

#[test]
fn switching_and_dropping_the_expert_swap_the_prompt_and_the_sandbox_and_keep_the_conversation() {
    let world = World::team();
    let server = Server::start(|asked| match asked.latest() {
        latest if latest.ends_with("look") => calls([bash("ls /experts")]),
        latest => say(&format!("{} sees {latest}", asked.member)),
    });
    let input = "\u{feff}look\r\n/expert ../absent\n/expert ../package\nlook\n/expert\n\nlook\n";
    let output =
        String::from_utf8(piped(&mut chat(&world, &server, &[]), input.as_bytes())).unwrap();
    assert_eq!(
        output,
        "general-purpose sees assistant\nchief sees kit\ngeneral-purpose sees assistant\n"
    );
    let (chief, last) = (server.last("chief"), server.last("general-purpose"));
    assert!(
        chief.system.contains("Persona of chief.")
            && chief.mail().contains("<expert_selection state=\"active\">")
    );
    assert_has(&last.mail(), "<expert_selection state=\"cancelled\">");
    assert_lacks(&last.system, "Persona of chief.");
    assert_eq!(last.results(), ["assistant", "kit", "assistant"]);
}

#[test]
fn quick_prompts_modes_compaction_and_resuming() {
    let world = World::new();
    let prompts = json!([{"en": "Hello.", "zh": "你好。"}, "Plain."]);
    world.file(
        MANIFEST,
        json!({"name": "kit", "defaultInitPrompt": prompts[0], "quickPrompts": prompts})
            .to_string(),
    );
    let server = Server::start(|asked| match asked.latest() {
        _ if asked.member == "summariser" => say("They greeted."),
        latest if latest.ends_with("write") => calls([bash("touch a")]),
        latest => say(latest.lines().last().unwrap()),
    });
    let mut command = chat(&world, &server, &["../package"]);
    let output =
        piped(command.env("LANG", "zh_CN.UTF-8"), b"/1\n/2\n/3\n/compact\n/mode ask\nwrite\n");
    assert_has(&String::from_utf8(output).unwrap(), "你好。\nPlain.\n");
    assert!(!world.path("workspace/a").exists());
    let mail = server.last("general-purpose").mail();
    assert!(mail.contains("They greeted.") && !mail.contains("你好"));

    piped(&mut world.guildhall(&["chat", "--resume"]), b"/mode craft\nnow write\n");
    assert!(world.path("workspace/a").exists());
    assert_has(&server.last("general-purpose").mail(), "They greeted.");
    assert_eq!(world.audit("change")[0]["root_request"], "now write");
}

#[test]
fn at_a_terminal_lines_are_edited_and_ctrl_c_stops_the_turn_alone() {
    let world = World::new();
    let server = Server::start(|asked| match asked.latest() {
        "hang" => calls([bash("touch begun; sleep 1000")]),
        latest => say(&format!("You said <{latest}> in /workspace/begun.")),
    });
    let mut command = chat(&world, &server, &["../package"]);
    let mut terminal = Terminal::start(command.env("TERM", "xterm"), true);
    terminal.until("kit (craft)> ");
    terminal.type_line("hang");
    eventually(|| world.path("workspace/begun").exists());
    terminal.press("\x03");
    terminal.until("[stopped]");
    terminal.until("kit (craft)> ");
    // Backspace takes a whole character, and Ctrl-A goes to the start.
    terminal.type_line("世界x\x7f\x7f\x01你");
    terminal.until(&format!("You said <你世> in {}.", world.path("workspace/begun").display()));
    terminal.until("kit (craft)> ");
    terminal.press("\x04");
    terminal.finish().ok();
    assert_has(&server.last("general-purpose").results()[0], "this call was interrupted");
}
