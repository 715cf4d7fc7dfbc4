//! Looking up the marks that apply to a path.

use std::collections::HashMap;

use guildhall_policy::{GuestPath, NameClass, PathFacts, classify_name, fold};

use super::RestrictionTest;
use crate::view::MAX_LINKS;

/// Links to directories that hold links multiply a path's aliases.
const MAX_EXPANDED_ALIASES: usize = 256;

/// What applies to a path and to everything beneath it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    /// It is also reached by this path.
    Alias(GuestPath),
    /// It has the path `name` in a directory outside the mounts, which messages call `directory`.
    ExternalName {
        directory: &'static str,
        name: String,
    },
    Hidden(String),
    Protected(String),
}

pub(super) struct MarkedPaths {
    pub(super) paths: Vec<GuestPath>,
    pub(super) mark: Mark,
}

/// By folded guest path.
#[derive(Default)]
pub(super) struct Marks(HashMap<String, Vec<Mark>>);

impl Marks {
    /// Keeps every mark except the links that nothing restricts, directly or through other links.
    pub(super) fn select(scan: &[MarkedPaths], is_restricted: RestrictionTest<'_>) -> Self {
        let mut marks = Self::default();
        let mut links = Vec::new();
        for marked in scan {
            match &marked.mark {
                Mark::Alias(link) if !is_restricted(link) => links.push((link, marked)),
                _ => marks.insert(marked),
            }
        }
        for _ in 0..MAX_LINKS {
            let is_marked =
                |(link, _): &mut (&GuestPath, _)| marks.get_facts(link) != PathFacts::default();
            let selected: Vec<_> = links.extract_if(.., is_marked).collect();
            if selected.is_empty() {
                break;
            }
            selected.into_iter().for_each(|(_, marked)| marks.insert(marked));
        }
        marks
    }

    pub(super) fn get_facts(&self, path: &GuestPath) -> PathFacts {
        let mut facts = PathFacts::default();
        if self.0.is_empty() {
            return facts;
        }
        self.add_facts(path, &mut facts);
        for index in 0..MAX_EXPANDED_ALIASES {
            let Some(alias) = facts.aliases.get(index).cloned() else { break };
            self.add_facts(&alias, &mut facts);
        }
        facts
    }

    fn insert(&mut self, MarkedPaths { paths, mark }: &MarkedPaths) {
        for path in paths {
            self.0.entry(fold(path.as_str()).into_owned()).or_default().push(mark.clone());
        }
    }

    /// Adds the marks of `path` and of its ancestors.
    fn add_facts(&self, path: &GuestPath, facts: &mut PathFacts) {
        let folded = fold(path.as_str());
        for (folded_end, end) in find_name_ends(&folded).zip(find_name_ends(path.as_str())) {
            let suffix = &path.as_str()[end..];
            for mark in self.0.get(&folded[..folded_end]).into_iter().flatten() {
                match mark {
                    // A path through a link to one of the link's own ancestors is not expanded again.
                    Mark::Alias(link) if path.is_within(link) => {}
                    Mark::Alias(link) => {
                        let alias = link.join(suffix.trim_start_matches('/'));
                        if !facts
                            .aliases
                            .iter()
                            .take(MAX_EXPANDED_ALIASES)
                            .any(|known| *known == alias)
                        {
                            facts.aliases.push(alias);
                        }
                    }
                    Mark::ExternalName { directory, name } => {
                        let reason = || Some(format!("it is also in {directory}/{name}"));
                        match classify_name(&format!("{name}{suffix}")) {
                            NameClass::Hidden => facts.hidden_because = reason(),
                            NameClass::Protected => facts.protected_because = reason(),
                            NameClass::Parent | NameClass::Ordinary => {}
                        }
                    }
                    Mark::Hidden(reason) => facts.hidden_because = Some(reason.clone()),
                    Mark::Protected(reason) => facts.protected_because = Some(reason.clone()),
                }
            }
        }
    }
}

/// Returns the index at which each name of an absolute path ends.
fn find_name_ends(path: &str) -> impl Iterator<Item = usize> {
    path.match_indices('/').skip(1).map(|(index, _)| index).chain([path.len()])
}
