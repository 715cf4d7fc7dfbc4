//! Runs `git` as a process of the tree. It is the one command that the host serves itself, because
//! a repository holds copies of files that the member may not read.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use guildhall_git::Invocation;
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::pipe::CAPACITY;
use crate::process::Process;
use crate::{Exit, Failure, Writer};

struct Stream {
    writer: Writer,
    /// Its sender goes when the process is killed.
    alive: watch::Receiver<()>,
    threads: Handle,
}

pub(crate) async fn run(Process { share, command, stdio, .. }: Process) -> Exit {
    let (_alive, alive) = watch::channel(());
    let tree = Arc::clone(&share.tree);
    let stream = |writer| Stream { writer, alive: alive.clone(), threads: Handle::current() };
    let (stdout, mut stderr) = (stream(stdio.stdout), stream(stdio.stderr));
    let work = tree.engines.threads.spawn_blocking(move || {
        let invocation = Invocation {
            view: &share.tree.view,
            words: &command.argv[1..],
            cwd: command.cwd.clone(),
            time_zone: command.variable("TZ").unwrap_or_default(),
            is_stopped: &|| alive.has_changed().is_err(),
        };
        let status = guildhall_git::run(
            invocation,
            &mut BufWriter::with_capacity(64 << 10, stdout),
            &mut stderr,
        );
        drop(share);
        status
    });
    work.await.map_err(|error| Failure::Crashed(error.to_string()))
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_read = self.threads.block_on(async {
            tokio::select! {
                biased;
                _ = self.alive.changed() => false,
                is_read = self.writer.writable() => is_read,
            }
        });
        let part = is_read
            .then(|| &bytes[..bytes.len().min(CAPACITY)])
            .ok_or(io::ErrorKind::BrokenPipe)?;
        self.writer.push(part);
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
