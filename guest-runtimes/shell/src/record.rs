//! Takes from a descriptor just what `read` or `mapfile` will use, and leaves the rest.

use std::io;
use std::time::Duration;

use bashkit::{CommandCall, ExecResult};

use crate::options::Options;
use crate::stream::Stream;

const READ: &str = "a e r s d= i= n= N= p= t= u=";
const MAPFILE: &str = "t c= C= d= n= O= s= u=";

/// The status of a `read` that timed out: that of SIGALRM.
const TIMED_OUT: i32 = 128 + 14;

struct Record {
    delimiter: Option<u8>,
    characters: usize,
    /// Whether a backslash protects the next character.
    escapes: bool,
}

/// The error is the builtin's result.
#[expect(clippy::result_large_err, reason = "the caller returns it to bashkit as it is")]
pub async fn take(builtin: &CommandCall<'_>) -> Result<Vec<u8>, ExecResult> {
    let failed =
        |error: io::Error| ExecResult::err(format!("bash: {}: {error}\n", builtin.name), 1);
    let is_read = builtin.name == "read";
    // The builtin itself reports a mistake in its options.
    let Ok(options) = Options::parse(builtin.args, if is_read { READ } else { MAPFILE }) else {
        return Ok(Vec::new());
    };
    let number = |names| options.value(names).and_then(|text| text.parse::<usize>().ok());
    let fd = options.value("u").map_or(0, |fd| fd.parse().unwrap_or(-1));
    let stream = Stream::at(builtin.descriptors, fd).map_err(failed)?;
    let delimiter = options.value("d").map_or(b'\n', |text| text.bytes().next().unwrap_or(0));
    let mut record = Record { delimiter: Some(delimiter), characters: usize::MAX, escapes: false };
    let mut bytes = Vec::new();
    if !is_read {
        let count = number("n").filter(|count| *count > 0);
        let Some(count) = count else { return stream.read_to_end().await.map_err(failed) };
        for _ in 0..count + number("s").unwrap_or(0) {
            if !record.read(&stream, &mut bytes).await.map_err(failed)? {
                break;
            }
        }
        return Ok(bytes);
    }
    record.characters = number("n N").unwrap_or(usize::MAX);
    record.delimiter = record.delimiter.filter(|_| !options.has("N"));
    record.escapes = !options.has("r");
    let limit =
        options.value("t").and_then(|it| Duration::try_from_secs_f64(it.parse().ok()?).ok());
    let reading = record.read(&stream, &mut bytes);
    let read = match limit {
        Some(Duration::ZERO) => return Ok(Vec::new()),
        Some(limit) => tokio::time::timeout(limit, reading)
            .await
            .map_err(|_| ExecResult::err("", TIMED_OUT))?,
        None => reading.await,
    };
    read.map(|_| bytes).map_err(failed)
}

impl Record {
    /// Appends one record to `bytes`, and returns whether the input held all of it.
    async fn read(&self, stream: &Stream, bytes: &mut Vec<u8>) -> io::Result<bool> {
        let (mut left, mut escaped, mut continuing) = (self.characters, false, 0);
        while left > 0
            && let Some(mut chunk) = stream.read().await?
        {
            let last = chunk.iter().position(|&byte| {
                continuing = match byte {
                    0x80..0xC0 => u32::saturating_sub(continuing, 1),
                    _ => byte.leading_ones().saturating_sub(1),
                };
                let ends = !escaped && Some(byte) == self.delimiter;
                escaped = self.escapes && !escaped && byte == b'\\';
                left -= usize::from(!escaped && continuing == 0);
                ends || left == 0
            });
            if let Some(last) = last {
                stream.unread(chunk.split_off(last + 1));
            }
            bytes.extend_from_slice(&chunk);
            if last.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
