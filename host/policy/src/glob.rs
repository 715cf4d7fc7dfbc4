//! The glob matcher of `deny`, `ask`, Glob and Grep.
//!
//! The syntax is globset's. Unlike globset, this matches characters instead of bytes, in either
//! Unicode normalization form. A bracket or brace expression also matches its own text, because
//! file names such as `[tenant]` and `{{name}}` are common.

use regex::{Regex, escape};
use unicode_normalization::UnicodeNormalization;

use crate::fold;

/// Bounds the recursion of [`Translator::translate`], and the size of its output.
const MAX_BRACE_DEPTH: usize = 16;
/// Extends the preceding character, where Unicode has no precomposed form.
const COMBINING_MARKS: &str = r"\p{M}*";

#[derive(Debug, thiserror::Error)]
pub enum GlobError {
    #[error("`{0}` is not closed; write `\\{0}` to match that character")]
    Unclosed(char),
    #[error("braces are nested more than {MAX_BRACE_DEPTH} levels deep")]
    TooDeep,
    #[error("`{{{0}}}` is a sequence expression, which is not supported; list each alternative")]
    Sequence(String),
    #[error(transparent)]
    Regex(#[from] regex::Error),
}

#[derive(Clone, Debug)]
pub struct Glob {
    regex: Regex,
    mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// Case-sensitive, and matches a whole path.
    Search,
    /// Also matches the folded form of a path, and all descendants of a match. Where the pattern
    /// is ambiguous, it matches every interpretation.
    Restriction {
        /// Whether folded text is recomposed, so that `?` and `[…]` see one character for `é`.
        recompose: bool,
    },
}

impl Glob {
    /// The characters that make a pattern more than a literal path.
    pub const METACHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];

    /// Compiles a case-sensitive `pattern` that matches whole paths.
    pub fn new(pattern: &str) -> Result<Self, GlobError> {
        Self::compile(pattern, Mode::Search)
    }

    /// Compiles a `pattern` of `deny` or `ask`.
    pub(crate) fn for_restriction(pattern: &str) -> Result<Self, GlobError> {
        Self::compile(pattern, Mode::Restriction { recompose: pattern.contains(['?', '[']) })
    }

    fn compile(pattern: &str, mode: Mode) -> Result<Self, GlobError> {
        let body = Translator { mode, depth: 0 }.translate(&pattern.nfc().collect::<String>())?;
        let source = match mode {
            Mode::Search => format!("(?s)^{body}$"),
            Mode::Restriction { .. } => format!("(?si)^{body}(?:/|$)"),
        };
        Ok(Self { regex: Regex::new(&source)?, mode })
    }

    pub fn is_match(&self, path: &str) -> bool {
        if path.is_ascii() {
            return self.regex.is_match(path);
        }
        self.regex.is_match(&path.nfc().collect::<String>())
            || self.mode.fold_text(path).is_some_and(|folded| self.regex.is_match(&folded))
    }
}

impl Mode {
    fn fold_text(self, text: &str) -> Option<String> {
        match self {
            Self::Search => None,
            Self::Restriction { recompose: true } => Some(fold(text).nfc().collect()),
            Self::Restriction { recompose: false } => Some(fold(text).into_owned()),
        }
    }
}

/// Translates glob syntax to regex syntax.
struct Translator {
    mode: Mode,
    /// The number of enclosing brace expressions.
    depth: usize,
}

impl Translator {
    fn translate(&self, pattern: &str) -> Result<String, GlobError> {
        let mut regex = String::new();
        let mut offset = 0;
        while offset < pattern.len() {
            let (consumed, rest) = pattern.split_at(offset);
            let (length, translated) = match rest.as_bytes()[0] {
                b'*' => self.translate_stars(rest, consumed.is_empty() || consumed.ends_with('/')),
                b'?' => (1, format!("[^/]{COMBINING_MARKS}")),
                b'[' => self.translate_class(rest)?,
                b'{' => self.translate_braces(rest)?,
                b'\\' => {
                    let length = measure_escape(rest);
                    (length, format!(r"\\?{}", self.translate_literal(&rest[1..length])))
                }
                _ => {
                    let length = rest.find(Glob::METACHARACTERS).unwrap_or(rest.len());
                    (length, self.translate_literal(&rest[..length]))
                }
            };
            regex += &translated;
            offset += length;
        }
        Ok(regex)
    }

    /// Folds `text` after parsing, so that a full-width `，` or `［` does not become syntax.
    fn translate_literal(&self, text: &str) -> String {
        match self.mode.fold_text(text) {
            Some(folded) if !text.is_ascii() => format!("(?:{}|{})", escape(text), escape(&folded)),
            _ => escape(text),
        }
    }

    /// Like the next two methods, returns the byte length of the token at the start of `pattern`,
    /// and its translation.
    fn translate_stars(&self, pattern: &str, starts_component: bool) -> (usize, String) {
        let rest = pattern.trim_start_matches('*');
        let star_count = pattern.len() - rest.len();
        match star_count {
            2.. if starts_component && rest.starts_with('/') => (star_count + 1, "(?:.*/)?".into()),
            2.. if starts_component && rest.is_empty() => (star_count, ".*".into()),
            2.. if self.mode != Mode::Search => (star_count, ".*".into()),
            _ => (star_count, "[^/]*".into()),
        }
    }

    fn translate_class(&self, pattern: &str) -> Result<(usize, String), GlobError> {
        let length = measure_class(pattern).ok_or(GlobError::Unclosed('['))?;
        let body = &pattern[1..length - 1];
        let mut rest = body.strip_prefix(['!', '^']).unwrap_or(body);
        let mut class = String::from(if rest.len() < body.len() { "^" } else { "" });
        while let Some(first) = rest.chars().next() {
            if let Some(length) = measure_posix_class(rest) {
                class += &rest[..length];
                rest = &rest[length..];
                continue;
            }
            rest = &rest[first.len_utf8()..];
            let mut last = first;
            if let Some(end) = rest.strip_prefix('-').and_then(|range| range.chars().next()) {
                rest = &rest[1 + end.len_utf8()..];
                last = end;
            }
            // A name such as `[team-id]` contains a descending range, which is therefore no error.
            let [start, end] = [first.min(last), first.max(last)].map(u32::from);
            class += &format!(r"\x{{{start:x}}}-\x{{{end:x}}}");
        }
        // Wildcards keep their meaning between literal brackets, as in `Reports [20*]`.
        let parts: Vec<_> = body.split('*').map(|part| self.translate_literal(part)).collect();
        let literal = parts.join("[^/]*").replace(r"\?", "[^/]");
        Ok((length, format!(r"(?:[[{class}]&&[^/]]{COMBINING_MARKS}|\[{literal}\])")))
    }

    fn translate_braces(&self, pattern: &str) -> Result<(usize, String), GlobError> {
        if self.depth == MAX_BRACE_DEPTH {
            return Err(GlobError::TooDeep);
        }
        let (length, alternatives) = split_braces(pattern).ok_or(GlobError::Unclosed('{'))?;
        let nested = Self { mode: self.mode, depth: self.depth + 1 };
        let mut branches = vec![self.translate_literal(&pattern[..length])];
        for alternative in &alternatives {
            branches.push(nested.translate_alternative(alternative)?);
        }
        if let [only] = alternatives[..] {
            if self.mode != Mode::Search && is_sequence(only) {
                return Err(GlobError::Sequence(only.into()));
            }
            // Wildcards keep their meaning between literal braces, as in `{{*}}`.
            branches[1] = format!(r"\{{?{}\}}?", branches[1]);
        }
        Ok((length, format!("(?:{})", branches.join("|"))))
    }

    /// In a restriction, the spaces of `{a, b}` and the slashes of `{a/,b/}` are optional.
    fn translate_alternative(&self, alternative: &str) -> Result<String, GlobError> {
        if self.mode == Mode::Search || alternative.ends_with("**/") {
            return self.translate(alternative);
        }
        let unindented = alternative.trim_start();
        let trimmed = unindented.trim_end().trim_end_matches('/');
        let prefix = self.translate_literal(&alternative[..alternative.len() - unindented.len()]);
        let suffix = self.translate_literal(&unindented[trimmed.len()..]);
        Ok(format!("(?:{prefix})?{}(?:{suffix})?", self.translate(trimmed)?))
    }
}

/// Returns the byte length of the backslash at the start of `pattern` and the character after it.
fn measure_escape(pattern: &str) -> usize {
    pattern.chars().take(2).map(char::len_utf8).sum()
}

/// Returns the byte length of the `[…]` at the start of `pattern`. Its first member may be `]`.
fn measure_class(pattern: &str) -> Option<usize> {
    let first_member = if pattern[1..].starts_with(['!', '^']) { 2 } else { 1 };
    let mut offset = first_member;
    loop {
        let character = pattern[offset..].chars().next()?;
        if character == ']' && offset > first_member {
            return Some(offset + 1);
        }
        offset += measure_posix_class(&pattern[offset..]).unwrap_or(character.len_utf8());
    }
}

/// Returns the byte length of a class such as `[:digit:]` at the start of `pattern`.
fn measure_posix_class(pattern: &str) -> Option<usize> {
    let name = pattern.strip_prefix("[:")?;
    let rest = name.trim_start_matches(|character: char| character.is_ascii_lowercase());
    rest.starts_with(":]").then(|| pattern.len() - rest.len() + 2)
}

/// Returns the byte length of the `{…}` at the start of `pattern`, and its alternatives.
fn split_braces(pattern: &str) -> Option<(usize, Vec<&str>)> {
    let mut alternatives = Vec::new();
    let mut depth = 0;
    let mut start = 1;
    let mut offset = 1;
    loop {
        let rest = &pattern[offset..];
        let character = rest.chars().next()?;
        match character {
            ',' | '}' if depth == 0 => {
                alternatives.push(&pattern[start..offset]);
                start = offset + 1;
                if character == '}' {
                    return Some((start, alternatives));
                }
            }
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
        offset += match character {
            '\\' => measure_escape(rest),
            '[' => measure_class(rest)?,
            _ => character.len_utf8(),
        };
    }
}

/// Returns whether bash would expand `{body}` as a sequence, as it does `{1..9}` and `{a..f}`.
fn is_sequence(body: &str) -> bool {
    let is_bound = |bound: &str| bound.len() == 1 || bound.parse::<i64>().is_ok();
    body.contains("..") && body.split("..").all(is_bound)
}
