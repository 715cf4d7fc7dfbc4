//! Paths, columns and counts, as git prints them.

use std::borrow::Cow;

use crate::repository::Repository;

impl Repository<'_> {
    /// A path below the root, as seen from the working directory.
    pub(crate) fn relative(&self, path: &str) -> String {
        let shared: usize = (self.prefix.split_inclusive('/').zip(path.split_inclusive('/')))
            .map_while(|(a, b)| (a == b).then_some(a.len()))
            .sum();
        let relative = "../".repeat(self.prefix[shared..].matches('/').count()) + &path[shared..];
        if relative.is_empty() { "./".into() } else { relative }
    }

    /// In C's quotes, if it needs them.
    pub(crate) fn quote<'p>(&self, path: &'p str) -> Cow<'p, str> {
        let is_odd = |it: char| {
            it.is_ascii_control() || "\"\\".contains(it) || (self.quotes_unicode && !it.is_ascii())
        };
        if !path.contains(is_odd) {
            return path.into();
        }
        let mut quoted = String::from('"');
        for character in path.chars() {
            match "\x07\x08\t\n\x0b\x0c\r\"\\".find(character) {
                Some(at) => quoted.extend(["\\", &"abtnvfr\"\\"[at..=at]]),
                None if is_odd(character) => {
                    quoted
                        .extend(character.to_string().bytes().map(|byte| format!("\\{byte:03o}")));
                }
                None => quoted.push(character),
            }
        }
        (quoted + "\"").into()
    }
}

/// The columns that `text` takes in a terminal.
pub(crate) fn width(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text)
}

pub(crate) fn padded(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(text))))
}

pub(crate) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
