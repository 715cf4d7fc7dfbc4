//! `stat`.

use anyhow::{Context, Result};

use super::date;
use super::entry::{BLOCK, Entry, OWNER, OWNER_ID};
use crate::call::Call;
use crate::options::Options;

const USUAL: &str = "  File: %n\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\n\
    Access: (%04a/%A)  Uid: ( %u/%8U)   Gid: ( %g/%8G)\nAccess: %x\nModify: %y\nChange: %z\n";

pub async fn run(call: &Call<'_>) -> Result<i32> {
    // Scripts try BSD's `-f FORMAT` first, so an unknown option is nothing that the sandbox lacks.
    let options = Options::parse(call.args, "c|format= L|dereference printf=")?;
    let format = match options.last("c printf") {
        Some(("c", format)) => format!("{format}\n"),
        Some((_, format)) => format.replace("\\n", "\n").replace("\\t", "\t").replace("\\0", "\0"),
        None => USUAL.into(),
    };
    options.operands.first().context("missing operand")?;
    let mut status = 0;
    for name in &options.operands {
        match Entry::new(name, call.path(name), options.has("L")) {
            Ok(entry) => call.print(expand(call, &format, &entry)?).await?,
            Err(error) => status = call.fail(&format!("cannot statx '{name}'"), error).await?,
        }
    }
    Ok(status)
}

fn expand(call: &Call<'_>, mut format: &str, entry: &Entry) -> Result<String> {
    let mut text = String::new();
    while let Some((before, rest)) = format.split_once('%') {
        let (flags, rest) =
            rest.split_at(rest.find(|it| !"-0123456789".contains(it)).unwrap_or(rest.len()));
        let letter = rest.chars().next().unwrap_or('%');
        let value = field(call, letter, entry).ok_or_else(|| call.lacks(&format!("%{letter}")))?;
        let width = flags.trim_start_matches('-').parse().unwrap_or(0);
        text += &match flags.chars().next() {
            Some('-') => format!("{before}{value:width$}"),
            Some('0') => format!("{before}{value:0>width$}"),
            _ => format!("{before}{value:>width$}"),
        };
        format = rest.get(1..).unwrap_or_default();
    }
    Ok(text + format)
}

fn field(call: &Call<'_>, letter: char, entry: &Entry) -> Option<String> {
    let metadata = &entry.metadata;
    let time = |format| {
        let accessed = metadata.accessed().ok().filter(|_| "xX".contains(letter));
        date::format(&date::local(accessed.unwrap_or(entry.modified()), &date::zone(call)), format)
    };
    Some(match letter {
        '%' => "%".into(),
        'a' => format!("{:o}", entry.mode()),
        'A' => entry.mode_letters(),
        'b' => (entry.on_disk() / 512).to_string(),
        'B' => "512".into(),
        'F' if metadata.is_dir() => "directory".into(),
        'F' if metadata.is_symlink() => "symbolic link".into(),
        'F' if !metadata.is_file() => "character special file".into(),
        'F' if metadata.len() == 0 => "regular empty file".into(),
        'F' => "regular file".into(),
        'g' | 'u' => OWNER_ID.into(),
        'G' | 'U' => OWNER.into(),
        'h' => entry.links().to_string(),
        'n' => entry.name.clone(),
        'N' => format!("'{}'", entry.name),
        'o' => BLOCK.to_string(),
        's' => metadata.len().to_string(),
        // These are how GNU says that the time of birth is unknown.
        'w' => "-".into(),
        'W' => "0".into(),
        'x' | 'y' | 'z' => time("%F %T.%N %z"),
        'X' | 'Y' | 'Z' => time("%s"),
        _ => return None,
    })
}
