//! A member's tools and turns, with no guest: Grep, and a run against an instant model.

use std::future;

use serde_json::json;

use crate::Result;
use crate::model::{Server, call, say};
use crate::peers::{dialogue, installed, process};
use crate::stage::Stage;
use crate::table::{Call, Table};

const FILES: usize = 50_000;
const TURNS: usize = 20;

pub(crate) fn rows(stage: &Stage, table: &Table) -> Result<()> {
    let work = "Grep tool on 50,000 files";
    if table.wants(work) {
        fill(stage, "workspace/tree", FILES)?;
        let bench = stage.host.workbench(&stage.target("bench"), None, [None; 2])?;
        let (pattern, last) = (r"fn \w+_4999\d\(", "49999.rs");
        let own = Box::new(|| {
            let call =
                bench.call("1".into(), "Grep".into(), json!({"pattern": pattern, "path": "tree"}));
            Ok(stage.runtime.block_on(call)?.0)
        });
        let peer = installed("ripgrep/bin/rg").map(|rg| {
            let mut command = stage.native(rg);
            command.args(["--files-with-matches", "--no-ignore", "--hidden", pattern, "tree"]);
            process(command, "")
        });
        table.compare(work, last, own, vec![("ripgrep 15".into(), peer)])?;
    }

    stage.write("workspace/note.txt", "A short note.\n")?;
    let server = Server::forgetful(|asked| match asked.turn {
        TURNS => say(&format!("{} reads", asked.results().concat().matches("A short").count())),
        _ => call("Read", json!({"file_path": "note.txt"})),
    });
    let run = |package| -> Call<'_> {
        let options = stage.options(package, &server.url);
        Box::new(move || {
            Ok(stage.runtime.block_on(stage.host.run(&options, "Go.", future::pending()))?.answer?)
        })
    };
    let expected = format!("{} reads", TURNS - 1);

    let work = format!("A run of {TURNS} durable agent turns, instant model");
    if table.wants(&work) {
        let peer = installed("python/lib/python3.14/site-packages/langgraph")
            .and(installed("python/bin/python3"))
            .map(|python| {
                let mut command = stage.native(python);
                command.args(["-u", "-c", include_str!("programs/langgraph_host.py"), &server.url]);
                dialogue(command, "Go.")
            });
        let peers = vec![("LangGraph with SQLite".into(), peer.transpose()?)];
        table.compare(&work, &expected, run("bench"), peers)?;
    }

    let work = "That run, with the small Python hook before each tool";
    if table.wants(work) {
        let hook = json!({"type": "command", "command": "python3 ${CLAUDE_PLUGIN_ROOT}/hook.py"});
        stage.write("hooked/.claude-plugin/plugin.json", r#"{"name": "hooked"}"#)?;
        stage.write(
            "hooked/hooks/hooks.json",
            json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string(),
        )?;
        stage.write("hooked/hook.py", include_str!("programs/hook.py"))?;
        table.compare(
            work,
            &expected,
            run("hooked"),
            vec![("The run with no hook".into(), Some(run("bench")))],
        )?;
    }
    Ok(())
}

/// Source files of 1 to 8 KB, 25 to a folder.
pub(crate) fn fill(stage: &Stage, folder: &str, count: usize) -> Result<()> {
    for n in 0..count {
        let text = format!(
            "fn step_{n}(value: u32) -> u32 {{\n{}}}\n",
            "    let value = value.wrapping_mul(31);\n".repeat(25 + n % 175)
        );
        stage.write(&format!("{folder}/{}/{}/{n}.rs", n / 1000, n / 25), text)?;
    }
    Ok(())
}
