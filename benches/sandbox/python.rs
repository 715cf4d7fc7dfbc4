//! A small Python hook, warm and as a whole process, and Python that only computes.

use std::path::Path;

use crate::Result;
use crate::peers::{dialogue, installed, process, version};
use crate::stage::Stage;
use crate::table::{Call, Table};

pub(crate) const EVENT: &str = r#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "rm -rf build"}}"#;
const VERDICT: &str = r#"{"decision": "block", "reason": "no recursive deletes"}"#;
const HOOK: [&str; 2] = ["python3", "/experts/bench/hook.py"];
const CPYTHON: &str = "python/bin/python3";

pub(crate) fn rows(stage: &Stage, table: &Table) -> Result<()> {
    let hook = stage.write("bench/hook.py", include_str!("programs/hook.py"))?;
    let run = |program: &Path, before: &[&str], script: &Path, input| {
        let mut command = stage.native(program);
        command.args(before).arg(script);
        process(command, input)
    };
    let python = || {
        let call = version(stage, "python3").map(|_| run("python3".as_ref(), &[], &hook, EVENT));
        (version(stage, "python3").unwrap_or("python3".into()), call)
    };

    let work = "Small Python hook, warm host";
    if table.wants(work) {
        let eryx = installed(CPYTHON).map(|python| eryx(stage, &python, &hook)).transpose()?;
        let srt = installed("node_modules/.bin/srt").map(|it| run(&it, &["python3"], &hook, EVENT));
        let peers = vec![python(), ("eryx".into(), eryx), ("sandbox-runtime".into(), srt)];
        table.compare(work, VERDICT, stage.warm("bench", &HOOK, EVENT)?, peers)?;
    }

    let work = "Small Python hook, whole `exec` process";
    if table.wants(work) {
        table.compare(work, VERDICT, process(stage.exec(&HOOK), EVENT), vec![python()])?;
    }

    let work = "CPU-bound Python";
    if table.wants(work) {
        let script = stage.write("bench/compute.py", include_str!("programs/compute.py"))?;
        let own = stage.warm("bench", &["python3", "/experts/bench/compute.py"], "")?;
        let peer = installed(CPYTHON).map(|python| run(&python, &[], &script, ""));
        table.compare(work, "46368 9592", own, vec![("CPython 3.14".into(), peer)])?;
    }
    Ok(())
}

/// A warm process that makes a fresh sandbox for each line that it is sent.
fn eryx(stage: &Stage, python: &Path, hook: &Path) -> Result<Call<'static>> {
    let mut command = stage.native(python);
    command.args(["-u", "-c", include_str!("programs/eryx_host.py")]).arg(hook);
    dialogue(command, EVENT)
}
