//! The attributes that need no program: `text`, `eol` and `-diff`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gix::attrs::search::{self, MetadataCollection, Outcome};
use gix::attrs::{Search, StateRef};
use gix::glob::pattern::Case;
use gix::glob::search::pattern::List;

use crate::error::Result;
use crate::repository::Repository;

pub(crate) struct Attributes {
    search: Search,
    names: MetadataCollection,
    /// The folders whose `.gitattributes` has been read.
    folders: HashSet<String>,
}

pub(crate) struct Treatment {
    /// Whether CRLF is stored as LF. With none, it is in a text file that has no CRLF stored.
    pub(crate) normalises: Option<bool>,
    pub(crate) is_binary: bool,
}

impl Attributes {
    pub(crate) fn new() -> Result<Self> {
        let mut names = MetadataCollection::default();
        let search = Search::new_globals(None::<PathBuf>, &mut Vec::new(), &mut names)?;
        Ok(Self { search, names, folders: HashSet::new() })
    }
}

impl Repository<'_> {
    pub(crate) fn treatment(&self, path: &str) -> Result<Treatment> {
        let Attributes { search, names, folders } = &mut *self.attributes.borrow_mut();
        for folder in [""].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[..=at])) {
            if folders.insert(folder.into()) {
                let file = format!("{folder}.gitattributes");
                let list = List::from_bytes(
                    &self.settings(&file)?,
                    file.into(),
                    Some(Path::new("")),
                    search::Attributes,
                )?;
                search.add_pattern_list(list, names, folder.is_empty());
            }
        }
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(names, ["text", "eol", "diff"]);
        search.pattern_matching_relative_path(
            path.into(),
            Case::Sensitive,
            Some(false),
            &mut outcome,
        );
        let states: Vec<_> = outcome.iter_selected().map(|it| it.assignment.state).collect();
        let converts = || self.setting("core.autocrlf").is_some_and(|it| it != "false");
        let normalises = match states[..2] {
            [StateRef::Set, _] | [StateRef::Unspecified, StateRef::Value(_)] => Some(true),
            [StateRef::Value(_), _] => None,
            [StateRef::Unspecified, _] if converts() => None,
            _ => Some(false),
        };
        Ok(Treatment { normalises, is_binary: states[2] == StateRef::Unset })
    }
}
