//! `wc`.

use std::io;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use crate::call::Call;
use crate::stream::{Kind, Stream};

const OPTIONS: &str = "l|lines w|words m|chars c|bytes L|max-line-length";
const COLUMNS: [&str; 5] = ["l", "w", "m", "c", "L"];

/// The least width of a column, when the size of an input is not known beforehand.
const WIDTH_FOR_PIPES: usize = 7;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let shown = COLUMNS.map(|column| match options.given.is_empty() {
        true => "lwc".contains(column),
        false => options.has(column),
    });
    let (mut status, mut rows, mut total, mut width) = (0, Vec::new(), [0; 5], 1);
    for name in options.inputs() {
        let counted = async {
            let input = call.open(name)?;
            if !matches!(input.kind, Kind::File { .. }) {
                width = WIDTH_FOR_PIPES;
            }
            count(&input, shown[1] || shown[2] || shown[4]).await
        };
        match counted.await {
            Ok(counts) => {
                (0..4).for_each(|column| total[column] += counts[column]);
                total[4] = total[4].max(counts[4]);
                rows.push((counts, if options.operands.is_empty() { "" } else { name }));
            }
            Err(error) => status = call.fail(name, error).await?,
        }
    }
    width = width.max(total[3].to_string().len());
    if options.operands.len() > 1 {
        rows.push((total, "total"));
    } else if shown.iter().filter(|it| **it).count() == 1 {
        width = 1;
    }
    for (counts, name) in rows {
        let columns = counts.iter().zip(shown).filter(|it| it.1);
        let mut cells: Vec<_> = columns.map(|(count, _)| format!("{count:width$}")).collect();
        cells.extend((!name.is_empty()).then(|| name.into()));
        call.print(cells.join(" ") + "\n").await?;
    }
    Ok(status)
}

async fn count(input: &Stream, as_text: bool) -> io::Result<[usize; 5]> {
    let [mut lines, mut words, mut characters, mut size, mut widest] = [0; 5];
    let mut unfinished = Vec::new();
    let mut measure = |bytes: &[u8]| {
        characters += bytes.utf8_chunks().map(|chunk| chunk.valid().chars().count()).sum::<usize>();
        for line in String::from_utf8_lossy(bytes).split('\n') {
            words += line.split_whitespace().count();
            let tabbed =
                |at: Option<usize>, it: &str| Some(at.map_or(0, |at| at / 8 * 8 + 8) + it.width());
            widest = widest.max(line.split('\t').fold(None, tabbed).unwrap_or(0));
        }
    };
    while let Some(bytes) = input.read().await? {
        size += bytes.len();
        lines += memchr::memchr_iter(b'\n', &bytes).count();
        if as_text {
            let (whole, rest) =
                bytes.split_at(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
            if !whole.is_empty() {
                unfinished.extend_from_slice(whole);
                measure(&unfinished);
                unfinished.clear();
            }
            unfinished.extend_from_slice(rest);
        }
    }
    measure(&unfinished);
    Ok([lines, words, characters, size, widest])
}
