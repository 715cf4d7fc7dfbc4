//! `cut` and `column`.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use unicode_width::UnicodeWidthStr;

use crate::call::Call;
use crate::text;

const CUT: &str = "b|bytes= c|characters= complement d|delimiter= f|fields= n output-delimiter= \
    s|only-delimited z|zero-terminated";

/// As in GNU's, `-c` counts bytes.
pub async fn cut(call: &Call<'_>) -> Result<i32> {
    let (options, mut status) = (call.options(CUT)?, 0);
    let (unit, list) =
        options.last("b c f").context("you must specify a list of bytes, characters, or fields")?;
    let ranges = list.split([',', ' ']).map(range).collect::<Option<Vec<_>>>();
    let ranges = ranges.with_context(|| format!("invalid list '{list}'"))?;
    let complements = options.has("complement");
    let is_kept =
        |index: usize| ranges.iter().any(|range| range.contains(&(index + 1))) != complements;
    let given = text::encode(options.value("d").unwrap_or("\t").as_bytes());
    ensure!(given.len() <= 1, "the delimiter must be a single character");
    let delimiter = [given.first().copied().unwrap_or(0)];
    let glue = options.value("output-delimiter").map_or(&delimiter[..], str::as_bytes);
    let (ending, skips) = (if options.has("z") { 0 } else { b'\n' }, options.has("s"));
    for name in options.inputs() {
        let bytes = match async { call.open(name)?.read_to_end().await }.await {
            Ok(bytes) => bytes,
            Err(error) => {
                status = call.fail(name, error).await?;
                continue;
            }
        };
        let mut out = Vec::new();
        for line in bytes.split_inclusive(|byte| *byte == ending) {
            let line = line.strip_suffix(&[ending]).unwrap_or(line);
            if unit != "f" {
                out.extend(line.iter().enumerate().filter(|it| is_kept(it.0)).map(|it| it.1));
            } else if line.contains(&delimiter[0]) {
                let fields = line.split(|byte| *byte == delimiter[0]).enumerate();
                out.extend(
                    fields.filter(|it| is_kept(it.0)).map(|it| it.1).collect::<Vec<_>>().join(glue),
                );
            } else if skips {
                continue;
            } else {
                out.extend(line);
            }
            out.push(ending);
        }
        call.print(out).await?;
    }
    Ok(status)
}

fn range(text: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number =
        |text: &str, absent| if text.is_empty() { Some(absent) } else { text.parse().ok() };
    let range = number(first, 1)?..=number(last, usize::MAX)?;
    (!text.is_empty() && *range.start() > 0 && !range.is_empty()).then_some(range)
}

/// `column -t`.
pub async fn column(call: &Call<'_>) -> Result<i32> {
    let options = call.options("o|output-separator= s|separator= t|table")?;
    if !options.has("t") {
        return Err(call.lacks("without -t"));
    }
    let mut input = String::new();
    for name in options.inputs() {
        input += &text::decode(call.read(name).await?);
    }
    let lines = input.lines().filter(|line| !line.trim().is_empty());
    let rows: Vec<Vec<_>> = match options.value("s") {
        Some(separators) => {
            lines.map(|line| line.split(|it| separators.contains(it)).collect()).collect()
        }
        None => lines.map(|line| line.split_whitespace().collect()).collect(),
    };
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|it: &&str| it.width()).max();
    let widths: Vec<_> = (0..count).filter_map(widest).collect();
    let mut out = String::new();
    for row in &rows {
        for (column, width) in widths.iter().enumerate() {
            let cell = row.get(column).unwrap_or(&"");
            out += cell;
            if column + 1 < count {
                out += &(" ".repeat(width - cell.width()) + options.value("o").unwrap_or("  "));
            }
        }
        out.push('\n');
    }
    call.print(text::encode(out.as_bytes())).await?;
    Ok(0)
}
