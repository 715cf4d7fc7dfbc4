//! util-linux's `getopt`.

use anyhow::{Context, Result};

use crate::call::Call;

const OPTIONS: &str = "+ l|long|longoptions= n|name= o|options= q|quiet T|test u|unquoted";

/// The status of `--test`, by which scripts know this `getopt` from the older one.
const ENHANCED: i32 = 4;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    if options.has("T") {
        return Ok(ENHANCED);
    }
    let mut args = options.operands.iter().copied();
    let letters =
        options.value("o").or_else(|| args.next()).context("missing optstring argument")?;
    let longs = options.values("l").join(",");
    let is_plain = options.has("u") || options.given.is_empty();
    let quote = |word: &str| {
        if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    let (mut words, mut operands, mut mistakes) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(arg) = args.next().filter(|arg| *arg != "--") {
        // Each option in the argument: its name, the colons after it, and a value joined to it.
        let mut found = Vec::new();
        if let Some(long) = arg.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |it| (it.0, Some(it.1)));
            let fitting: Vec<_> =
                longs.split([',', ' ']).filter(|it| it.starts_with(name)).collect();
            let exact = fitting.iter().find(|known| known.trim_end_matches(':') == name);
            match exact.or(fitting.first().filter(|_| fitting.len() == 1)) {
                Some(known) => found.push((
                    format!("--{}", known.trim_end_matches(':')),
                    known.matches(':').count(),
                    value,
                )),
                None => mistakes.push(format!("unrecognized option '{arg}'")),
            }
        } else if arg.len() > 1 && arg.starts_with('-') {
            for (at, letter) in arg.char_indices().skip(1) {
                let Some((_, after)) = letters.split_once(letter) else {
                    mistakes.push(format!("invalid option -- '{letter}'"));
                    continue;
                };
                let colons = after.len() - after.trim_start_matches(':').len();
                found.push((
                    format!("-{letter}"),
                    colons,
                    arg.get(at + 1..).filter(|it| !it.is_empty()),
                ));
                if colons > 0 {
                    break;
                }
            }
        } else {
            operands.push(arg);
            if letters.starts_with('+') {
                break;
            }
        }
        for (name, colons, value) in found {
            match (colons, value.or_else(|| if colons == 1 { args.next() } else { Some("") })) {
                (0, _) => words.push(name),
                (_, Some(value)) => words.extend([name, quote(value)]),
                (_, None) => mistakes.push(format!("option '{name}' requires an argument")),
            }
        }
    }
    words.push("--".into());
    words.extend(operands.into_iter().chain(args).map(quote));
    for mistake in mistakes.iter().filter(|_| !options.has("q")) {
        call.report(format!("{}: {mistake}\n", options.value("n").unwrap_or("getopt"))).await;
    }
    call.print(format!(" {}\n", words.join(" "))).await?;
    Ok(i32::from(!mistakes.is_empty()))
}
