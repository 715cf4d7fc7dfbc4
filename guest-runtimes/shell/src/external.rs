//! Runs whatever is not a builtin as another sandboxed process. The host finds the program.

use std::fs;
use std::future::poll_fn;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::sync::Arc;

use anyhow::Result;

use crate::call::Call;
use crate::guildhall::expert::process::{self, Input, Output, SpawnError};
use crate::reactor::Signal;
use crate::stream::{INHERITED, Kind, Stream};
use crate::wasi::io::streams::{InputStream, OutputStream};

const CANNOT_RUN: i32 = 126;
const NOT_FOUND: i32 = 127;

/// Runs `argv` on the call's descriptors. Dropping the future kills the process.
pub async fn run(call: &Call<'_>, argv: &[&str]) -> Result<i32> {
    let mut argv: Vec<_> = argv.iter().map(|word| word.to_string()).collect();
    let mut stand_ins = Vec::new();
    for word in &mut argv {
        stand_ins.extend(StandIn::replace(call, word).await?);
    }
    let [stdin, stdout, stderr] =
        [0, 1, 2].map(|fd| call.stream(fd).unwrap_or_else(|_| Stream::new(Kind::Null)));
    let output = |stream: &Arc<Stream>, fd: usize| match stream.kind {
        Kind::Null => Output::Discard,
        _ if Arc::ptr_eq(stream, &INHERITED[fd]) => Output::Inherit,
        _ => Output::Piped,
    };
    let mut env = call.env.clone();
    env.insert("PWD".into(), call.cwd.to_string_lossy().into());
    let command = process::Command {
        argv,
        cwd: Some(call.cwd.to_string_lossy().into()),
        env: Some(env.into_iter().collect()),
        stdin: match stdin.kind {
            _ if stdin.has_unread() => Input::OnDemand,
            Kind::Null => Input::Empty,
            _ if Arc::ptr_eq(&stdin, &INHERITED[0]) => Input::Inherit,
            _ => Input::OnDemand,
        },
        stdout: output(&stdout, 1),
        // With `2>&1`, one pipe keeps the two streams in the order they were written.
        stderr: (!Arc::ptr_eq(&stdout, &stderr)).then(|| output(&stderr, 2)),
    };
    let child = match process::spawn(&command) {
        Ok(child) => child,
        Err(error) => {
            let (status, message) = match error {
                SpawnError::NotFound(message) => (NOT_FOUND, message),
                SpawnError::Denied(message) | SpawnError::Limit(message) => (CANNOT_RUN, message),
            };
            call.report(format!("bash: {message}\n")).await;
            return Ok(status);
        }
    };
    let finished = async {
        tokio::try_join!(relay(child.stdout(), &stdout), relay(child.stderr(), &stderr))?;
        Signal::new(child.subscribe()).ready().await;
        Ok::<_, io::Error>(())
    };
    // A child may end without reading all its input, so only a failure to feed it ends the wait.
    tokio::select! {
        biased;
        Err(error) = feed(&stdin, child.stdin()) => Err(error)?,
        result = finished => result?,
    }
    for stand_in in stand_ins {
        stand_in.deliver().await?;
    }
    Ok(child.status().map_or(CANNOT_RUN, i32::from))
}

/// A file in place of a process substitution: a child inherits only three descriptors.
struct StandIn {
    path: String,
    stream: Arc<Stream>,
}

impl StandIn {
    /// Replaces a word such as `/dev/fd/63` or `--file=/dev/fd/63`.
    async fn replace(call: &Call<'_>, word: &mut String) -> io::Result<Option<Self>> {
        let Some((start, fd)) = word.rsplit_once("/dev/fd/") else { return Ok(None) };
        let fd = fd.parse().ok().filter(|fd| *fd > 2 && (start.is_empty() || start.ends_with('=')));
        let Some(stream) = fd.and_then(|fd| call.stream(fd).ok()) else { return Ok(None) };
        let path = format!("/tmp/.substitution-{:x}", RandomState::new().hash_one(&*word));
        *word = format!("{start}{path}");
        let stand_in = Self { path, stream };
        let file = call.create(&stand_in.path)?;
        if !matches!(stand_in.stream.kind, Kind::PipeWriter(_)) {
            stand_in.stream.copy_to(&file).await?;
        }
        Ok(Some(stand_in))
    }

    async fn deliver(self) -> io::Result<()> {
        match self.stream.kind {
            Kind::PipeWriter(_) => self.stream.write(&fs::read(&self.path)?).await,
            _ => Ok(()),
        }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

/// Takes only as much as the child has room for, so that the next command finds the rest.
async fn feed(from: &Stream, to: Option<OutputStream>) -> io::Result<()> {
    let Some(to) = to.map(Stream::output) else { return Ok(()) };
    while let Ok(room) = poll_fn(|cx| to.poll_room(cx)).await
        && let Some(mut bytes) = from.read().await?
    {
        from.unread(bytes.split_off(room.min(bytes.len())));
        if to.write(&bytes).await.is_err() {
            break;
        }
    }
    Ok(())
}

async fn relay(from: Option<InputStream>, to: &Stream) -> io::Result<()> {
    let Some(from) = from.map(Stream::input) else { return Ok(()) };
    match from.copy_to(to).await {
        // The child learns of it at its next write, as it would from a real pipe.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        copied => copied,
    }
}
