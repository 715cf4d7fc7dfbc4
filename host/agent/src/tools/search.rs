//! Glob and Grep.

use std::io::{self, Seek};

use encoding_rs::UTF_8;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use guildhall_access::{View, Visit};
use guildhall_policy::{Glob, GuestPath};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::encoding::{Detection, detect_encoding, transcode};
use super::{LONGEST_RESULT, ToolError, ToolResult, arguments};

const LINES: usize = 1000;
const LONGEST_LINE: usize = 1000;
/// A file whose lines are longer than this is not text that anyone searches by line.
const LINE_BUFFER: usize = 256 << 20;
/// Files searched in parallel at a time. Each may hold a folder open.
const BATCH: usize = 512;
/// How many files Grep names in its note about encodings.
const MAX_GUESSED_FILES: usize = 10;

#[derive(Deserialize)]
struct GlobArguments {
    pattern: String,
    path: Option<String>,
}

#[derive(Deserialize)]
struct GrepArguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    #[serde(default)]
    output_mode: Mode,
    #[serde(rename = "-i", default)]
    ignore_case: bool,
    #[serde(rename = "-n")]
    numbered: Option<bool>,
    #[serde(rename = "-A")]
    after: Option<usize>,
    #[serde(rename = "-B")]
    before: Option<usize>,
    #[serde(rename = "-C")]
    around: Option<usize>,
    head_limit: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    FilesWithMatches,
    Content,
    Count,
}

/// A result's lines, which says so if it has had to leave any out.
struct Lines {
    text: String,
    room: usize,
    overflowed: bool,
}

impl Lines {
    fn new(room: usize) -> Self {
        Self { text: String::new(), room, overflowed: false }
    }

    fn push(&mut self, line: &str) {
        self.overflowed |= self.room == 0 || self.text.len() >= LONGEST_RESULT;
        if !self.overflowed {
            self.room -= 1;
            self.text.extend([line, "\n"]);
        }
    }

    fn finish(self) -> String {
        match self {
            Self { overflowed: true, text, .. } => {
                text + "[There are more. Narrow the search to see them.]"
            }
            Self { text, .. } if text.is_empty() => "Nothing matches.".into(),
            Self { text, .. } => text,
        }
    }
}

fn matcher(pattern: &str) -> Result<Glob, ToolError> {
    Ok(Glob::new(pattern).map_err(|error| format!("error parsing glob '{pattern}': {error}"))?)
}

pub(super) fn glob(view: &View, input: &Value) -> ToolResult {
    let GlobArguments { pattern, path } = arguments::parse(input)?;
    let base = view.resolve(&GuestPath::workspace(), path.as_deref().unwrap_or("."))?;
    let prefix_length = pattern.find(Glob::METACHARACTERS).unwrap_or(pattern.len());
    // A directory of the prefix may be stored in the other Unicode normalization form.
    let prefix_error = match list_matches(view, &base, &pattern, prefix_length) {
        Err(ToolError::Failed(message)) => message,
        result => return result.map(Lines::finish),
    };
    let ascii_length = pattern[..prefix_length].find(|character: char| !character.is_ascii());
    match ascii_length.map(|length| list_matches(view, &base, &pattern, length)).transpose()? {
        Some(lines) if !lines.text.is_empty() => Ok(lines.finish()),
        _ => Err(prefix_error.into()),
    }
}

/// Lists the files that match `pattern`. The directories in its first `prefix_length` bytes are
/// opened by name, not searched for.
fn list_matches(
    view: &View,
    base: &GuestPath,
    pattern: &str,
    prefix_length: usize,
) -> Result<Lines, ToolError> {
    let directory_length = pattern[..prefix_length].rfind('/').map_or(0, |slash| slash + 1);
    let (directory, pattern) = pattern.split_at(directory_length);
    let root = view.resolve(base, &format!("{directory}."))?;
    let matcher = matcher(pattern)?;
    let mut lines = Lines::new(LINES);
    let depth = |path: &str| path.matches('/').count();
    let descend = |folder: &GuestPath| {
        pattern.contains("**") || folder.below(&root).is_some_and(|it| depth(it) < depth(pattern))
    };
    view.visit(&root, ".", &descend, &mut |file| {
        if file.path.below(&root).is_some_and(|path| matcher.is_match(path)) {
            lines.push(file.path.as_str());
        }
    })?;
    Ok(lines)
}

pub(super) fn grep(view: &View, input: &Value) -> ToolResult {
    let options: GrepArguments = arguments::parse(input)?;
    let mut regex = RegexMatcherBuilder::new();
    regex
        .case_insensitive(options.ignore_case)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'));
    let regex = regex.build(&options.pattern).map_err(|error| error.to_string())?;
    let only = options
        .glob
        .as_deref()
        .map(|glob| {
            matcher(&format!(
                "**/{}",
                glob.trim_start_matches('!').trim_start_matches("./").trim_start_matches('/')
            ))
        })
        .transpose()?;
    let wanted = !options.glob.as_ref().is_some_and(|glob| glob.starts_with('!'));
    let mut searcher = SearcherBuilder::new();
    searcher.binary_detection(BinaryDetection::convert(0)).heap_limit(Some(LINE_BUFFER));
    searcher.line_number(options.output_mode == Mode::Content && options.numbered.unwrap_or(true));
    if options.output_mode == Mode::Content {
        searcher.before_context(options.before.or(options.around).unwrap_or(0));
        searcher.after_context(options.after.or(options.around).unwrap_or(0));
    }

    let room = options.head_limit.filter(|limit| *limit > 0).unwrap_or(LINES);
    let (mut lines, mut batch) = (Lines::new(room), Vec::new());
    // Every detected encoding agrees on ASCII, so a wrong guess hides only other characters.
    let depends_on_encoding = !options.pattern.is_ascii()
        || [r"\p", r"\P", r"\u", r"\U", r"\x"]
            .iter()
            .any(|escape| options.pattern.contains(escape));
    let mut guessed_files = Vec::new();
    let mut search = |batch: &mut Vec<Visit<'_>>| {
        let files = batch.par_iter().take(if lines.overflowed { 0 } else { BATCH });
        let found = files.map_init(
            || searcher.build(),
            |searcher, file| search_file(searcher, &regex, file, options.output_mode, room),
        );
        for (file, (file_lines, guess)) in batch.iter().zip(found.collect::<Vec<_>>()) {
            file_lines.iter().for_each(|line| lines.push(line));
            if let Some(guess) = guess.filter(|_| depends_on_encoding && file_lines.is_empty()) {
                guessed_files.push(format!("{} as {}", file.path, guess.encoding.name()));
            }
        }
        batch.clear();
    };
    view.visit(
        &GuestPath::workspace(),
        options.path.as_deref().unwrap_or("."),
        &|_| true,
        &mut |file| {
            if only.as_ref().is_none_or(|only| only.is_match(file.path.as_str()) == wanted) {
                batch.push(file);
            }
            if batch.len() == BATCH {
                search(&mut batch);
            }
        },
    )?;
    search(&mut batch);
    Ok(append_encoding_note(lines.finish(), &guessed_files))
}

fn append_encoding_note(result: String, guessed_files: &[String]) -> String {
    if guessed_files.is_empty() {
        return result;
    }
    format!(
        "{}\n[{} file(s) without a match are not valid UTF-8, and were searched in a guessed \
         encoding, which may be wrong: {}{}]",
        result.trim_end_matches('\n'),
        guessed_files.len(),
        guessed_files[..guessed_files.len().min(MAX_GUESSED_FILES)].join(", "),
        if guessed_files.len() > MAX_GUESSED_FILES { ", …" } else { "" }
    )
}

/// Returns the result lines for `file`, and its encoding if that is a guess.
fn search_file(
    searcher: &mut Searcher,
    regex: &RegexMatcher,
    file: &Visit<'_>,
    mode: Mode,
    room: usize,
) -> (Vec<String>, Option<Detection>) {
    let mut found =
        Found { path: &file.path, mode, room, matches: 0, binary: false, lines: Vec::new() };
    let mut detection = None;
    let searched = file.open().and_then(|mut opened| {
        detection = detect_encoding(&opened)?;
        opened.rewind()?;
        let encoding = detection.map_or(UTF_8, |detection| detection.encoding);
        Ok(searcher.search_reader(regex, transcode(&opened, encoding), &mut found)?)
    });
    let lines = match (searched, mode, found.matches) {
        (Err(error), ..) => vec![format!("{}: not searched: {error}", file.path)],
        (_, Mode::FilesWithMatches, 1..) => vec![file.path.to_string()],
        (_, Mode::Count, count @ 1..) => vec![format!("{}:{count}", file.path)],
        _ => found.lines,
    };
    (lines, detection.filter(|detection| detection.is_guess))
}

struct Found<'a> {
    path: &'a GuestPath,
    mode: Mode,
    room: usize,
    matches: usize,
    binary: bool,
    lines: Vec<String>,
}

impl Found<'_> {
    /// Returns whether to go on. One line beyond the room shows that there are more.
    fn add(&mut self, separator: char, number: Option<u64>, bytes: &[u8]) -> bool {
        let number = number.map(|number| format!("{number}{separator}")).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_LINE)]);
        let cut = if bytes.len() > LONGEST_LINE { " [the line goes on]" } else { "" };
        self.lines.push(format!(
            "{}{separator}{number}{}{cut}",
            self.path,
            text.trim_end_matches(['\n', '\r'])
        ));
        self.lines.len() <= self.room.min(LONGEST_RESULT)
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.matches += 1;
        Ok(match self.mode {
            Mode::FilesWithMatches => false,
            Mode::Count => true,
            Mode::Content if self.binary => {
                self.lines.push(format!("{}: a binary file matches", self.path));
                false
            }
            Mode::Content => self.add(':', found.line_number(), found.bytes()),
        })
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.binary || self.add('-', context.line_number(), context.bytes()))
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.binary = true;
        Ok(true)
    }
}
