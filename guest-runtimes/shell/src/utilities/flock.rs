//! `flock`, on the host's advisory locks.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::timeout;
use crate::call::Call;
use crate::guildhall::expert::system::{self, ErrorCode, Lock};
use crate::reactor::lock;
use crate::redirect::Access;
use crate::stream::Kind;
use crate::{external, files};

const OPTIONS: &str = "+ E|conflict-exit-code= n|nb|nonblock|nonblocking o|close s|shared \
    u|unlock w|wait|timeout= x|e|exclusive";

/// The host does not say when a lock comes free.
const RETRY: Duration = Duration::from_millis(10);

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let wait = options.value("w").map(timeout::duration).transpose()?;
    let wait = if options.has("n") { Some(Duration::ZERO) } else { wait };
    let (exclusive, conflict) = (!options.has("s"), options.number("E")?.unwrap_or(1));
    let (name, argv) = match &options.operands[..] {
        [] => bail!("not enough arguments"),
        [fd] => {
            let stream = call.stream(fd.parse().context("bad file descriptor")?)?;
            let Kind::File { path, lock: held, .. } = &stream.kind else {
                bail!("{fd}: not a file")
            };
            *lock(held) = None;
            if options.has("u") {
                return Ok(0);
            }
            // The lock goes with the open file, and ends when its last descriptor closes.
            let Some(taken) = take(path, exclusive, wait).await? else { return Ok(conflict) };
            *lock(held) = Some(taken);
            return Ok(0);
        }
        [name, "-c" | "--command", script] => (name, vec!["sh", "-c", script]),
        [name, argv @ ..] => (name, argv.to_vec()),
    };
    if !call.path(name).exists() {
        call.access(name, Access::Append)
            .with_context(|| format!("cannot open lock file {name}"))?;
    }
    let Some(_held) = take(&call.path(name), exclusive, wait).await? else { return Ok(conflict) };
    external::run(call, &argv).await
}

async fn take(path: &Path, exclusive: bool, wait: Option<Duration>) -> Result<Option<Lock>> {
    let (start, path) = (Instant::now(), path.to_string_lossy());
    loop {
        match system::try_lock(&path, exclusive) {
            Ok(lock) => return Ok(Some(lock)),
            Err(ErrorCode::WouldBlock) if wait.is_some_and(|wait| start.elapsed() >= wait) => {
                return Ok(None);
            }
            Err(ErrorCode::WouldBlock) => tokio::time::sleep(RETRY).await,
            Err(code) => bail!("{path}: {}", files::failure(code)),
        }
    }
}
