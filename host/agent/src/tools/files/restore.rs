//! Restores what Read did not show in text that a model writes back: line endings, the `<` of
//! escaped host tags, and the rest of truncated lines.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::{MAX_FILE_BYTES, format_size_error};
use crate::text::{ESCAPED_OPENER, find_tag_openers};

/// How a text spells the opening bracket of the host tags, all of which Read shows as `&lt;`.
#[derive(Default)]
pub(super) struct TagSpellings<'a> {
    /// `None` is a tag that has several spellings.
    by_tag: HashMap<&'a str, Option<&'static str>>,
    all: HashSet<&'static str>,
}

impl<'a> TagSpellings<'a> {
    pub(super) fn collect(text: &'a str) -> Self {
        let mut spellings = Self::default();
        for (offset, opener) in find_tag_openers(text) {
            let tag = get_tag_name(&text[offset + opener.len()..]);
            let spelling = spellings.by_tag.entry(tag).or_insert(Some(opener));
            *spelling = spelling.filter(|previous| *previous == opener);
            spellings.all.insert(opener);
        }
        spellings
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Returns the spelling for `tag`: its own, or else the one that all tags have.
    fn find_spelling(&self, tag: &str) -> Result<&'static str, String> {
        let spelling = match self.by_tag.get(tag) {
            Some(spelling) => *spelling,
            None if self.all.len() > 1 => None,
            None => Some(self.all.iter().copied().next().unwrap_or(ESCAPED_OPENER)),
        };
        spelling.ok_or_else(|| {
            format!(
                "`{ESCAPED_OPENER}{tag}` is ambiguous, because the file has both escaped and \
                 unescaped tags, which Read shows alike. Nothing was written; use Edit on the text \
                 beside the tag"
            )
        })
    }
}

/// Returns the start of `rest`, which follows an opening bracket, up to the end of the tag's name.
fn get_tag_name(rest: &str) -> &str {
    let bounded = &rest[..rest.floor_char_boundary(64)];
    bounded.split(['>', ' ', '\r', '\n']).next().unwrap_or_default()
}

/// Splits a line into its body and its ending, which is `"\r\n"`, `"\n"` or `""`.
pub(super) fn split_ending(line: &str) -> (&str, &str) {
    let body = line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line);
    line.split_at(body.len())
}

pub(super) struct Restorer<'a> {
    /// Returns what the model was shown for a line of the original, without its ending.
    pub(super) display_line: fn(&str) -> Cow<'_, str>,
    pub(super) spellings: &'a TagSpellings<'a>,
    /// The line ending to use if the original has none.
    pub(super) default_ending: &'a str,
}

#[derive(Default)]
pub(super) struct Restored {
    pub(super) text: String,
    /// How many lines of the replacement are lines of the original.
    pub(super) unchanged_line_count: usize,
    /// The length of the ending of `text`, if its last line is the last line of the original.
    pub(super) final_ending_length: Option<usize>,
}

impl Restorer<'_> {
    /// Restores `replacement`, which the model wrote in place of `original`.
    ///
    /// A line that equals a displayed line becomes that line's original text. Any other line is
    /// unescaped, and takes the ending of the line that it replaces. An explicit CRLF is kept.
    pub(super) fn restore(&self, original: &str, replacement: &str) -> Result<Restored, String> {
        let mut occurrences: HashMap<&str, Vec<u32>> = (replacement.split_inclusive('\n'))
            .map(|line| (split_ending(line).0, Vec::new()))
            .collect();
        // A decoded file is far below 4 GiB, and 32-bit numbers halve the size of the index.
        let mut line_offsets = vec![0_u32];
        for (index, line) in original.split_inclusive('\n').enumerate() {
            line_offsets.push(line_offsets[index] + line.len() as u32);
            if let Some(indexes) = occurrences.get_mut(&*(self.display_line)(line)) {
                indexes.push(index as u32);
            }
        }
        let line_count = line_offsets.len() - 1;
        let get_line = |index: usize| {
            split_ending(&original[line_offsets[index] as usize..line_offsets[index + 1] as usize])
        };
        let get_ending = |index: usize| {
            let endings = (0..line_count.min(index + 1)).rev().map(|index| get_line(index).1);
            endings.take(2).find(|ending| !ending.is_empty()).unwrap_or(self.default_ending)
        };

        let mut restored = Restored::default();
        let mut escapes = find_tag_openers(replacement)
            .filter(|(_, opener)| *opener == ESCAPED_OPENER)
            .peekable();
        let mut line_start = 0;
        // The index after the last unchanged line, and that of the line being replaced.
        let mut search_index = 0;
        let mut current_index = 0;
        for line in replacement.split_inclusive('\n') {
            let (body, typed_ending) = split_ending(line);
            let body_end = line_start + body.len();
            let indexes = &occurrences[body];
            let next = indexes.partition_point(|index| (*index as usize) < search_index);
            let unchanged_index = indexes.get(next).or(indexes.last()).map(|index| *index as usize);
            if let Some(index) = unchanged_index {
                restored.text += get_line(index).0;
                restored.unchanged_line_count += 1;
                current_index = index;
                search_index = index + 1;
                while escapes.next_if(|(offset, _)| *offset < body_end).is_some() {}
            } else {
                let mut copied = line_start;
                while let Some((offset, _)) = escapes.next_if(|(offset, _)| *offset < body_end) {
                    restored.text += &replacement[copied..offset];
                    copied = offset + ESCAPED_OPENER.len();
                    let tag = get_tag_name(&replacement[copied..]);
                    restored.text += self.spellings.find_spelling(tag)?;
                }
                restored.text += &replacement[copied..body_end];
            }
            let ending =
                if typed_ending == "\n" { get_ending(current_index) } else { typed_ending };
            restored.text += ending;
            restored.final_ending_length =
                unchanged_index.filter(|index| index + 1 == line_count).map(|_| ending.len());
            if restored.text.len() > MAX_FILE_BYTES.max(original.len()) {
                return Err(format_size_error("the new text"));
            }
            current_index += 1;
            line_start += line.len();
        }
        Ok(restored)
    }
}
