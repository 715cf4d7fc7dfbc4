//! The time and the peak memory of a process. It needs Linux.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crate::Result;
use crate::memory::peak;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Usage {
    pub(crate) time: Duration,
    pub(crate) mebibytes: u64,
}

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.1?}, {} MiB", self.time, self.mebibytes)
    }
}

/// The command must succeed, and print `expected` among whatever else.
pub(crate) fn measure(mut command: Command, expected: &str) -> Result<Usage> {
    let mut output: File = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let (start, mut child, has_ended) = (Instant::now(), command.spawn()?, AtomicBool::new(false));
    let (id, mut mebibytes) = (child.id(), 0);
    let (status, time) = thread::scope(|scope| {
        scope.spawn(|| {
            while !has_ended.load(Relaxed) {
                mebibytes = peak(id).unwrap_or(mebibytes);
                thread::sleep(Duration::from_millis(1));
            }
        });
        let ended = (child.wait(), start.elapsed());
        has_ended.store(true, Relaxed);
        ended
    });
    let mut text = String::new();
    output.rewind().and_then(|()| output.read_to_string(&mut text))?;
    if !status?.success() || !text.contains(expected) {
        let end = &text[text.floor_char_boundary(text.len().saturating_sub(500))..];
        return Err(format!("{command:?}: expected {expected:?}, and got {end:?}").into());
    }
    Ok(Usage { time, mebibytes })
}
