//! `serve` and `mcp`.

use anyhow::Result;
use guildhall_app::{Host, RunOptions};
use guildhall_console::Console;

use crate::arguments::{Member, Model};
use crate::signals::wait_for_termination;
use crate::{block_on, done, tell};

pub(crate) fn console(host: Host, port: u16, options: RunOptions) -> Result<u8> {
    block_on(async {
        let (console, stop) = (Console::open(host, port, options).await?, wait_for_termination());
        done(&console.url())?;
        tell(
            "The console is at that address. Keep it to yourself: it is the key. Ctrl-C stops it.",
        );
        console.serve(stop).await.map(|()| 0)
    })
}

pub(crate) fn mcp(host: Host, Member { target, name }: Member, model: Model) -> Result<u8> {
    let target = target.into();
    let bench = host.workbench(
        &target,
        name.as_deref(),
        [model.model.as_deref(), model.base_url.as_deref()],
    )?;
    block_on(async {
        guildhall_mcp::serve(host, bench, model.options(target), wait_for_termination())
            .await
            .map(|()| 0)
    })
}
