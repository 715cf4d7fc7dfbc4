//! The Read tool.

use std::borrow::Cow;
use std::fmt::Write;
use std::io::{BufRead, BufReader, Read, Seek};

use encoding_rs::UTF_8;
use guildhall_access::{Node, OpenOptions, View};
use guildhall_policy::GuestPath;
use serde::Deserialize;
use serde_json::Value;

use super::MAX_FILE_BYTES;
use super::versions::{FileKey, FileVersion, FileVersions, compute_digest};
use crate::tools::encoding::{Detection, detect_encoding, transcode};
use crate::tools::{LONGEST_RESULT, ToolError, ToolResult, arguments};

const DEFAULT_LINE_COUNT: usize = 2000;
pub(super) const MAX_LINE_BYTES: usize = 20_000;

#[derive(Deserialize)]
struct ReadArguments {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// The lines that one call shows.
#[derive(Default)]
struct Page {
    text: String,
    /// The number of the line after the last one shown, unless the file ends there.
    next_offset: Option<usize>,
    has_invalid_bytes: bool,
}

pub(super) fn read_file(view: &View, versions: &FileVersions, input: &Value) -> ToolResult {
    let ReadArguments { file_path, offset, limit } = arguments::parse(input)?;
    let key = FileKey::resolve(view, &file_path);
    let opened = view.open(&GuestPath::workspace(), &file_path, OpenOptions::READ);
    if opened.as_ref().is_err_and(|error| error.is_not_found()) {
        versions.update(&key, None);
    }
    let Node::File { file, .. } = opened? else {
        return Err(format!("{file_path} is not a file; list a folder with Glob").into());
    };
    let mut file = file.file();

    // The digest is computed first, so a concurrent change makes the version stale.
    let max_bytes = MAX_FILE_BYTES as u64;
    let is_editable = file.metadata()?.len() <= max_bytes;
    let digest = is_editable.then(|| compute_digest(file.take(max_bytes + 1))).transpose()?;
    let previous = versions.find(&key).filter(|version| is_editable && version.digest == digest);
    file.rewind()?;
    let Some(mut detection) = detect_encoding(file)? else {
        versions.update(&key, None);
        return Err(format!("{file_path} is not UTF-8 text; read it with Python").into());
    };
    if let Some(encoding) = previous.as_ref().and_then(FileVersion::get_encoding) {
        detection.encoding = encoding;
    }
    file.rewind()?;
    let reader = BufReader::with_capacity(64 << 10, transcode(file, detection.encoding));
    let offset = offset.unwrap_or(1).max(1);
    let page = read_page(reader, &file_path, offset, limit.unwrap_or(DEFAULT_LINE_COUNT).max(1))?;

    let unread_offset = match previous.map_or(Some(1), |version| version.unread_offset) {
        Some(unread) if offset <= unread => page.next_offset.map(|next| next.max(unread)),
        unchanged => unchanged,
    };
    versions.update(&key, Some(FileVersion::new(&key, digest, detection.encoding, unread_offset)));
    Ok(format_page(page, detection))
}

fn read_page(
    mut reader: impl BufRead,
    file_path: &str,
    offset: usize,
    limit: usize,
) -> Result<Page, ToolError> {
    for number in 1..offset {
        if reader.skip_until(b'\n')? == 0 || reader.fill_buf()?.is_empty() {
            return Err(format!("{file_path} has no more than {number} lines").into());
        }
    }
    let mut page = Page::default();
    let mut line = Vec::new();
    for number in offset.. {
        line.clear();
        if reader.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if number - offset >= limit || page.text.len() >= LONGEST_RESULT {
            page.next_offset = Some(number);
            break;
        }
        let omitted_bytes = if line.ends_with(b"\n") { 0 } else { reader.skip_until(b'\n')? };
        let shown = format_line(&line, omitted_bytes);
        page.has_invalid_bytes |=
            shown.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&line).is_err();
        let _ = writeln!(page.text, "{number:>6}\t{shown}");
    }
    Ok(page)
}

/// Formats a line as Read shows it, given its first [`MAX_LINE_BYTES`] bytes as `prefix`.
pub(super) fn format_line(prefix: &[u8], omitted_bytes: usize) -> Cow<'_, str> {
    let split_character_bytes = match prefix.utf8_chunks().last() {
        Some(chunk) if omitted_bytes > 0 => chunk.invalid().len(),
        _ => 0,
    };
    let trim: fn(&str) -> &str =
        |text| text.trim_start_matches('\u{feff}').trim_end_matches(['\n', '\r']);
    let text = String::from_utf8_lossy(&prefix[..prefix.len() - split_character_bytes]);
    match (text, omitted_bytes + split_character_bytes) {
        (Cow::Borrowed(text), 0) => trim(text).into(),
        (Cow::Owned(text), 0) => trim(&text).to_owned().into(),
        (text, count) => format!("{} [{count} more bytes in this line]", trim(&text)).into(),
    }
}

fn format_page(page: Page, Detection { encoding, is_guess }: Detection) -> String {
    let Page { mut text, next_offset, has_invalid_bytes } = page;
    if text.is_empty() {
        return "[The file is empty.]".into();
    }
    let name = encoding.name();
    let mut notes = Vec::new();
    if encoding != UTF_8 && is_guess {
        notes.push(format!(
            "[The file is not UTF-8. Its encoding was guessed as {name}, which Write and Edit \
             keep. If the text looks wrong, decode it with Python.]"
        ));
    } else if encoding != UTF_8 {
        notes.push(format!("[The file's encoding is {name}, which Write and Edit keep.]"));
    }
    if has_invalid_bytes || (encoding != UTF_8 && text.contains(char::REPLACEMENT_CHARACTER)) {
        notes.push(format!("[U+FFFD stands for bytes that are not valid in the {name} encoding.]"));
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        notes.push("[These lines are valid UTF-8: each U+FFFD is in the file itself.]".into());
    }
    notes.extend(
        next_offset
            .map(|number| format!("[The file goes on. Read from offset {number} for more.]")),
    );
    text += &notes.join("\n");
    text
}
