//! The paths that a command is limited to.

use std::cell::RefCell;
use std::path::Path;

use gix::pathspec::{Defaults, Search, parse};

use crate::error::{Result, fatal};
use crate::repository::Repository;

/// By default, every path.
#[derive(Default)]
pub(crate) struct Scope(Option<RefCell<Search>>);

impl Scope {
    pub(crate) fn new(repository: &Repository<'_>, specs: &[String]) -> Result<Self> {
        if specs.is_empty() {
            return Ok(Self::default());
        }
        let invalid =
            || fatal(format!("'{}' is outside the repository, or is no pathspec", specs.join(" ")));
        let patterns = specs.iter().map(|spec| parse(spec.as_bytes(), Defaults::default()).ok());
        let patterns = patterns.map(|pattern| pattern.filter(|it| it.attributes.is_empty()));
        let Some(patterns) = patterns.collect::<Option<Vec<_>>>() else { return invalid() };
        let (prefix, root) = (Path::new(&repository.prefix), Path::new(repository.root.as_str()));
        Search::from_specs(patterns, Some(prefix), root)
            .map_or_else(|_| invalid(), |it| Ok(Self(Some(it.into()))))
    }

    /// One path below the root, whatever characters it has.
    pub(crate) fn only(repository: &Repository<'_>, path: &str) -> Result<Self> {
        Self::new(repository, &[format!(":(top,literal){path}")])
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn has(&self, path: &str, is_folder: bool) -> bool {
        self.0.as_ref().is_none_or(|search| {
            let mut search = search.borrow_mut();
            let found = search.pattern_matching_relative_path(
                path.into(),
                Some(is_folder),
                &mut |_, _, _, _| Ok(()),
            );
            found.is_ok_and(|found| found.is_some_and(|it| !it.is_excluded()))
        })
    }

    pub(crate) fn reaches_into(&self, folder: &str) -> bool {
        self.0
            .as_ref()
            .is_none_or(|it| it.borrow().can_match_relative_path(folder.into(), Some(true)))
    }
}
