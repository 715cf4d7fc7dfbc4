//! Markdown with frontmatter: personas, skills, commands and rules.

use serde_json::{Map, Value};

use crate::manifest::Text;

/// Frontmatter beyond this is not given to the YAML parser.
const LARGEST_YAML: usize = 64 << 10;

pub(crate) struct Document {
    fields: Map<String, Value>,
    pub(crate) body: String,
}

impl Document {
    pub(crate) fn parse(text: &str) -> Self {
        let (fields, body) = match split(text) {
            Some((front, body)) => (yaml(front).unwrap_or_else(|| by_line(front)), body),
            None => (Map::new(), text),
        };
        Self { fields, body: body.trim().into() }
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.fields.contains_key(key)
    }

    /// A field as text, whatever its type, unless it is missing or empty.
    pub(crate) fn field(&self, key: &str) -> Option<String> {
        Some(Text::from(self.fields.get(key)?).0).filter(|text| !text.is_empty())
    }
}

fn split(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.trim_start().split_once('\n')?;
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut end = 0;
    for line in rest.split_inclusive('\n').take_while(|_| is_fence(first)) {
        if is_fence(line) {
            return Some((&rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

fn yaml(front: &str) -> Option<Map<String, Value>> {
    (front.len() <= LARGEST_YAML).then(|| serde_saphyr::from_str(front).ok())?
}

/// Reads `key: value` lines. Real descriptions hold an unquoted `: `, which YAML forbids.
fn by_line(front: &str) -> Map<String, Value> {
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in front.lines() {
        let is_key = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        match (line.split_once(':').filter(|(key, _)| is_key(key)), fields.last_mut()) {
            (Some((key, value)), _) => {
                fields.push((key, value.trim().trim_start_matches(['|', '>']).into()))
            }
            (None, Some((_, value))) => value.extend([" ", line.trim()]),
            (None, None) => {}
        }
    }
    let unquoted = |value: &str| value.trim().trim_matches(['"', '\'']).into();
    fields.into_iter().map(|(key, value)| (key.into(), unquoted(&value))).collect()
}
