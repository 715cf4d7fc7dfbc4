//! Command-line options, as `getopt_long` reads them.
//!
//! A utility lists its options in one string, such as `"n|lines= q|quiet|silent color?"`. An option
//! goes by its first name. `=` marks one that takes a value, and `?` one whose long form may.
//! A leading `+` ends the options at the first operand.

use std::str::FromStr;

use anyhow::{Result, anyhow};

use crate::is_among;

pub struct Options<'a> {
    /// Each option with its value, in the order given.
    pub given: Vec<(&'static str, &'a str)>,
    pub operands: Vec<&'a str>,
}

#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    #[error("invalid option '{0}'")]
    Unknown(String),
    #[error("the option {0} needs a value")]
    NoValue(String),
}

impl<'a> Options<'a> {
    pub fn parse(args: &'a [String], known: &'static str) -> Result<Self, Mistake> {
        let mut options = Self { given: Vec::new(), operands: Vec::new() };
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            if arg == "--" {
                break;
            } else if let Some(long) = arg.strip_prefix("--") {
                let (name, value) =
                    long.split_once('=').map_or((long, None), |it| (it.0, Some(it.1)));
                let (name, valued, _) = find(known, name)
                    .filter(|&(_, _, accepts_value)| accepts_value || value.is_none())
                    .ok_or_else(|| Mistake::Unknown(arg.into()))?;
                let value = value.or_else(|| if valued { args.next() } else { Some("") });
                options.given.push((name, value.ok_or_else(|| Mistake::NoValue(arg.into()))?));
            } else if let Some(mut letters) = arg.strip_prefix('-').filter(|it| !it.is_empty()) {
                while !letters.is_empty() {
                    let (letter, rest) = letters.split_at(letters.ceil_char_boundary(1));
                    let shown = || format!("-{letter}");
                    let (name, valued, _) =
                        find(known, letter).ok_or_else(|| Mistake::Unknown(shown()))?;
                    let value = match (valued, rest) {
                        (false, _) => "",
                        (true, "") => args.next().ok_or_else(|| Mistake::NoValue(shown()))?,
                        (true, _) => rest,
                    };
                    options.given.push((name, value));
                    letters = if valued { "" } else { rest };
                }
            } else {
                options.operands.push(arg);
                if known.starts_with('+') {
                    break;
                }
            }
        }
        options.operands.extend(args);
        Ok(options)
    }

    /// The values of every use of these options, whose names spaces separate.
    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.given.iter().filter(|(name, _)| is_among(name, names)).map(|it| it.1).collect()
    }

    /// The last of these options to be given, with its value.
    pub fn last(&self, names: &str) -> Option<(&'static str, &'a str)> {
        self.given.iter().rfind(|(name, _)| is_among(name, names)).copied()
    }

    pub fn has(&self, names: &str) -> bool {
        self.last(names).is_some()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.last(names).map(|it| it.1)
    }

    pub fn number<T: FromStr>(&self, names: &str) -> Result<Option<T>> {
        let parse = |text: &str| text.parse().map_err(|_| anyhow!("invalid number: '{text}'"));
        self.value(names).map(parse).transpose()
    }

    /// The operands, or else `-` for standard input.
    pub fn inputs(&self) -> &[&'a str] {
        if self.operands.is_empty() { &["-"] } else { &self.operands }
    }
}

/// The options, each by its first name, for a message.
pub fn list(known: &str) -> String {
    let names = known.split_ascii_whitespace().filter_map(|it| it.split(['|', '=', '?']).next());
    let dashed = |name: &str| format!("{}{name}", if name.len() == 1 { "-" } else { "--" });
    names.filter(|name| *name != "+").map(dashed).collect::<Vec<_>>().join(" ")
}

/// An option's first name, whether it requires a value, and whether it accepts one.
fn find(known: &'static str, name: &str) -> Option<(&'static str, bool, bool)> {
    known.split_ascii_whitespace().find_map(|entry| {
        let mut names = entry.trim_end_matches(['=', '?']).split('|');
        let first = names.clone().next()?;
        names.any(|known| known == name).then_some((
            first,
            entry.ends_with('='),
            entry.ends_with(['=', '?']),
        ))
    })
}

/// A count with an optional multiplier, such as `10`, `4K` or `2MB`.
pub fn size(text: &str) -> Result<u64> {
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = unit.get(..1).and_then(|letter| "KMGT".find(&letter.to_uppercase()));
    let scale = match (power, unit.get(1..)) {
        (_, None) if unit.is_empty() => Some(1),
        (None, _) if unit == "b" => Some(512),
        (Some(power), Some("" | "iB")) => Some(1024_u64.pow(power as u32 + 1)),
        (Some(power), Some("B")) => Some(1000_u64.pow(power as u32 + 1)),
        _ => None,
    };
    let count = digits.trim().parse::<u64>().ok().zip(scale);
    count.map(|it| it.0.saturating_mul(it.1)).ok_or_else(|| anyhow!("invalid number: '{text}'"))
}

/// Rewrites the older form `-5` as `-n5`, for the option `letter`.
pub fn with_bare_count(args: &[String], letter: char) -> Vec<String> {
    let is_count = |at: usize, arg: &str| {
        let follows_option = at > 0 && crate::is_among(&args[at - 1], "-c -n -- --bytes --lines");
        !follows_option && arg.strip_prefix('-').is_some_and(|it| it.parse::<u64>().is_ok())
    };
    let rewrite = |(at, arg): (usize, &String)| match is_count(at, arg) {
        true => format!("-{letter}{}", &arg[1..]),
        false => arg.clone(),
    };
    args.iter().enumerate().map(rewrite).collect()
}
