//! From a revision's text to commits.
//!
//! Only a commit, or a tag of one, can be named by its id. A blob or a tree has no path of its own
//! to judge, so it is reached only as `COMMIT:PATH`.

use gix::ObjectId;
use gix::revision::plumbing::Spec;
use guildhall_policy::Action;

use crate::arguments::Arguments;
use crate::changes::{FOLDER, Version};
use crate::error::{Result, fatal};
use crate::repository::Repository;

#[derive(Default)]
pub(crate) struct Range {
    pub(crate) tips: Vec<ObjectId>,
    pub(crate) hidden: Vec<ObjectId>,
    /// Whether it was written `A...B`.
    pub(crate) is_symmetric: bool,
}

pub(crate) fn unknown<T>(word: &str) -> Result<T> {
    fatal(format!(
        "ambiguous argument '{word}': unknown revision or path not in the working tree.\n\
         Use '--' to separate paths from revisions, like this:\n\
         'git <command> [<revision>...] -- [<file>...]'"
    ))
}

/// `REVISION:PATH`. A colon between braces is part of a date.
pub(crate) fn split_path(word: &str) -> Option<(&str, &str)> {
    let is_outside =
        |at: &usize| word[..*at].matches('{').count() == word[..*at].matches('}').count();
    let at = word.match_indices(':').map(|(at, _)| at).find(is_outside)?;
    (!word.starts_with(":/")).then(|| (&word[..at], &word[at + 1..]))
}

impl Repository<'_> {
    pub(crate) fn head(&self) -> Option<ObjectId> {
        self.git.head_id().ok().map(gix::Id::detach)
    }

    /// A commit, or a tag of one.
    pub(crate) fn object(&self, word: &str) -> Option<ObjectId> {
        let id = self.git.rev_parse_single(self.with_upstreams(word)?.as_str()).ok()?.detach();
        self.peel(id).map(|_| id)
    }

    pub(crate) fn commit(&self, word: &str) -> Result<ObjectId> {
        let commit = self.object(word).and_then(|id| self.peel(id));
        commit.map_or_else(|| fatal(format!("Not a valid object name {word}")), Ok)
    }

    pub(crate) fn peel(&self, id: ObjectId) -> Option<ObjectId> {
        let object = self.git.find_object(id).ok()?.peel_tags_to_end().ok()?;
        object.kind.is_commit().then_some(object.id)
    }

    /// The empty tree counts as a revision, since scripts compare a first commit with it.
    pub(crate) fn range(&self, word: &str) -> Option<Range> {
        let (empty, peel) = (ObjectId::empty_tree(self.git.object_hash()), |id| self.peel(id));
        if ObjectId::from_hex(word.as_bytes()).is_ok_and(|id| id == empty) {
            return Some(Range { tips: vec![empty], ..Range::default() });
        }
        let spec = self.git.rev_parse(self.with_upstreams(word)?.as_str()).ok()?.detach();
        let (tips, hidden) = match spec {
            Spec::Include(id) => (vec![peel(id)?], Vec::new()),
            Spec::Exclude(id) => (Vec::new(), vec![peel(id)?]),
            Spec::Range { from, to } => (vec![peel(to)?], vec![peel(from)?]),
            Spec::Merge { theirs, ours } => {
                let (theirs, ours) = (peel(theirs)?, peel(ours)?);
                (vec![theirs, ours], self.merge_bases(theirs, &[ours]).ok()?)
            }
            Spec::IncludeOnlyParents(id) => (self.parents(peel(id)?).ok()?, Vec::new()),
            Spec::ExcludeParents(id) => (vec![peel(id)?], self.parents(peel(id)?).ok()?),
        };
        Some(Range { tips, hidden, is_symmetric: matches!(spec, Spec::Merge { .. }) })
    }

    /// The revisions among the operands, and then the paths.
    pub(crate) fn revisions(&self, arguments: &mut Arguments) -> Result<(Range, Vec<String>)> {
        let (mut all, mut paths) = (Range::default(), Vec::new());
        for word in arguments.operands.drain(..) {
            match self.range(&word).filter(|_| paths.is_empty()) {
                Some(Range { tips, hidden, is_symmetric }) => {
                    all.tips.extend(tips);
                    all.hidden.extend(hidden);
                    all.is_symmetric |= is_symmetric;
                }
                None if arguments.paths.is_some() => {
                    return fatal(format!("bad revision '{word}'"));
                }
                None if self.could_be_path(&word) => paths.push(word),
                None => return unknown(&word),
            }
        }
        Ok((all, arguments.paths.take().unwrap_or(paths)))
    }

    pub(crate) fn merge_bases(&self, one: ObjectId, others: &[ObjectId]) -> Result<Vec<ObjectId>> {
        Ok(self.git.merge_bases_many(one, others)?.into_iter().map(gix::Id::detach).collect())
    }

    pub(crate) fn parents(&self, commit: ObjectId) -> Result<Vec<ObjectId>> {
        let all = self.git.find_commit(commit)?;
        Ok(all
            .parent_ids()
            .map(gix::Id::detach)
            .filter(|_| !self.shallow.contains(&commit))
            .collect())
    }

    /// Of a commit. The empty tree is its own.
    pub(crate) fn tree(&self, commit: ObjectId) -> Result<ObjectId> {
        Ok(self.git.find_object(commit)?.peel_to_tree()?.id)
    }

    /// `REVISION:PATH`, or the index's `:PATH`: the path below the root, and what is there.
    pub(crate) fn entry(&self, revision: &str, given: &str) -> Result<(String, Version)> {
        let is_relative = given.starts_with("./") || given.starts_with("../");
        let path = self.locate(&if is_relative {
            given.into()
        } else {
            format!("{}/{given}", self.root)
        })?;
        let found = match revision {
            "" => self.index()?.files.remove(&path).map(|it| it.version),
            _ => self.version(self.commit(revision)?, &path)?,
        };
        if found.is_none() && !path.is_empty() && !self.shows(&path) {
            self.view.check(&Action::Read(self.root.join(&path)))?;
        }
        match found {
            Some(version) => Ok((path, version)),
            None => fatal(format!("path '{given}' does not exist in '{revision}'")),
        }
    }

    /// What a commit has at a path, if the member may see it.
    pub(crate) fn version(&self, commit: ObjectId, path: &str) -> Result<Option<Version>> {
        let tree = self.git.find_tree(self.tree(commit)?)?;
        if path.is_empty() {
            return Ok(Some(Version::stored(FOLDER, tree.id)));
        }
        let entry =
            tree.lookup_entry(path.split('/').map(str::as_bytes))?.filter(|_| self.shows(path));
        Ok(entry.map(|it| Version::stored(it.mode().value().into(), it.object_id())))
    }

    pub(crate) fn could_be_path(&self, word: &str) -> bool {
        let exists = |path: String| path.is_empty() || self.look(&path).flatten().is_some();
        word.contains(['*', '?', '['])
            || word.starts_with(":!")
            || word.starts_with(":(")
            || self.locate(word).is_ok_and(exists)
    }

    /// Spells out each `@{upstream}`. There is none for a word that names a path.
    pub(crate) fn with_upstreams(&self, word: &str) -> Option<String> {
        split_path(word).is_none().then_some(())?;
        let side = |side: &str| {
            let Some((branch, rest)) = side.split_once("@{u}").or(side.split_once("@{upstream}"))
            else {
                return Some(side.to_owned());
            };
            let own = || self.branch().filter(|_| ["", "HEAD"].contains(&branch));
            Some(self.upstream(&own().unwrap_or(branch.into()))? + rest)
        };
        let dots = if word.contains("...") { "..." } else { ".." };
        Some(word.split(dots).map(side).collect::<Option<Vec<_>>>()?.join(dots))
    }
}
