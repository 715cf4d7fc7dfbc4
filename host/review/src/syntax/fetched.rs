//! Follows what a script downloads or decodes, from name to name, to where it is run.
//!
//! It goes in the order of the source and knows no scopes.

use std::collections::HashMap;

use super::{Act, Outline};
use crate::text::{head, name_of};

const DOWNLOAD: &str = "a download";

/// The variables and files that hold such text, each with where that came from.
#[derive(Default)]
pub(super) struct Fetched(HashMap<String, String>);

impl Fetched {
    /// Where the value of a Python or JavaScript expression comes from, if it is fetched.
    pub(super) fn source_of(&self, code: &str) -> Option<String> {
        let code = head(code, 400);
        let source = pattern!(
            r"\b(?:(urlopen|fetch|axios|(?:requests|httpx|https?|session)\.(?:get|post|request))\b[(.]|",
            r#"(b(?:64|85|32)decode|decompress|marshal\.loads|fromhex|atob)\(|["'](base64)["'])"#
        );
        if let Some(found) = source.captures(code) {
            return found.iter().skip(1).flatten().next().map(|it| it.as_str().into());
        }
        if self.0.is_empty() {
            return None;
        }
        // Strings and attributes are matched only to be passed over.
        let names = pattern!(r#""[^"]*"|'[^']*'|\.?\w+"#).find_iter(code);
        names.filter_map(|name| self.0.get(name.as_str())).next().cloned()
    }

    pub(super) fn assign(&mut self, name: &str, code: &str) {
        // A function that fetches is not what it fetches.
        if pattern!(r"^\w+$").is_match(head(name, 100))
            && !pattern!(r"^(async )?(function|class|lambda|(\([^()]*\)|\w+) *=>)")
                .is_match(head(code, 100))
            && let Some(source) = self.source_of(code)
        {
            self.0.insert(name.into(), source);
        }
    }

    /// Takes in a shell word, a path or `$NAME`, that a download goes to.
    pub(super) fn save(&mut self, word: &str) {
        self.0.insert(key(word), DOWNLOAD.into());
    }

    pub(super) fn holds(&self, word: &str) -> bool {
        pattern!(r"^[$<]\( *(curl|wget) ").is_match(word) || self.0.contains_key(&key(word))
    }
}

/// The slash keeps it apart from the variables of other languages.
fn key(word: &str) -> String {
    format!("/{}", name_of(head(word, 400)).replace(['"', '\'', '{', '}'], ""))
}

impl Outline {
    /// Takes in a call that runs the value of `code`.
    pub(super) fn evaluate(&mut self, by: &str, code: &str, line: usize) {
        if let Some(source) = self.fetched.source_of(code) {
            self.act(Act::RunFetched, line, &format!("{by} of {source}"));
        }
    }

    /// Takes in a shell word that is run.
    pub(super) fn execute(&mut self, by: &str, word: &str, line: usize) {
        if self.fetched.holds(word) {
            self.act(Act::RunFetched, line, &format!("{} of {DOWNLOAD}", head(by, 40)));
        }
    }
}
