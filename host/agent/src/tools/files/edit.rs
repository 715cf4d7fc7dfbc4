//! The Edit tool.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::UTF_8;
use guildhall_access::View;
use serde::Deserialize;
use serde_json::Value;

use super::restore::{Restorer, TagSpellings, split_ending};
use super::versions::FileVersions;
use super::{EditTarget, MAX_FILE_BYTES, format_size_error};
use crate::text::{ESCAPED_OPENER, escape_tags, find_tag_openers};
use crate::tools::{ToolResult, arguments};

#[derive(Deserialize)]
struct EditArguments {
    file_path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

pub(super) fn edit_file(view: &View, versions: &FileVersions, input: &Value) -> ToolResult {
    let EditArguments { file_path, old_string, new_string, replace_all } = arguments::parse(input)?;
    if old_string.is_empty() {
        return Err(String::from("old_string is empty; create a file with Write").into());
    }
    let target = EditTarget::new(view, versions, &file_path);
    let file = target.load()?;
    let search = Search::new(&file.text, &old_string);
    let count = search.find_ranges().count();
    if count == 0 {
        return Err(format!("old_string is not in {file_path}; read the file again").into());
    }
    if count > 1 && !replace_all {
        return Err(format!(
            "old_string is in {file_path} {count} times; give more of it, or set replace_all"
        )
        .into());
    }
    let text = replace_matches(&search, &old_string, &new_string)?;
    target.save(&file, &text, target.version.as_ref().and_then(|version| version.unread_offset))?;
    let mut result = format!("Made {count} replacement(s) in {file_path}.");
    if file.encoding != UTF_8 {
        result += &format!(" Its encoding was detected as {}, and kept.", file.encoding.name());
    }
    Ok(result)
}

/// Finds `old_string` in a text as Read shows it: without carriage returns, and with escaped tags.
struct Search<'a> {
    text: &'a str,
    haystack: Cow<'a, str>,
    needle: String,
    /// Whether `old_string` spells out carriage returns that the text has.
    has_exact_endings: bool,
    /// Whether `old_string` has tags in their escaped form.
    is_escaped: bool,
}

impl<'a> Search<'a> {
    fn new(text: &'a str, old_string: &str) -> Self {
        let has_exact_endings = old_string.contains('\r') && text.contains(old_string);
        let mut haystack = Cow::Borrowed(text);
        let mut needle = old_string.to_owned();
        if !has_exact_endings && text.contains("\r\n") {
            haystack = text.replace("\r\n", "\n").into();
            needle = needle.replace("\r\n", "\n");
        }
        let is_escaped = find_tag_openers(&needle).any(|(_, opener)| opener == ESCAPED_OPENER);
        if is_escaped {
            haystack = escape_tags(&haystack).into_owned().into();
            needle = escape_tags(&needle).into_owned();
        }
        Self { text, haystack, needle, has_exact_endings, is_escaped }
    }

    /// Returns the byte range in `text` of each match.
    fn find_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let mut text_offset = 0;
        let mut haystack_offset = 0;
        // Maps ascending offsets in `haystack` to `text`. One inside an escape has no equivalent.
        let mut map_offset = move |target: usize| {
            if matches!(self.haystack, Cow::Borrowed(_)) {
                return Some(target);
            }
            while haystack_offset < target {
                let rest = &self.text.as_bytes()[text_offset..];
                let (text_step, haystack_step) = match self.haystack.as_bytes()[haystack_offset] {
                    _ if !self.has_exact_endings && rest.starts_with(b"\r\n") => (2, 1),
                    b'&' if rest[0] != b'&' => {
                        let opener_end = self.text.ceil_char_boundary(text_offset + 1);
                        (opener_end - text_offset, ESCAPED_OPENER.len())
                    }
                    _ => (1, 1),
                };
                text_offset += text_step;
                haystack_offset += haystack_step;
            }
            (haystack_offset == target).then_some(text_offset)
        };
        (self.haystack.match_indices(&self.needle)).filter_map(move |(start, found)| {
            Some(map_offset(start)?..map_offset(start + found.len())?)
        })
    }
}

fn replace_matches(
    search: &Search<'_>,
    old_string: &str,
    new_string: &str,
) -> Result<String, String> {
    let text = search.text;
    let max_length = MAX_FILE_BYTES.max(text.len());
    // Such an edit converts line endings, which restoring them would undo.
    let is_verbatim =
        search.has_exact_endings && old_string.replace('\r', "") == new_string.replace('\r', "");
    // A model that typed a tag unescaped in `old_string` means each `&lt;` literally.
    let types_raw_tags = find_tag_openers(old_string).any(|(_, opener)| opener != ESCAPED_OPENER);
    let file_spellings = match new_string.contains(ESCAPED_OPENER) && !types_raw_tags {
        true => TagSpellings::collect(text),
        false => TagSpellings::default(),
    };
    let restore_match = |matched: &str, default_ending: &str| {
        let match_spellings = TagSpellings::collect(if search.is_escaped { matched } else { "" });
        let restorer = Restorer {
            display_line: match search.is_escaped {
                true => |line| escape_tags(split_ending(line).0),
                false => |line| split_ending(line).0.into(),
            },
            spellings: if match_spellings.is_empty() { &file_spellings } else { &match_spellings },
            default_ending,
        };
        restorer.restore(matched, new_string).map(|restored| restored.text)
    };

    let mut output = String::with_capacity(text.len());
    let mut copied = 0;
    let mut line_ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
    let mut line_end = 0;
    let mut replacement = new_string.to_owned();
    let mut replaced = None;
    for range in search.find_ranges() {
        // The ending of the line that the match ends in, or else the last ending in the file.
        while line_end < range.end
            && let Some(next) = line_ends.next()
        {
            line_end = next;
        }
        let ending = if text[..line_end].ends_with("\r\n") { "\r\n" } else { "\n" };
        let matched = &text[range.clone()];
        if !is_verbatim && replaced != Some((matched, ending)) {
            replacement = restore_match(matched, ending)?;
            replaced = Some((matched, ending));
        }
        output += &text[copied..range.start];
        output += &replacement;
        copied = range.end;
        if output.len() + text.len() - copied > max_length {
            return Err(format_size_error("the edited file"));
        }
    }
    Ok(output + &text[copied..])
}
