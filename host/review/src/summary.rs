//! A review on one screen.

use std::collections::HashSet;

use crate::text::some_of;
use crate::{Finding, Level, Reach};

const MOST_LINES: usize = 15;
const COLUMNS: usize = 100;
const PLACE_COLUMNS: usize = 34;

impl Reach {
    /// One line for each rule that found something, most serious first, with its first place.
    pub fn summary(&self) -> Vec<String> {
        let groups: Vec<_> = self.findings.chunk_by(|a, b| a.rule == b.rule).collect();
        if groups.is_empty() {
            return vec![
                "No rule matched. The rules are a best effort, and can miss things.".into(),
            ];
        }
        let shown = if groups.len() > MOST_LINES { MOST_LINES - 1 } else { groups.len() };
        let (shown, rest) = groups.split_at(shown);
        let mut lines: Vec<_> = shown.iter().map(|group| line(group)).collect();
        if !rest.is_empty() {
            let count: usize = rest.iter().map(|group| group.len()).sum();
            let level: Level = rest[0][0].level;
            let rules: Vec<_> = rest.iter().map(|group| group[0].rule).collect();
            lines.push(format!("{level:<6} {count} more findings: {}", some_of(&rules, 3)));
        }
        lines
    }
}

/// Each subject once, in order.
pub(crate) fn subjects<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    findings.map(|it| it.subject.as_str()).filter(|it| seen.insert(*it)).collect()
}

fn line(group: &[Finding]) -> String {
    let first = &group[0];
    let start = format!("{:<6} {}: ", first.level, first.title());
    let mut place = format!("{}:{}", first.path, first.line);
    if width(&place) > PLACE_COLUMNS {
        let end: Vec<_> = within(place.chars().rev(), PLACE_COLUMNS - 1).collect();
        place = ['…'].iter().chain(end.iter().rev()).collect();
    }
    let room = COLUMNS.saturating_sub(width(&start) + width(&place) + 3);
    let names = subjects(group.iter());
    let names: Vec<_> = names.iter().map(|it| it.trim_start_matches("https://")).collect();
    let more =
        |few| if names.len() > few { format!(" +{}", names.len() - few) } else { String::new() };
    let mut lists = (1..=names.len().min(8)).rev().map(|few| names[..few].join(", ") + &more(few));
    let list = lists.find(|it| width(it) <= room).unwrap_or_else(|| {
        let cut: String =
            within(names[0].chars(), room.saturating_sub(more(1).len() + 1)).collect();
        format!("{cut}…{}", more(1))
    });
    format!("{start}{list} ({place})")
}

/// From Hangul on, most characters take two columns. Erring on the wide side only shortens a line.
fn columns(character: char) -> usize {
    if character >= '\u{1100}' && character != '…' { 2 } else { 1 }
}

fn width(text: &str) -> usize {
    text.chars().map(columns).sum()
}

fn within(characters: impl Iterator<Item = char>, room: usize) -> impl Iterator<Item = char> {
    characters.scan(room, |room, it| {
        *room = room.checked_sub(columns(it))?;
        Some(it)
    })
}
