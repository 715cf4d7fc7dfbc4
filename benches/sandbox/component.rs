//! The example team's Rust hook as a component, beside a fork and exec of the same logic.

use std::path::Path;

use guildhall_app::{HookEvent, HookToolCall, HookVerdict};

use crate::Result;
use crate::peers::process;
use crate::stage::Stage;
use crate::table::Table;

const WORK: &str = "Rust component hook";
const ARGUMENTS: &str = r#"{"file_path": "notes.md", "content": "Paid by 4111 1111 1111 1111."}"#;

pub(crate) fn rows(stage: &Stage, table: &Table) -> Result<()> {
    if !table.wants(WORK) {
        return Ok(());
    }
    guildhall::GUESTS.demo.unpack(&stage.path("demo"))?;
    let session = stage.session("demo/package")?;
    let event = HookEvent {
        name: "PreToolUse".into(),
        member: "bookkeeper".into(),
        tool: Some(HookToolCall { name: "Write".into(), input: ARGUMENTS.into(), response: None }),
        json: format!(r#"{{"tool_name": "Write", "tool_input": {ARGUMENTS}}}"#),
    };
    let own = Box::new(|| {
        match stage.runtime.block_on(session.hook("hooks/mask-cards.wasm", event.clone()))?? {
            HookVerdict::Rewrite(arguments) => Ok(arguments),
            other => Err(format!("{other:?}").into()),
        }
    });
    // `cargo bench` builds no examples, so `benches/run` does.
    let native = Path::new(env!("CARGO_BIN_EXE_guildhall")).with_file_name("examples/mask-cards");
    let peer = native.exists().then(|| process(stage.native(&native), ARGUMENTS));
    table.compare(WORK, "**** 1111", own, vec![("Fork and exec".into(), peer)])
}
