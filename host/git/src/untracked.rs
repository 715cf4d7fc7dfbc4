//! The files that the index lacks, and the rules that ignore some of them.

use std::path::Path;

use gix::glob::pattern::Case;
use gix::ignore::Search;
use gix::ignore::search::Ignore;
use guildhall_access::{AccessError, Kind};

use crate::changes::SUBMODULE;
use crate::error::Result;
use crate::repository::Repository;
use crate::scope::Scope;
use crate::worktree::Index;

#[derive(Default)]
pub(crate) struct Excludes {
    search: Search,
    reads_gitignore: bool,
}

pub(crate) struct Others<'a> {
    pub(crate) repository: &'a Repository<'a>,
    pub(crate) index: &'a Index,
    pub(crate) scope: &'a Scope,
    pub(crate) excludes: Excludes,
    /// Whether a folder with nothing tracked in it stands for its files.
    pub(crate) collapses: bool,
    /// Whether a folder that is listed as a whole may hold nothing.
    pub(crate) lists_empty: bool,
    pub(crate) wants_ignored: bool,
}

/// A folder's path has a slash at its end.
#[derive(Default)]
pub(crate) struct Listed {
    pub(crate) untracked: Vec<String>,
    pub(crate) ignored: Vec<String>,
}

impl Excludes {
    /// `.git/info/exclude`, and each `.gitignore`.
    pub(crate) fn standard(repository: &Repository<'_>) -> Result<Self> {
        Self { search: Search::default(), reads_gitignore: true }.with_own(repository)
    }

    /// Adds `.git/info/exclude`.
    pub(crate) fn with_own(mut self, repository: &Repository<'_>) -> Result<Self> {
        let own = Search::from_git_dir(
            repository.git.common_dir(),
            None,
            &mut Vec::new(),
            Ignore::default(),
        )?;
        self.search.patterns.extend(own.patterns);
        Ok(self)
    }

    pub(crate) fn add(&mut self, patterns: &[u8], file: &str) -> Result<()> {
        Ok(self.search.add_patterns_buffer(
            patterns,
            file,
            Some(Path::new("")),
            Ignore::default(),
        )?)
    }

    /// Whether `path`, or a folder above it, is ignored.
    pub(crate) fn covers(
        mut self,
        repository: &Repository<'_>,
        path: &str,
        is_folder: bool,
    ) -> Result<bool> {
        self.enter(repository, "")?;
        for (at, _) in path.match_indices('/') {
            if self.matches(&path[..at], true) {
                return Ok(true);
            }
            self.enter(repository, &path[..=at])?;
        }
        Ok(self.matches(path, is_folder))
    }

    fn enter(&mut self, repository: &Repository<'_>, folder: &str) -> Result<()> {
        let file = format!("{folder}.gitignore");
        self.add(
            &if self.reads_gitignore { repository.settings(&file)? } else { Vec::new() },
            &file,
        )
    }

    fn matches(&self, path: &str, is_folder: bool) -> bool {
        let found = self.search.pattern_matching_relative_path(
            path.into(),
            Some(is_folder),
            Case::Sensitive,
        );
        found.is_some_and(|it| !it.pattern.is_negative())
    }
}

impl Others<'_> {
    pub(crate) fn list(mut self) -> Result<Listed> {
        let mut listed = self.visit("", false)?;
        listed.untracked.sort();
        listed.ignored.sort();
        Ok(listed)
    }

    fn visit(&mut self, folder: &str, is_ignored: bool) -> Result<Listed> {
        let (repository, mut listed) = (self.repository, Listed::default());
        repository.go_on()?;
        let entries = match repository.quiet.list(&repository.root, &format!("./{folder}")) {
            Err(AccessError::Io(_)) => return Ok(listed),
            entries => entries?,
        };
        let stands_alone = !folder.is_empty()
            && !self.index.has_within(folder)
            && self.scope.has(folder.trim_end_matches('/'), true);
        if stands_alone && entries.iter().any(|entry| entry.name == ".git") {
            listed.add(folder.into(), is_ignored);
            return Ok(listed);
        }
        self.excludes.enter(repository, folder)?;
        for entry in entries.iter().filter(|entry| entry.name != ".git") {
            let (path, is_folder) = (format!("{folder}{}", entry.name), entry.kind == Kind::Folder);
            let is_submodule =
                || self.index.files.get(&path).is_some_and(|it| it.version.mode == SUBMODULE);
            if if is_folder { is_submodule() } else { self.index.has(&path) } {
                continue;
            }
            let is_ignored = is_ignored || self.excludes.matches(&path, is_folder);
            match entry.kind {
                _ if is_ignored && !self.wants_ignored => {}
                Kind::Folder if self.scope.reaches_into(&path) => {
                    let inner = self.visit(&format!("{path}/"), is_ignored)?;
                    listed.untracked.extend(inner.untracked);
                    listed.ignored.extend(inner.ignored);
                }
                Kind::File | Kind::Link
                    if self.scope.has(&path, false)
                        && repository.quiet.may_read(&repository.root.join(&path)) =>
                {
                    listed.add(path, is_ignored);
                }
                _ => {}
            }
        }
        self.excludes.search.patterns.pop();
        if self.collapses && stands_alone && self.lists_empty && !self.wants_ignored {
            listed.untracked = vec![folder.into()];
        } else if self.collapses && stands_alone {
            let all = if listed.untracked.is_empty() {
                &mut listed.ignored
            } else {
                &mut listed.untracked
            };
            *all = Vec::from_iter((!all.is_empty()).then(|| folder.into()));
        }
        Ok(listed)
    }
}

impl Listed {
    fn add(&mut self, path: String, is_ignored: bool) {
        if is_ignored { self.ignored.push(path) } else { self.untracked.push(path) }
    }
}
