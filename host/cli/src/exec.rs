//! `exec`, and the threads that join the sandbox's pipes to this process's own streams.
//!
//! A terminal gets only text and colour, and anything else gets the exact bytes.
//! Each stream has a thread, so one that stalls holds up nothing else.

use std::io::{self, ErrorKind, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::panic::resume_unwind;
use std::pin::pin;
use std::time::Duration;
use std::{iter, thread};

use anyhow::{Context, Result};
use guildhall_app::{AuditEvent, Host, Reader, Stdio, Writer, pipe, pipe_on_demand};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::arguments::Member;
use crate::progress::Display;
use crate::signals::wait_for_termination;
use crate::terminal_filter::TerminalFilter;
use crate::terminal_state::{NO_WAIT, get_style_reset, record_guest_style};
use crate::{inert, tell};

/// How long a command that was stopped waits for a reader to take the last of its output.
const GRACE: Duration = Duration::from_millis(500);
const MOST_TROUBLE: usize = 20;

pub(crate) async fn exec(
    host: &Host,
    member: Member,
    argv: Vec<String>,
    display: &Display,
) -> Result<u8> {
    let open = || host.session(&member.target.into(), member.name.as_deref(), &argv.join(" "));
    let session = thread::scope(|scope| {
        let session = scope.spawn(open);
        argv.first().inspect(|program| host.preload(program));
        session.join().unwrap_or_else(|panic| resume_unwind(panic))
    })?;
    let (stdout, mut drains) = (pipe(), Vec::new());
    drains.push(drain(stdout.1, io::stdout(), display.clone()));
    // Under `2>&1`, and at a terminal, one pipe keeps the two streams in the order written.
    let stderr = if is_same_file(io::stdout().as_fd(), io::stderr().as_fd()) {
        stdout.0.clone()
    } else {
        let (writer, reader) = pipe();
        drains.push(drain(reader, io::stderr(), display.clone()));
        writer
    };
    let stdio = Stdio { stdin: feed(display.clone()), stdout: stdout.0, stderr };

    let executed = session.exec(argv, stdio, wait_for_termination()).await?;
    let mut drained = pin!(async {
        for drain in drains {
            drain.await?.context("cannot write the command's output")?;
        }
        anyhow::Ok(())
    });
    tokio::select! {
        drained = &mut drained => drained.map_err(|error| anyhow::anyhow!("{error:#}"))?,
        () = tokio::time::sleep(GRACE), if executed.stopped => {}
        () = wait_for_termination() => return Ok(130),
    }
    report(&executed.trouble);
    Ok(executed.status)
}

fn report(trouble: &[AuditEvent]) {
    for event in trouble.iter().take(MOST_TROUBLE) {
        tell(&format!("guildhall: {}", inert::line(&event.to_string())));
    }
    if trouble.len() > MOST_TROUBLE {
        tell(&format!(
            "guildhall: and {} more; `guildhall audit` lists them",
            trouble.len() - MOST_TROUBLE
        ));
    }
}

/// Reads standard input only once the command does, so `exec` in a `while read` loop is harmless.
fn feed(display: Display) -> Reader {
    let ((writer, reader), runtime): ((Writer, _), _) = (pipe_on_demand(), Handle::current());
    thread::spawn(move || {
        let (stdin, mut buffer) = (io::stdin(), vec![0; 64 << 10]);
        let is_terminal = stdin.is_terminal();
        let typed = |wait| poll(&mut [PollFd::new(&stdin, PollFlags::IN)], wait) != Ok(0);
        while runtime.block_on(writer.writable()) {
            // An answer to a question is not the command's input.
            let turn = (is_terminal && typed(None)).then(|| display.terminal.blocking_lock());
            if turn.is_some() && !typed(Some(&NO_WAIT)) {
                continue;
            }
            match patiently(stdin.as_fd(), PollFlags::IN, |fd| rustix::io::read(fd, &mut buffer)) {
                Ok(0) => break,
                Ok(length) => writer.push(&buffer[..length]),
                Err(error) => {
                    return tell(&format!("guildhall: cannot read standard input: {error}"));
                }
            }
        }
    });
    reader
}

/// A reader that has gone away is no error here: the command sees the broken pipe itself.
fn drain(
    reader: Reader,
    stream: impl AsFd + Send + 'static,
    display: Display,
) -> oneshot::Receiver<io::Result<()>> {
    let ((done, result), runtime) = (oneshot::channel(), Handle::current());
    thread::spawn(move || {
        let read = || runtime.block_on(reader.read());
        let copy = || match stream.as_fd().is_terminal() {
            true => copy_to_terminal(read, stream.as_fd(), &display),
            // A pipe whose reader has stalled must not keep a question from being asked.
            false => iter::from_fn(read).try_for_each(|bytes| write_all(stream.as_fd(), &bytes)),
        };
        done.send(copy().or_else(|error: io::Error| {
            if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
        }))
    });
    result
}

fn copy_to_terminal<Chunk: AsRef<[u8]>>(
    read: impl Fn() -> Option<Chunk>,
    terminal: BorrowedFd<'_>,
    display: &Display,
) -> io::Result<()> {
    let mut filter = TerminalFilter::new();
    let write_text = |text: &str| {
        let _turn = display.terminal.blocking_lock();
        write_all(terminal, text.as_bytes())
    };
    while let Some(chunk) = read() {
        let text = filter.filter(chunk.as_ref(), false);
        if filter.has_style() {
            record_guest_style();
        }
        write_text(&text)?;
    }
    write_text(&(filter.filter(&[], true) + get_style_reset(&terminal)))
}

fn write_all(stream: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[patiently(stream, PollFlags::OUT, |fd| rustix::io::write(fd, bytes))?..];
    }
    Ok(())
}

/// Whoever started this process may have left its streams non-blocking, as Node does.
fn patiently(
    fd: BorrowedFd<'_>,
    ready: PollFlags,
    mut transfer: impl FnMut(BorrowedFd<'_>) -> rustix::io::Result<usize>,
) -> io::Result<usize> {
    loop {
        match transfer(fd) {
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&fd, ready)], None)),
            Err(Errno::INTR) => {}
            result => return Ok(result?),
        }
    }
}

fn is_same_file(a: BorrowedFd<'_>, b: BorrowedFd<'_>) -> bool {
    let identity = |fd| rustix::fs::fstat(fd).ok().map(|stat| (stat.st_dev, stat.st_ino));
    identity(a).is_some_and(|a| identity(b) == Some(a))
}
