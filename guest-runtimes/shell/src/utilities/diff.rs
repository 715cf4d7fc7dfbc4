//! `diff`, in its normal and unified formats.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Result, bail};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use super::{archive, date};
use crate::call::Call;
use crate::options::Options;

const OPTIONS: &str = "a|text b|ignore-space-change color? d|minimal i|ignore-case label= \
    N|new-file q|brief r|recursive s|report-identical-files strip-trailing-cr U= u|unified? \
    w|ignore-all-space x|exclude= Z|ignore-trailing-space";

const DIFFERENT: i32 = 1;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let [old, new] = options.operands[..] else { bail!("two operands are needed") };
    let diff = Diff { call, options: &options };
    let within = |folder: &str, file: &str| join(folder, file.rsplit('/').next().unwrap_or(file));
    match (call.path(old).is_dir(), call.path(new).is_dir()) {
        (true, true) => diff.folders(old, new).await,
        (true, false) => diff.files(&within(old, new), new, false).await,
        (false, true) => diff.files(old, &within(new, old), false).await,
        (false, false) => diff.files(old, new, false).await,
    }
}

fn join(folder: &str, name: &str) -> String {
    Path::new(folder).join(name).to_string_lossy().into()
}

struct Diff<'a> {
    call: &'a Call<'a>,
    options: &'a Options<'a>,
}

impl Diff<'_> {
    async fn folders(&self, old: &str, new: &str) -> Result<i32> {
        let Self { call, options } = self;
        let mut names = BTreeSet::new();
        for folder in [old, new].map(|name| call.path(name)).iter().filter(|it| it.exists()) {
            names.extend(archive::sorted_names(folder)?);
        }
        names.retain(|name| !options.values("x").iter().any(|it| archive::matches(it, name)));
        let mut status = 0;
        for name in names {
            let (left, right) = (join(old, &name), join(new, &name));
            let is_folder = |name| call.path(name).metadata().ok().map(|it| it.is_dir());
            let (line, differs) = match (is_folder(&left), is_folder(&right)) {
                (None, _) if !options.has("N") => (format!("Only in {new}: {name}\n"), DIFFERENT),
                (_, None) if !options.has("N") => (format!("Only in {old}: {name}\n"), DIFFERENT),
                (Some(true), Some(false)) => (
                    format!("File {left} is a directory while file {right} is a regular file\n"),
                    DIFFERENT,
                ),
                (Some(false), Some(true)) => (
                    format!("File {left} is a regular file while file {right} is a directory\n"),
                    DIFFERENT,
                ),
                (Some(true), _) | (_, Some(true)) if options.has("r") => {
                    (String::new(), Box::pin(self.folders(&left, &right)).await?)
                }
                (Some(true), _) | (_, Some(true)) => {
                    (format!("Common subdirectories: {left} and {right}\n"), 0)
                }
                _ => (String::new(), self.files(&left, &right, true).await?),
            };
            call.print(line).await?;
            status = status.max(differs);
        }
        Ok(status)
    }

    async fn files(&self, old: &str, new: &str, titled: bool) -> Result<i32> {
        let Self { call, options } = self;
        let (before, after) = (self.read(old).await?, self.read(new).await?);
        let is_binary = !options.has("a") && (before.contains(&0) || after.contains(&0));
        let [left, right] = [&before, &after]
            .map(|it| it.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let [left_keys, right_keys] = [&left, &right].map(|lines| self.keys(lines));
        if before == after || (!is_binary && left_keys == right_keys) {
            if options.has("s") {
                call.print(format!("Files {old} and {new} are identical\n")).await?;
            }
            return Ok(0);
        }
        if is_binary || options.has("q") {
            let what = if options.has("q") { "Files" } else { "Binary files" };
            call.print(format!("{what} {old} and {new} differ\n")).await?;
            return Ok(DIFFERENT);
        }
        let mut out = Vec::new();
        if titled {
            let switches = call.args.iter().filter(|it| !options.operands.contains(&it.as_str()));
            writeln!(
                out,
                "diff {}{old} {new}",
                switches.map(|it| format!("{it} ")).collect::<String>()
            )?;
        }
        let changes = capture_diff_slices(Algorithm::Myers, &left_keys, &right_keys);
        if let Some(context) = options.value("U u") {
            writeln!(out, "--- {}\n+++ {}", self.label(0, old), self.label(1, new))?;
            let context = if context.is_empty() { 3 } else { context.parse()? };
            unified(&mut out, group_diff_ops(changes, context), &left, &right);
        } else {
            normal(&mut out, &changes, &left, &right);
        }
        call.print(out).await?;
        Ok(DIFFERENT)
    }

    async fn read(&self, name: &str) -> Result<Vec<u8>> {
        match self.call.read(name).await {
            Err(error) if self.options.has("N") && error.kind() == std::io::ErrorKind::NotFound => {
                Ok(Vec::new())
            }
            read => Ok(read?),
        }
    }

    /// What is compared of each line.
    fn keys(&self, lines: &[&[u8]]) -> Vec<Vec<u8>> {
        let [all, runs, trailing, returns, case] =
            ["w", "b", "b Z", "strip-trailing-cr", "i"].map(|names| self.options.has(names));
        let key = |line: &&[u8]| {
            let mut key = if trailing { line.trim_ascii_end() } else { line }.to_vec();
            if returns && key.ends_with(b"\r\n") {
                key.remove(key.len() - 2);
            }
            key.retain(|byte| !(all && byte.is_ascii_whitespace()));
            if runs {
                key.iter_mut().filter(|it| it.is_ascii_whitespace()).for_each(|it| *it = b' ');
                key.dedup_by(|left, right| *left == b' ' && *right == b' ');
            }
            if case { key.to_ascii_lowercase() } else { key }
        };
        lines.iter().map(key).collect()
    }

    fn label(&self, index: usize, name: &str) -> String {
        let time = self.call.path(name).metadata().and_then(|it| it.modified());
        let time = date::format(
            &date::local(time.unwrap_or(UNIX_EPOCH), &date::zone(self.call)),
            "%F %T.%N %z",
        );
        self.options
            .values("label")
            .get(index)
            .map_or(format!("{name}\t{time}"), |it| it.to_string())
    }
}

fn quote(out: &mut Vec<u8>, mark: &str, lines: &[&[u8]]) {
    for line in lines {
        out.extend([mark.as_bytes(), line].concat());
        if !line.ends_with(b"\n") {
            out.extend(b"\n\\ No newline at end of file\n");
        }
    }
}

fn normal(out: &mut Vec<u8>, changes: &[DiffOp], left: &[&[u8]], right: &[&[u8]]) {
    let span = |lines: Range<usize>| match lines.len() {
        0 | 1 => lines.end.to_string(),
        _ => format!("{},{}", lines.start + 1, lines.end),
    };
    let (mut old, mut new) = (0..0, 0..0);
    for change in changes {
        old = old.end..old.end + change.old_range().len();
        new = new.end..new.end + change.new_range().len();
        let (letter, rule) = match change.tag() {
            DiffTag::Equal => continue,
            DiffTag::Delete => ('d', ""),
            DiffTag::Insert => ('a', ""),
            DiffTag::Replace => ('c', "---\n"),
        };
        out.extend(format!("{}{letter}{}\n", span(old.clone()), span(new.clone())).bytes());
        quote(out, "< ", &left[old.clone()]);
        out.extend(rule.bytes());
        quote(out, "> ", &right[new.clone()]);
    }
}

fn unified(out: &mut Vec<u8>, hunks: Vec<Vec<DiffOp>>, left: &[&[u8]], right: &[&[u8]]) {
    let span = |hunk: &[DiffOp], side: fn(&DiffOp) -> Range<usize>| {
        let ranges = || hunk.iter().map(side);
        let first = ranges().find(|it| !it.is_empty()).or(ranges().next()).unwrap_or_default();
        match ranges().map(|it| it.len()).sum() {
            0 => format!("{},0", first.start),
            1 => (first.start + 1).to_string(),
            length @ 2usize.. => format!("{},{length}", first.start + 1),
        }
    };
    for hunk in hunks {
        let (old, new) = (span(&hunk, DiffOp::old_range), span(&hunk, DiffOp::new_range));
        out.extend(format!("@@ -{old} +{new} @@\n").bytes());
        for (tag, old, new) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                quote(out, " ", &left[old]);
            } else {
                quote(out, "-", &left[old]);
                quote(out, "+", &right[new]);
            }
        }
    }
}
