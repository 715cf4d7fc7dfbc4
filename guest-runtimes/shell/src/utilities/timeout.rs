//! `timeout`. The command is always a process of its own, which the host can stop at any point.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::call::Call;
use crate::{external, is_among};

const OPTIONS: &str = "+ foreground k|kill-after= preserve-status s|signal= v|verbose";

const TIMED_OUT: i32 = 124;
const KILLED: i32 = 128 + 9;
const TERMINATED: i32 = 128 + 15;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let [limit, argv @ ..] = &options.operands[..] else { bail!("missing operand") };
    argv.first().context("missing operand")?;
    let limit = duration(limit)?;
    // A guest has no signals to catch, so the choice of one shows only in the status.
    let stopped = match options.value("s") {
        Some(signal) if is_among(signal, "9 KILL SIGKILL") => KILLED,
        _ if options.has("preserve-status") => TERMINATED,
        _ => TIMED_OUT,
    };
    tokio::select! {
        biased;
        status = external::run(call, argv) => status,
        () = tokio::time::sleep(limit), if !limit.is_zero() => Ok(stopped),
    }
}

pub fn duration(text: &str) -> Result<Duration> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("", 1.0)];
    let parse = |(unit, scale): (&str, f64)| {
        Duration::try_from_secs_f64(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale).ok()
    };
    units.into_iter().find_map(parse).with_context(|| format!("invalid time interval '{text}'"))
}
