//! `tr`. Like GNU's, it works on bytes.

use std::iter;

use anyhow::{Context, Result, bail, ensure};

use crate::call::Call;
use crate::text;

const OPTIONS: &str = "+ c|C|complement d|delete s|squeeze-repeats t|truncate-set1";

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let (deletes, squeezes) = (options.has("d"), options.has("s"));
    let (first, second) = match (&options.operands[..], deletes, squeezes) {
        ([first], true, false) | ([first], false, true) => (first, None),
        ([first, second], false, _) | ([first, second], _, true) => (first, Some(second)),
        ([] | [_], ..) => bail!("missing operand"),
        _ => bail!("extra operand"),
    };
    let mut from = set(first, 0)?;
    if options.has("c") {
        from = (0..=u8::MAX).filter(|byte| !from.contains(byte)).collect();
    }
    let to = second.map(|second| set(second, from.len())).transpose()?;
    let mut table: Vec<_> = (0..=u8::MAX).map(Some).collect();
    if deletes {
        from.iter().for_each(|byte| table[usize::from(*byte)] = None);
    } else if let Some(to) = &to {
        let padding = to.last().filter(|_| !options.has("t"));
        ensure!(
            padding.is_some() || options.has("t") || from.is_empty(),
            "string2 must be non-empty"
        );
        for (from, to) in from.iter().zip(to.iter().chain(padding.into_iter().cycle())) {
            table[usize::from(*from)] = Some(*to);
        }
    }
    let squeezed = if squeezes { to.unwrap_or(from) } else { Vec::new() };
    let (input, mut last) = (call.stream(0)?, None);
    while let Some(bytes) = input.read().await? {
        let mut out: Vec<_> = bytes.iter().filter_map(|byte| table[usize::from(*byte)]).collect();
        out.retain(|byte| last.replace(*byte) != Some(*byte) || !squeezed.contains(byte));
        call.print(out).await?;
    }
    Ok(0)
}

/// The bytes that a set names. `[x*]` fills it to `length`.
fn set(source: &str, length: usize) -> Result<Vec<u8>> {
    let source = text::encode(source.as_bytes());
    let (mut rest, mut bytes, mut filler) = (&*source, Vec::new(), None);
    while !rest.is_empty() {
        let close = rest.iter().skip(2).position(|byte| *byte == b']').map(|at| at + 2);
        if let Some(close) = close.filter(|_| rest[0] == b'[') {
            let mut inner = &rest[1..close];
            let named = match inner {
                [b':', name @ .., b':'] => Some(class(name)?),
                [b'=', byte, b'='] => Some(vec![*byte]),
                _ => match (next(&mut inner), inner) {
                    (byte, b"*" | b"*0") => {
                        filler = Some((bytes.len(), byte));
                        Some(Vec::new())
                    }
                    (byte, [b'*', count @ ..]) => {
                        String::from_utf8_lossy(count).parse().ok().map(|count| vec![byte; count])
                    }
                    _ => None,
                },
            };
            if let Some(named) = named {
                bytes.extend(named);
                rest = &rest[close + 1..];
                continue;
            }
        }
        let low = next(&mut rest);
        let mut high = low;
        if let [b'-', _, ..] = rest {
            rest = &rest[1..];
            high = next(&mut rest);
        }
        ensure!(low <= high, "range-endpoints are in reverse collating sequence order");
        bytes.extend(low..=high);
    }
    if let Some((at, byte)) = filler {
        bytes.splice(at..at, iter::repeat_n(byte, length.saturating_sub(bytes.len())));
    }
    Ok(bytes)
}

/// Takes one byte or escape from the start of a text that is not empty.
fn next(rest: &mut &[u8]) -> u8 {
    let (byte, length) = match **rest {
        [b'\\', b'0'..=b'7', ..] => {
            let digits = rest[1..].iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7'));
            digits.fold((0, 1), |(byte, length), digit| (byte << 3 | (digit - b'0'), length + 1))
        }
        [b'\\', letter, ..] => {
            let control = b"abtnvfr".iter().position(|known| *known == letter);
            (control.map_or(letter, |at| 7 + at as u8), 2)
        }
        _ => (rest[0], 1),
    };
    *rest = &rest[length..];
    byte
}

fn class(name: &[u8]) -> Result<Vec<u8>> {
    let test: Option<fn(&u8) -> bool> = match name {
        b"alnum" => Some(u8::is_ascii_alphanumeric),
        b"alpha" => Some(u8::is_ascii_alphabetic),
        b"blank" => Some(|byte| b" \t".contains(byte)),
        b"cntrl" => Some(u8::is_ascii_control),
        b"digit" => Some(u8::is_ascii_digit),
        b"graph" => Some(u8::is_ascii_graphic),
        b"lower" => Some(u8::is_ascii_lowercase),
        b"print" => Some(|byte| matches!(byte, b' '..=b'~')),
        b"punct" => Some(u8::is_ascii_punctuation),
        b"space" => Some(|byte| matches!(byte, b' ' | b'\t'..=b'\r')),
        b"upper" => Some(u8::is_ascii_uppercase),
        b"xdigit" => Some(u8::is_ascii_hexdigit),
        _ => None,
    };
    let test =
        test.with_context(|| format!("invalid character class '{}'", name.escape_ascii()))?;
    Ok((0..=u8::MAX).filter(test).collect())
}
