//! `split`.

use anyhow::{Result, bail, ensure};

use crate::call::Call;
use crate::options::{size, with_bare_count};

const OPTIONS: &str =
    "a|suffix-length= additional-suffix= b|bytes= d|numeric-suffixes? l|lines= n|number=";

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let args = with_bare_count(call.args, 'l');
    let options = call.options_in(&args, OPTIONS)?;
    let all = call.read(options.inputs()[0]).await?;
    let (unit, count) = options.last("b l n").unwrap_or(("l", "1000"));
    let (by_lines, count) = count.strip_prefix("l/").map_or((false, count), |count| (true, count));
    let count = usize::try_from(size(count)?)?;
    ensure!(count > 0, "invalid number: '0'");
    let line_ends =
        |from: usize| memchr::memchr_iter(b'\n', &all[from..]).map(move |at| from + at + 1);
    let mut ends: Vec<_> = match unit {
        "b" => (count..all.len()).step_by(count).collect(),
        "l" => line_ends(0).skip(count - 1).step_by(count).filter(|end| *end < all.len()).collect(),
        _ => (1..count).map(|part| (part * (all.len() / count).max(1)).min(all.len())).collect(),
    };
    for end in ends.iter_mut().filter(|_| by_lines) {
        *end = line_ends(end.saturating_sub(1)).next().unwrap_or(all.len());
    }
    ends.extend((!all.is_empty() || unit == "n").then_some(all.len()));

    let digits = if options.has("d") { "0123456789" } else { "abcdefghijklmnopqrstuvwxyz" };
    let first = options.value("d").and_then(|first| first.parse().ok());
    let width = options.number("a")?.or(first.map(|_| 2));
    let prefix = options.operands.get(1).unwrap_or(&"x");
    let extension = options.value("additional-suffix").unwrap_or_default();
    let mut start = 0;
    for (index, end) in (first.unwrap_or(0)..).zip(ends) {
        let name = format!("{prefix}{}{extension}", suffix(index, digits, width)?);
        call.create(&name)?.write(&all[start..end]).await?;
        start = end;
    }
    Ok(0)
}

/// Without a width, suffixes grow as GNU's do, so that they still sort: `yz` is followed by `zaaa`.
fn suffix(mut index: usize, digits: &str, width: Option<u32>) -> Result<String> {
    let (base, mut text, mut length) = (digits.len(), String::new(), width.unwrap_or(2));
    while width.is_none() && index >= (base - 1) * base.pow(length - 1) {
        index -= (base - 1) * base.pow(length - 1);
        text += &digits[base - 1..];
        length += 1;
    }
    if index >= base.saturating_pow(length) {
        bail!("output file suffixes exhausted");
    }
    let digit = |place| char::from(digits.as_bytes()[index / base.saturating_pow(place) % base]);
    text.extend((0..length).rev().map(digit));
    Ok(text)
}
