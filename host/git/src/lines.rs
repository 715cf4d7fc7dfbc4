//! Which lines differ between two texts.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use gix::bstr::ByteSlice;
use gix::diff::blob::{Algorithm, InternedInput, diff_with_slider_heuristics};

use crate::arguments::Arguments;

const LONGEST_HEADING: usize = 80;

/// The white space that makes no difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spaces {
    None,
    AtEnd,
    Amount,
    All,
}

pub(crate) struct Lines<'a> {
    pub(crate) old: Vec<&'a [u8]>,
    pub(crate) new: Vec<&'a [u8]>,
    /// The old lines, and the new ones in their place.
    pub(crate) edits: Vec<(Range<usize>, Range<usize>)>,
}

impl Spaces {
    pub(crate) fn take(arguments: &mut Arguments) -> Self {
        let given = ["-w --ignore-all-space", "-b --ignore-space-change", "--ignore-space-at-eol"];
        match given.map(|names| arguments.flag(names)) {
            [true, ..] => Self::All,
            [_, true, _] => Self::Amount,
            [.., true] => Self::AtEnd,
            _ => Self::None,
        }
    }

    fn key(self, line: &[u8]) -> Cow<'_, [u8]> {
        let runs = || {
            line.trim_ascii_end()
                .chunk_by(|a, b| a.is_ascii_whitespace() && b.is_ascii_whitespace())
        };
        match self {
            Self::None => line.into(),
            Self::AtEnd => line.trim_ascii_end().into(),
            Self::Amount => {
                runs().map(|run| if run[0].is_ascii_whitespace() { b' ' } else { run[0] }).collect()
            }
            Self::All => line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect(),
        }
    }
}

impl<'a> Lines<'a> {
    pub(crate) fn compare(old: &'a [u8], new: &'a [u8], spaces: Spaces) -> Self {
        let [old, new] = [old, new].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
        let mut input = InternedInput::default();
        input.update_before(old.iter().map(|line| spaces.key(line)));
        input.update_after(new.iter().map(|line| spaces.key(line)));
        let range = |it: Range<u32>| it.start as usize..it.end as usize;
        let diff = diff_with_slider_heuristics(Algorithm::Myers, &input);
        Self {
            edits: diff.hunks().map(|it| (range(it.before), range(it.after))).collect(),
            old,
            new,
        }
    }

    /// The lines that are added, and those that are removed.
    pub(crate) fn counts(&self) -> (usize, usize) {
        self.edits.iter().fold((0, 0), |sum, (old, new)| (sum.0 + new.len(), sum.1 + old.len()))
    }

    /// With `has_headings`, each hunk's header names the function that it is in.
    pub(crate) fn write_hunks(
        &self,
        context: usize,
        has_headings: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (mut heading, mut searched) = (&b""[..], 0);
        for hunk in self.edits.chunk_by(|a, b| b.0.start - a.0.end <= 2 * context) {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let before = context.min(first.0.start).min(first.1.start);
            let after = context.min(self.old.len() - last.0.end).min(self.new.len() - last.1.end);
            let (old, new) = (
                first.0.start - before..last.0.end + after,
                first.1.start - before..last.1.end + after,
            );
            let is_heading =
                |line: &&&[u8]| line[0].is_ascii_alphabetic() || b"_$".contains(&line[0]);
            heading = self.old[searched..old.start].iter().rfind(is_heading).unwrap_or(&heading);
            searched = old.start;
            write!(out, "@@ -{} +{} @@", span(&old), span(&new))?;
            if has_headings && !heading.is_empty() {
                let cut = heading[..heading.len().min(LONGEST_HEADING)].trim_ascii_end();
                write!(out, " {}", cut.utf8_chunks().next().map_or("", |it| it.valid()))?;
            }
            writeln!(out)?;
            let mut next = new.start;
            for (removed, added) in hunk {
                write_lines(b" ", &self.new[next..added.start], out)?;
                write_lines(b"-", &self.old[removed.clone()], out)?;
                write_lines(b"+", &self.new[added.clone()], out)?;
                next = added.end;
            }
            write_lines(b" ", &self.new[next..new.end], out)?;
        }
        Ok(())
    }
}

/// Writes the hunks of a unified diff, with three lines of context, in near-linear time.
pub fn write_unified_diff(old: &[u8], new: &[u8], out: &mut dyn Write) -> io::Result<()> {
    Lines::compare(old, new, Spaces::None).write_hunks(3, false, out)
}

fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn write_lines(sign: &[u8], lines: &[&[u8]], out: &mut dyn Write) -> io::Result<()> {
    lines.iter().try_for_each(|line| {
        let end = if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
        [sign, line, end.as_bytes()].iter().try_for_each(|part| out.write_all(part))
    })
}
