//! `du`.

use std::io;

use anyhow::Result;

use super::archive;
use super::entry::{self, Entry};
use crate::call::Call;
use crate::options::Options;

const OPTIONS: &str = "a|all apparent-size b|bytes c|total d|max-depth= exclude= h|human-readable \
    k L|dereference m s|summarize x|one-file-system";

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let depth = if options.has("s") { 0 } else { options.number("d")?.unwrap_or(i64::MAX) };
    let (mut status, mut total) = (0, 0);
    for name in if options.operands.is_empty() { &["."] } else { &options.operands[..] } {
        let mut lines = String::new();
        let size = Entry::new(name, call.path(name), options.has("L")).and_then(|entry| {
            let size = measure(&options, &entry, depth, &mut lines)?;
            lines += &line(&options, size, name);
            Ok(size)
        });
        call.print(lines).await?;
        match size {
            Ok(size) => total += size,
            Err(error) => status = call.fail(&format!("cannot access '{name}'"), error).await?,
        }
    }
    if options.has("c") {
        call.print(line(&options, total, "total")).await?;
    }
    Ok(status)
}

/// The size of `entry` with all that it holds. `lines` gains those within `depth` of it.
fn measure(
    options: &Options<'_>,
    entry: &Entry,
    depth: i64,
    lines: &mut String,
) -> io::Result<u64> {
    let mut total =
        if options.has("apparent-size b") { entry.metadata.len() } else { entry.on_disk() };
    if !entry.metadata.is_dir() {
        return Ok(total);
    }
    for name in archive::sorted_names(&entry.path)? {
        if options.values("exclude").iter().any(|pattern| archive::matches(pattern, &name)) {
            continue;
        }
        let shown = format!("{}/{name}", entry.name.trim_end_matches('/'));
        let inner = Entry::new(&shown, entry.path.join(name), options.has("L"))?;
        let size = measure(options, &inner, depth - 1, lines)?;
        if depth > 0 && (options.has("a") || inner.metadata.is_dir()) {
            *lines += &line(options, size, &shown);
        }
        total += size;
    }
    Ok(total)
}

fn line(options: &Options<'_>, size: u64, name: &str) -> String {
    let size = match options.last("b h k m") {
        Some(("b", _)) => size.to_string(),
        Some(("h", _)) => entry::human(size),
        Some(("m", _)) => size.div_ceil(1 << 20).to_string(),
        _ => size.div_ceil(1 << 10).to_string(),
    };
    format!("{size}\t{name}\n")
}
