//! Masks secrets in what a server sends back. The length does not change.

use std::sync::Arc;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use bytes::{Bytes, BytesMut};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::vault::IN_QUERY;

/// A shorter piece of base64 would turn up by chance.
const SHORTEST_ENCODED: usize = 8;
/// A shorter run of a secret's letters may be a word.
const SHORTEST_RUN: usize = 16;

#[derive(Clone)]
pub struct Redactor {
    finder: AhoCorasick,
    forms: Arc<[String]>,
}

/// Masks a body that arrives in chunks.
pub struct RedactedStream {
    redactor: Redactor,
    /// The end of the input so far, unmasked, which the next chunk could make a secret of.
    pending: BytesMut,
    /// How many bytes at the start of `pending` belong to a secret that began before it.
    masked_length: usize,
}

impl Redactor {
    /// Returns `None` if there are no secrets.
    pub fn new<'a>(secrets: impl Iterator<Item = &'a String>) -> Option<Self> {
        let mut forms: Vec<_> = secrets.flat_map(|secret| forms(secret)).collect();
        forms.sort();
        forms.dedup();
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(&forms);
        let finder = finder.expect("secrets are far smaller than an automaton's limits");
        (!forms.is_empty()).then(|| Self { finder, forms: forms.into() })
    }

    /// Returns whether there was anything to mask.
    pub fn mask(&self, bytes: &mut [u8]) -> bool {
        let found: Vec<_> =
            self.finder.find_overlapping_iter(&*bytes).map(|it| it.range()).collect();
        found.iter().for_each(|range| bytes[range.clone()].fill(b'*'));
        !found.is_empty()
    }

    pub fn start_stream(&self) -> RedactedStream {
        RedactedStream { redactor: self.clone(), pending: BytesMut::new(), masked_length: 0 }
    }
}

impl RedactedStream {
    /// Returns as much of the masked body as can be decided after `chunk`.
    pub fn push(&mut self, chunk: &[u8]) -> Bytes {
        self.pending.extend_from_slice(chunk);
        let pending = &self.pending;
        let prefix_lengths = self.redactor.forms.iter().filter_map(|form| {
            let is_prefix = |length: &usize| {
                pending[pending.len() - length..].eq_ignore_ascii_case(&form.as_bytes()[..*length])
            };
            (1..form.len().min(pending.len() + 1)).rev().find(is_prefix)
        });
        self.release(pending.len() - prefix_lengths.max().unwrap_or(0))
    }

    /// Returns the rest of the masked body.
    pub fn finish(mut self) -> Bytes {
        self.release(self.pending.len())
    }

    /// Matches are found before anything is masked, because two secrets can overlap.
    fn release(&mut self, length: usize) -> Bytes {
        let matches = self.redactor.finder.find_overlapping_iter(&self.pending[..]);
        let mut ranges: Vec<_> = matches.map(|found| found.range()).collect();
        ranges.push(0..self.masked_length);
        let mut released = self.pending.split_to(length);
        self.masked_length = 0;
        for range in ranges.into_iter().filter(|range| range.start <= length) {
            released[range.start..range.end.min(length)].fill(b'*');
            self.masked_length = self.masked_length.max(range.end.saturating_sub(length));
        }
        released.freeze()
    }
}

/// The ways in which servers spell what they echo: as it is, in a URL, in JSON, in HTML, in base64.
fn forms(secret: &str) -> Vec<String> {
    let in_query = utf8_percent_encode(secret, IN_QUERY).to_string();
    let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
    let mut forms = vec![
        secret.into(),
        utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string(),
        in_query.replace("%20", "+"),
        in_query.replace("%2F", "/"),
        in_query,
        in_json.replace('/', "\\/"),
        in_json,
    ];
    // As Go, Gson and .NET write JSON.
    for special in ["<>&", "<>&='", "<>&'+`\""] {
        let spell = |it: char| match it {
            _ if special.contains(it) => format!("\\u{:04x}", u32::from(it)),
            '"' | '\\' => format!("\\{it}"),
            _ => it.into(),
        };
        forms.push(secret.chars().map(spell).collect());
    }
    let in_html = secret
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;");
    forms.extend(["'", "&#x27;", "&#39;", "&#039;"].map(|quote| in_html.replace('\'', quote)));
    // Every other escaping leaves letters and digits alone.
    let runs = secret.split(|it: char| !it.is_ascii_alphanumeric());
    forms.extend(runs.filter(|run| run.len() >= SHORTEST_RUN).map(String::from));
    for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        // It may start at any of the three bytes of a group. The characters at its ends are shared
        // with its neighbours.
        for before in 0..3_usize {
            let encoded = engine.encode(" ".repeat(before) + secret);
            let own = encoded.get((before * 4).div_ceil(3)..(before + secret.len()) * 4 / 3);
            forms.extend(own.filter(|own| own.len() >= SHORTEST_ENCODED).map(String::from));
        }
    }
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_secrets_are_masked_wherever_the_chunks_end() {
        let redactor = Redactor::new(["abcd".into(), "cdefg".into()].iter()).unwrap();
        for length in 1..=9 {
            let mut stream = redactor.start_stream();
            let mut masked: Vec<u8> =
                b"<abcdefg>".chunks(length).flat_map(|chunk| stream.push(chunk)).collect();
            masked.extend(stream.finish());
            assert_eq!(masked, b"<*******>", "chunks of {length}");
        }
    }
}
