//! Real packages' hooks, by the command lines in their `hooks.json`.
//!
//! `PLUGINS` names a checkout of anthropics/claude-plugins-official, and `WORKBUDDY` the
//! `workbuddy` folder of the corpus. The peer runs them with no sandbox, so read them first.

use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use crate::peers::{prepare, process, version};
use crate::stage::Stage;
use crate::table::Table;
use crate::{Result, python};

struct Hook {
    work: &'static str,
    /// The variable that names the checkout, and the package's folder in it.
    package: (&'static str, &'static str),
    /// The programs that it needs natively.
    programs: &'static [&'static str],
    event: &'static str,
    /// What it finds in the workspace.
    files: &'static [(&'static str, &'static str)],
    expected: &'static str,
}

const RULE: &str = "---\nname: no-rm\nevent: bash\npattern: rm\\s+-rf\naction: block\n---\nNo.\n";
const LOOP: &str =
    "---\niteration: 1\nmax_iterations: 0\ncompletion_promise: \"DONE\"\n---\nGo on.\n";
const REPLY: &str =
    r#"{"role":"assistant","message":{"content":[{"type":"text","text":"Soon."}]}}"#;
const STOP: &str = r#"{"hook_event_name": "Stop", "transcript_path": "transcript.jsonl"}"#;

const HOOKS: [Hook; 4] = [
    Hook {
        work: "Real Python hook (hookify)",
        package: ("PLUGINS", "plugins/hookify"),
        programs: &["python3"],
        event: python::EVENT,
        files: &[(".claude/hookify.rm.local.md", RULE)],
        expected: r#""permissionDecision": "deny""#,
    },
    Hook {
        work: "Real Node hook (godot-mcp)",
        package: ("WORKBUDDY", "official_experts/plugins/godot-mcp"),
        programs: &["node"],
        event: r#"{"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "game/main.gd"}}"#,
        files: &[],
        expected: "refusing to Write",
    },
    Hook {
        work: "Real bash hook (ralph-loop), idle",
        package: ("PLUGINS", "plugins/ralph-loop"),
        programs: &["bash"],
        event: STOP,
        files: &[],
        expected: "",
    },
    Hook {
        work: "Real bash and jq hook (ralph-loop), looping",
        package: ("PLUGINS", "plugins/ralph-loop"),
        programs: &["bash", "perl", "jq"],
        event: STOP,
        files: &[(".claude/ralph-loop.local.md", LOOP), ("transcript.jsonl", REPLY)],
        expected: r#""reason": "Go on.""#,
    },
];

pub(crate) fn rows(stage: &Stage, table: &Table) -> Result<()> {
    for hook in HOOKS.iter().filter(|hook| table.wants(hook.work)) {
        let (variable, folder) = hook.package;
        let Some(checkout) = env::var_os(variable) else {
            table.alone(hook.work, &format!("skipped: `{variable}` is not set"));
            continue;
        };
        // A copy, in which native Python may keep its bytecode.
        let copy = stage.write(&format!("{folder}/.copy"), "")?.with_file_name("");
        prepare(
            stage
                .native("cp")
                .arg("-R")
                .arg(Path::new(&checkout).join(folder).join("."))
                .arg(&copy),
        )?;
        for (path, contents) in hook.files {
            stage.write(&format!("workspace/{path}"), contents)?;
        }
        let line = command_line(&copy, hook.event)?;
        let mut native = stage.native("sh");
        native.args(["-c", &line]);
        native.envs(["CLAUDE_PLUGIN_ROOT", "CODEBUDDY_PLUGIN_ROOT"].map(|name| (name, &copy)));
        let versions: Option<Vec<_>> = hook.programs.iter().map(|it| version(stage, it)).collect();
        let peer = (hook.programs.join(", "), versions.map(|_| process(native, hook.event)));
        let own = stage.warm(folder, &["/bin/bash", "-c", &line], hook.event)?;
        table.compare(hook.work, hook.expected, own, vec![peer])?;
    }
    Ok(())
}

fn command_line(package: &Path, event: &str) -> Result<String> {
    let hooks: Value = serde_json::from_slice(&fs::read(package.join("hooks/hooks.json"))?)?;
    let event: Value = serde_json::from_str(event)?;
    let name = event["hook_event_name"].as_str().unwrap_or_default();
    Ok(hooks["hooks"][name][0]["hooks"][0]["command"].as_str().ok_or("it has no such hook")?.into())
}
