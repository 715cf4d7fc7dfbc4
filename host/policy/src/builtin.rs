//! Matching paths against the built-in lists of hidden and protected names.

mod names;

use std::iter;
use std::sync::LazyLock;

use self::names::{
    DOCUMENTATION_NAMES, HIDDEN, NOT_HIDDEN, PROTECTED, SOURCE_DIRECTORIES, SOURCE_NAMES,
};
use crate::fold;

/// A pattern, taken apart once: every file call is judged against all of them.
struct Pattern {
    text: &'static str,
    folder: Option<&'static str>,
    start: &'static str,
    /// What follows the `*`, if there is one.
    end: Option<&'static str>,
}

/// Up to 128 patterns, with a bit for each that a name with some first or last byte could match.
/// Those two bytes rule out every pattern for most names.
struct PatternGroup {
    list: Vec<Pattern>,
    by_first: [u128; 256],
    by_last: [u128; 256],
}

struct Patterns(Vec<PatternGroup>);

static PATTERNS: LazyLock<[Patterns; 3]> =
    LazyLock::new(|| [HIDDEN, NOT_HIDDEN, PROTECTED].map(Patterns::new));

impl Patterns {
    fn new(texts: &[&'static str]) -> Self {
        Self(texts.chunks(u128::BITS as usize).map(PatternGroup::new).collect())
    }

    fn matching(&self, parent: &str, name: &str) -> impl Iterator<Item = &Pattern> {
        self.0.iter().flat_map(move |group| group.matching(parent, name))
    }
}

impl PatternGroup {
    fn new(texts: &[&'static str]) -> Self {
        let list: Vec<_> = texts.iter().copied().map(Pattern::new).collect();
        let allowing = |required: fn(&Pattern) -> Option<u8>| {
            let mut bits = [0; 256];
            for (index, pattern) in list.iter().enumerate() {
                let bytes = required(pattern).map_or(0..=255, |byte| byte.into()..=byte.into());
                bits[bytes].iter_mut().for_each(|bits| *bits |= 1 << index);
            }
            bits
        };
        let by_first = allowing(|it| it.start.bytes().next());
        let by_last = allowing(|it| it.end.unwrap_or(it.start).bytes().next_back());
        Self { list, by_first, by_last }
    }

    fn matching(&self, parent: &str, name: &str) -> impl Iterator<Item = &Pattern> {
        let ends = [name.bytes().next(), name.bytes().next_back()];
        let [first, last] = ends.map(|byte| usize::from(byte.unwrap_or(0)));
        let mut bits = self.by_first[first] & self.by_last[last];
        let possible = iter::from_fn(move || {
            let pattern = self.list.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(pattern)
        });
        possible.filter(move |pattern| pattern.matches(parent, name))
    }
}

impl Pattern {
    fn new(text: &'static str) -> Self {
        let (folder, name) =
            text.split_once('/').map_or((None, text), |(folder, name)| (Some(folder), name));
        let (start, end) =
            name.split_once('*').map_or((name, None), |(start, end)| (start, Some(end)));
        Self { text, folder, start, end }
    }

    fn matches(&self, parent: &str, name: &str) -> bool {
        let fits = |rest: &str| self.end.map_or(rest.is_empty(), |end| rest.ends_with(end));
        self.folder.is_none_or(|folder| folder == parent)
            && name.strip_prefix(self.start).is_some_and(fits)
    }
}

/// The first pattern that hides `path`, which is relative to the workspace, at a depth
/// of more than `lifted` names.
pub(crate) fn hidden(path: &str, lifted: usize) -> Option<&'static str> {
    let [hidden, examples, _] = &*PATTERNS;
    let path = &*fold(path);
    find(hidden, path, lifted, |pattern, name, _| {
        let is_source = SOURCE_NAMES.contains(&pattern.text)
            && path.split('/').any(|name| SOURCE_DIRECTORIES.contains(&name));
        is_source || pattern.folder.is_none() && examples.matching("", name).next().is_some()
    })
}

/// As [`hidden`], for the protected names.
pub(crate) fn protected(path: &str, lifted: usize) -> Option<&'static str> {
    let is_documentation = |name: &str| {
        let spelling = path.rsplit('/').next().unwrap_or_default();
        DOCUMENTATION_NAMES.contains(&name)
            && spelling.chars().nth(1).is_some_and(char::is_lowercase)
            && path.split('/').any(|directory| ["doc", "docs"].contains(&directory))
    };
    // Real hooks keep their notes directly in an agent's folder. `CLAUDE.local.md` is no such
    // note: a pattern of its own catches it.
    let [_, _, protected] = &*PATTERNS;
    find(protected, &fold(path), lifted, |pattern, name, is_last| {
        let is_note = pattern.text.ends_with("/*") && name.contains(".local.md");
        is_last && (is_note || is_documentation(pattern.text))
    })
}

/// Returns whether a directory with the folded `name` makes some names in it hidden or protected.
pub(crate) fn is_pattern_parent(name: &str) -> bool {
    let groups = PATTERNS.iter().flat_map(|patterns| &patterns.0);
    groups.flat_map(|group| &group.list).any(|pattern| pattern.folder == Some(name))
}

/// Whether the folded `path` is a repository's `.git`, or inside it.
pub(crate) fn is_git(path: &str) -> bool {
    path.split('/').any(|name| name == ".git")
}

/// `exempt` is given a pattern, the name that it matches, and whether that name is the last.
fn find(
    patterns: &Patterns,
    path: &str,
    lifted: usize,
    exempt: impl Fn(&Pattern, &str, bool) -> bool,
) -> Option<&'static str> {
    let (mut parent, mut names) = ("", path.split('/').enumerate().peekable());
    while let Some((depth, name)) = names.next() {
        let is_last = names.peek().is_none();
        let applies = |it: &&Pattern| !exempt(it, name, is_last);
        // `X/*` is what makes the folder `X` hidden or protected, so lifting `X` lifts it.
        let kept = |it: &&Pattern| depth >= lifted + usize::from(it.text.ends_with("/*"));
        if let Some(pattern) = patterns.matching(parent, name).filter(applies).find(kept) {
            return Some(pattern.text);
        }
        parent = name;
    }
    None
}
