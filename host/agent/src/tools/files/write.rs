//! The Write tool.

use std::borrow::Cow;
use std::collections::HashSet;

use guildhall_access::View;
use guildhall_policy::GuestPath;
use serde::Deserialize;
use serde_json::Value;

use super::EditTarget;
use super::read::{MAX_LINE_BYTES, format_line};
use super::restore::{Restored, Restorer, TagSpellings, split_ending};
use super::versions::{FileVersion, FileVersions};
use crate::text::escape_tags;
use crate::tools::{ToolResult, arguments};

#[derive(Deserialize)]
struct WriteArguments {
    file_path: String,
    content: String,
}

pub(super) fn write_file(view: &View, versions: &FileVersions, input: &Value) -> ToolResult {
    let WriteArguments { file_path, content } = arguments::parse(input)?;
    let target = EditTarget::new(view, versions, &file_path);
    let result = format!("Wrote {} bytes to {file_path}.", content.len());
    let Some(version) = &target.version else {
        view.write(&GuestPath::workspace(), &file_path, content.as_bytes())?;
        return Ok(result);
    };
    let file = target.load()?;
    let content = content.strip_prefix('\u{feff}').filter(|_| file.has_bom()).unwrap_or(&content);
    let restored = restore_content(&file.text, content)?;
    if !version.is_omission_reported
        && let Some(omission) = find_omission(&file.text, content, &restored, version)
    {
        let mut version = version.clone();
        version.is_omission_reported = true;
        versions.update(&target.key, Some(version));
        return Err(format!(
            "content would remove text of {file_path} that Read has not shown ({omission}), so \
             nothing was written. Use Edit to keep that text, or repeat this Write to remove it"
        )
        .into());
    }
    target.save(&file, &restored.text, None)?;
    Ok(result)
}

fn restore_content(original: &str, content: &str) -> Result<Restored, String> {
    let has_cr_endings = !original.contains('\n') && original.contains('\r');
    let restorer = Restorer {
        display_line,
        spellings: &TagSpellings::collect(original),
        default_ending: if has_cr_endings { "\r" } else { "\n" },
    };
    let mut restored = restorer.restore(original, content)?;
    // Read does not show whether the last line has an ending, so an unchanged one keeps its own.
    match (restored.final_ending_length, split_ending(original).1) {
        (Some(0), ending) => restored.text += ending,
        (Some(length), "") => restored.text.truncate(restored.text.len() - length),
        _ => {}
    }
    Ok(restored)
}

/// Returns what the model is shown for `line`, which includes its ending.
fn display_line(line: &str) -> Cow<'_, str> {
    let (prefix, omitted) = line.as_bytes().split_at(line.len().min(MAX_LINE_BYTES));
    match format_line(prefix, omitted.len()) {
        Cow::Borrowed(shown) => escape_tags(shown),
        Cow::Owned(shown) => escape_tags(&shown).into_owned().into(),
    }
}

/// Describes the unread text that is lost, if `content` is a copy of a partial Read result and not
/// an unrelated replacement.
fn find_omission(
    original: &str,
    content: &str,
    restored: &Restored,
    version: &FileVersion,
) -> Option<String> {
    let content_lines: HashSet<&str> = content.lines().collect();
    let is_removed = |line: &str| {
        !content_lines.contains(split_ending(line).0)
            && !content_lines.contains(&*display_line(line))
    };
    let numbered_lines = || (1_usize..).zip(original.split_inclusive('\n'));
    if content_lines.iter().any(|line| line.len() > MAX_LINE_BYTES / 2)
        && let Some((number, _)) =
            numbered_lines().find(|(_, line)| line.len() > MAX_LINE_BYTES && is_removed(line))
    {
        return Some(format!("the end of line {number}"));
    }
    let offset = version.unread_offset?;
    let line_count = content.lines().count();
    let is_partial_copy = (1..=2 * restored.unchanged_line_count).contains(&line_count)
        && line_count < numbered_lines().count();
    (is_partial_copy && numbered_lines().skip(offset - 1).any(|(_, line)| is_removed(line)))
        .then(|| format!("from line {offset}"))
}
