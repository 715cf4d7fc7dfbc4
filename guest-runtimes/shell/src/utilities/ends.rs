//! `head` and `tail`.

use std::io;
use std::time::Duration;

use anyhow::Result;
use memchr::{memchr_iter, memrchr_iter};

use crate::call::Call;
use crate::options::{self, with_bare_count};
use crate::stream::{Kind, Stream};

const OPTIONS: &str = "c|bytes= f|F|follow? n|lines= q|quiet|silent v|verbose z|zero-terminated";

const FOLLOW_EVERY: Duration = Duration::from_millis(100);

/// Where the input is divided: after so many units, or so many before its end.
struct Cut {
    count: usize,
    from_end: bool,
    /// What ends a unit. Without one, a unit is a byte.
    separator: Option<u8>,
    /// `head` prints what is before the cut, and `tail` what is after it.
    keeps_start: bool,
}

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let (mut args, keeps_start) = (with_bare_count(call.args, 'n'), call.name == "head");
    if !keeps_start && args.first().is_some_and(|arg| arg.starts_with('+')) {
        args.insert(0, "-n".into());
    }
    let options = call.options_in(&args, OPTIONS)?;
    let (unit, text) = options.last("c n").unwrap_or(("n", "10"));
    let count =
        options::size(text.trim_start_matches(['+', '-']))?.try_into().unwrap_or(usize::MAX);
    let from_end = if keeps_start { text.starts_with('-') } else { !text.starts_with('+') };
    let cut = Cut {
        count: if keeps_start || from_end { count } else { count.saturating_sub(1) },
        from_end,
        separator: (unit == "n").then_some(if options.has("z") { 0 } else { b'\n' }),
        keeps_start,
    };
    let titled = options.has("v") || (options.operands.len() > 1 && !options.has("q"));
    let (mut status, mut gap, mut followed) = (0, "", Vec::new());
    for name in options.inputs() {
        let printed = async {
            let input = call.open(name)?;
            if titled {
                let name = if *name == "-" { "standard input" } else { name };
                call.print(format!("{gap}==> {name} <==\n")).await?;
                gap = "\n";
            }
            cut.apply(&input, &*call.stream(1)?).await.map(|()| input)
        };
        match printed.await {
            Ok(input) if options.has("f") && matches!(input.kind, Kind::File { .. }) => {
                followed.push(input);
            }
            Ok(_) => {}
            Err(error) => {
                status = call.fail(&format!("cannot open '{name}' for reading"), error).await?
            }
        }
    }
    while !followed.is_empty() {
        tokio::time::sleep(FOLLOW_EVERY).await;
        for input in &followed {
            input.copy_to(&*call.stream(1)?).await?;
        }
    }
    Ok(status)
}

impl Cut {
    async fn apply(&self, input: &Stream, output: &Stream) -> io::Result<()> {
        if self.from_end {
            let all = input.read_to_end().await?;
            let (start, end) = all.split_at(self.offset_from_end(&all));
            return output.write(if self.keeps_start { start } else { end }).await;
        }
        let mut left = self.count;
        while left > 0
            && let Some(mut bytes) = input.read().await?
        {
            let (units, length) = match self.separator {
                None => (left.min(bytes.len()), left.min(bytes.len())),
                Some(separator) => match memchr_iter(separator, &bytes).nth(left - 1) {
                    Some(last) => (left, last + 1),
                    None => (memchr_iter(separator, &bytes).count(), bytes.len()),
                },
            };
            left -= units;
            input.unread(bytes.split_off(length));
            if self.keeps_start {
                output.write(&bytes).await?;
            }
        }
        if self.keeps_start { Ok(()) } else { input.copy_to(output).await }
    }

    fn offset_from_end(&self, all: &[u8]) -> usize {
        let Some(separator) = self.separator.filter(|_| self.count > 0) else {
            return all.len().saturating_sub(self.count);
        };
        let body = all.strip_suffix(&[separator]).unwrap_or(all);
        memrchr_iter(separator, body).nth(self.count - 1).map_or(0, |at| at + 1)
    }
}
