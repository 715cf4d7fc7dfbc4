//! Each runtime's first use, by several processes that start at once on an empty cache.

use std::process::Stdio;
use std::time::Instant;

use crate::Result;
use crate::stage::Stage;
use crate::table::Table;

const PROCESSES: usize = 6;

pub(crate) fn rows(stage: &Stage, table: &Table) -> Result<()> {
    for argv in [["python3", "-c", "0"], ["node", "-e", "0"], ["bash", "-c", ":"]] {
        let work = format!("First use of `{}`, {PROCESSES} processes at once", argv[0]);
        if !table.wants(&work) {
            continue;
        }
        let mut command = stage.exec(&argv);
        command.env("GUILDHALL_CACHE", stage.path(&format!("{}-cache", argv[0])));
        command.stdin(Stdio::null()).stderr(Stdio::null());
        let start = Instant::now();
        let children: Vec<_> = (0..PROCESSES).map(|_| command.spawn()).collect();
        for child in children {
            if !child?.wait()?.success() {
                return Err(format!("{work}: it failed").into());
            }
        }
        table.alone(&work, &format!("{:.1?}", start.elapsed()));
    }
    Ok(())
}
