//! One component that stats and reads small files, on the view and on wasmtime-wasi's own files.

use std::path::Path;
use std::process::Command;

use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Engine, Store};
use wasmtime_wasi::p2::bindings::CommandPre;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};

use crate::Result;
use crate::peers::prepare;
use crate::stage::Stage;
use crate::table::{Call, Table};

const WORK: &str = "Stat and read 1,000 small files";
const FILES: usize = 1000;
const SIZE: usize = 1024;

struct Stock(WasiCtx, ResourceTable);

impl WasiView for Stock {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

pub(crate) fn rows(stage: &Stage, table: &Table) -> Result<()> {
    if !table.wants(WORK) {
        return Ok(());
    }
    for file in 0..FILES {
        stage.write(&format!("workspace/small/{}/{file}.txt", file % 20), [b'x'; SIZE])?;
    }
    let source = stage.write("files.rs", include_str!("programs/files.rs"))?;
    let (wasm, mut rustc) = (stage.path("bench/files.wasm"), Command::new("rustc"));
    rustc.args(["--edition=2024", "--target=wasm32-wasip2", "-O", "-Cstrip=symbols", "-o"]);
    prepare(rustc.arg(&wasm).arg(source))?;
    let own = stage.warm("bench", &["/experts/bench/files.wasm"], "")?;
    let peer = ("Stock async wasmtime-wasi".into(), Some(stock(stage, &wasm)?));
    table.compare(WORK, &format!("{} bytes", FILES * SIZE), own, vec![peer])
}

fn stock<'a>(stage: &'a Stage, wasm: &Path) -> Result<Call<'a>> {
    let engine = Engine::default();
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    let pre = CommandPre::new(linker.instantiate_pre(&Component::from_file(&engine, wasm)?)?)?;
    Ok(Box::new(move || {
        let (mut wasi, output) = (WasiCtx::builder(), MemoryOutputPipe::new(SIZE));
        wasi.stdout(output.clone());
        wasi.preopened_dir(stage.path("workspace"), "/workspace", FsPerms::ReadWrite)?;
        let mut store = Store::new(&engine, Stock(wasi.build(), ResourceTable::new()));
        stage.runtime.block_on(async {
            let command = pre.instantiate_async(&mut store).await?;
            command.wasi_cli_run().call_run(&mut store).await.map(drop)
        })?;
        Ok(String::from_utf8(output.contents().into())?)
    }))
}
