//! Choosing commits, newest first, as `log`, `rev-list` and `shortlog` do.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use gix::ObjectId;
use gix::actor::Signature;
use gix::bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};

use crate::arguments::Arguments;
use crate::changes::Change;
use crate::error::{Result, fatal};
use crate::lines::{Lines, Spaces};
use crate::renames;
use crate::repository::Repository;
use crate::revision::Range;
use crate::scope::Scope;

pub(crate) struct Commit {
    pub(crate) id: ObjectId,
    pub(crate) parents: Vec<ObjectId>,
    pub(crate) author: Signature,
    pub(crate) committer: Signature,
    pub(crate) message: String,
}

pub(crate) struct Selection {
    range: Range,
    scope: Scope,
    /// The path that `--follow` has come to.
    followed: Option<String>,
    most: usize,
    skipped: usize,
    times: std::ops::RangeInclusive<i64>,
    parents: std::ops::RangeInclusive<usize>,
    pub(crate) first_parent: bool,
    is_reversed: bool,
    authors: Vec<Regex>,
    committers: Vec<Regex>,
    messages: Vec<Regex>,
    matches_all: bool,
    /// `-S`, whose count must change, and `-G`, which a changed line must match.
    counted: Option<Regex>,
    changed: Option<Regex>,
}

impl Repository<'_> {
    pub(crate) fn read_commit(&self, id: ObjectId) -> Result<Commit> {
        self.go_on()?;
        let commit = self.git.find_commit(id)?;
        let own = |it: gix::actor::SignatureRef<'_>| Signature {
            name: it.name.trim().into(),
            email: it.email.into(),
            time: it.time().unwrap_or_default(),
        };
        let (author, committer) = (own(commit.author()?), own(commit.committer()?));
        Ok(Commit {
            id,
            parents: self.parents(id)?,
            author,
            committer,
            message: commit.message_raw()?.to_string(),
        })
    }

    /// The path that a file of `commit` had in `parent`, where it was not at `path`.
    pub(crate) fn renamed_from(
        &self,
        parent: ObjectId,
        commit: ObjectId,
        path: &str,
    ) -> Result<Option<Change>> {
        let mut changes = self.changes(Some(parent), commit, &Scope::default())?;
        changes.retain(|change| change.new.is_none() || change.path == path);
        Ok(self.with_renames(changes, renames::USUAL)?.into_iter().find(|it| it.renamed.is_some()))
    }
}

impl Selection {
    pub(crate) fn take(repository: &Repository<'_>, arguments: &mut Arguments) -> Result<Self> {
        let (mut range, paths) = repository.revisions(arguments)?;
        let mut is_named = !range.tips.is_empty() || !range.hidden.is_empty();
        for (flag, start) in [
            ("--all", "refs/"),
            ("--branches", "refs/heads/"),
            ("--tags", "refs/tags/"),
            ("--remotes", "refs/remotes/"),
        ] {
            if arguments.flag(flag) {
                is_named = true;
                range.tips.extend(repository.references(start)?.iter().map(|it| it.commit));
                range.tips.extend(repository.head().filter(|_| flag == "--all"));
            }
        }
        if !is_named {
            let branch = || repository.branch().unwrap_or_default();
            let unborn = || {
                fatal(format!("your current branch '{}' does not have any commits yet", branch()))
            };
            range.tips.push(repository.head().map_or_else(unborn, Ok)?);
        }
        let followed = match (arguments.flag("--follow"), &paths[..]) {
            (false, _) => None,
            (true, [path]) => Some(repository.locate(path)?),
            _ => return fatal("--follow requires exactly one pathspec"),
        };
        let syntax = Syntax::take(arguments);
        let mut patterns = |names| {
            arguments.values(names).iter().map(|it| syntax.compile(it)).collect::<Result<Vec<_>>>()
        };
        let (authors, committers, messages) =
            (patterns("--author")?, patterns("--committer")?, patterns("--grep")?);
        let mut moment =
            |names, usual| arguments.value(names).map_or(Ok(usual), |it| repository.moment(&it));
        let times = moment("--since --after", i64::MIN)?..=moment("--until --before", i64::MAX)?;
        let extended = Syntax { is_extended: true, is_fixed: false, ..syntax };
        Ok(Self {
            range,
            scope: Scope::new(repository, &paths)?,
            followed,
            most: arguments
                .number::<i64>("-n --max-count")?
                .and_then(|it| it.try_into().ok())
                .unwrap_or(usize::MAX),
            skipped: arguments.number("--skip")?.unwrap_or(0),
            times,
            parents: if arguments.flag("--merges") { 2 } else { 0 }
                ..=if arguments.flag("--no-merges") {
                    1
                } else {
                    arguments.number("--max-parents")?.unwrap_or(usize::MAX)
                },
            first_parent: arguments.flag("--first-parent"),
            is_reversed: arguments.flag("--reverse"),
            authors,
            committers,
            messages,
            matches_all: arguments.flag("--all-match"),
            counted: arguments
                .value("-S")
                .map(|it| Syntax { is_fixed: true, ..syntax }.compile(&it))
                .transpose()?,
            changed: arguments.value("-G").map(|it| extended.compile(&it)).transpose()?,
        })
    }

    /// Whether a commit is chosen by what it changes, so that only those changes are printed.
    fn picks(&self) -> bool {
        self.followed.is_some() || self.counted.is_some() || self.changed.is_some()
    }

    /// `each` is given the commit's changes, as `changes` would print them. With none, the commit
    /// does not count.
    pub(crate) fn walk(
        &mut self,
        repository: &Repository<'_>,
        changes: impl Fn(&Commit, Option<Vec<Change>>, &Scope) -> Result<Option<Vec<Change>>>,
        mut each: impl FnMut(&Commit, &[Change]) -> Result<()>,
    ) -> Result<()> {
        let mut within = None;
        if !self.range.hidden.is_empty() {
            let walk = repository
                .git
                .rev_walk(self.range.tips.clone())
                .with_hidden(self.range.hidden.clone());
            let ids = walk.all()?.map(|info| repository.go_on().and(Ok(info?.id)));
            within = Some(ids.collect::<Result<HashSet<_>>>()?);
        }
        let (mut queue, mut seen, mut next) =
            (BinaryHeap::new(), HashSet::new(), self.range.tips.clone());
        let (mut chosen, mut held) = (0, Vec::new());
        while chosen < self.most.saturating_add(self.skipped) {
            for id in next.drain(..).filter(|id| within.as_ref().is_none_or(|all| all.contains(id)))
            {
                if seen.insert(id) {
                    queue.push((
                        repository.git.find_commit(id)?.time()?.seconds,
                        Reverse(seen.len()),
                        id,
                    ));
                }
            }
            let Some((time, _, id)) = queue.pop().filter(|it| it.0 >= *self.times.start()) else {
                break;
            };
            let commit = repository.read_commit(id)?;
            next.extend(commit.parents.iter().take(if self.first_parent { 1 } else { usize::MAX }));
            if !self.touches(repository, &commit, &mut next)? {
                continue;
            }
            let picked = self.picks().then(|| self.pick(repository, &commit)).transpose()?;
            if self.times.contains(&time)
                && self.matches(repository, &commit)
                && picked.as_ref().is_none_or(|it| !it.is_empty())
                && let Some(changes) = changes(&commit, picked, &self.scope)?
            {
                chosen += 1;
                match (chosen > self.skipped, self.is_reversed) {
                    (true, true) => held.push((commit, changes)),
                    (true, false) => each(&commit, &changes)?,
                    _ => {}
                }
            }
        }
        held.iter().rev().try_for_each(|(commit, changes)| each(commit, changes))
    }

    pub(crate) fn each(
        &mut self,
        repository: &Repository<'_>,
        mut each: impl FnMut(&Commit) -> Result<()>,
    ) -> Result<()> {
        self.walk(repository, |_, _, _| Ok(Some(Vec::new())), |commit, _| each(commit))
    }

    /// Whether it changes the paths. If one parent has them just the same, only that is followed.
    fn touches(
        &self,
        repository: &Repository<'_>,
        commit: &Commit,
        parents: &mut Vec<ObjectId>,
    ) -> Result<bool> {
        if !self.scope.is_limited() || self.followed.is_some() {
            return Ok(true);
        }
        for parent in parents.clone() {
            if repository.changes(Some(parent), commit.id, &self.scope)?.is_empty() {
                *parents = vec![parent];
                return Ok(false);
            }
        }
        Ok(!parents.is_empty() || !repository.changes(None, commit.id, &self.scope)?.is_empty())
    }

    fn matches(&self, repository: &Repository<'_>, commit: &Commit) -> bool {
        let is_by = |patterns: &[Regex], who: &Signature| {
            let Signature { name, email, .. } =
                repository.mailmap().resolve(who.to_ref(&mut Default::default()));
            patterns.iter().any(|it| it.is_match(format!("{name} <{email}>").as_bytes()))
        };
        let mut said = self.messages.iter().map(|it| it.is_match(commit.message.as_bytes()));
        self.parents.contains(&commit.parents.len())
            && (self.authors.is_empty() || is_by(&self.authors, &commit.author))
            && (self.committers.is_empty() || is_by(&self.committers, &commit.committer))
            && if self.matches_all || self.messages.is_empty() {
                said.all(|it| it)
            } else {
                said.any(|it| it)
            }
    }

    fn pick(&mut self, repository: &Repository<'_>, commit: &Commit) -> Result<Vec<Change>> {
        let parent = commit.parents.first().copied();
        if commit.parents.len() > 1 && !self.first_parent {
            return Ok(Vec::new());
        }
        let own = self.followed.as_ref().map(|path| Scope::only(repository, path)).transpose()?;
        let mut changes =
            repository.changes(parent, commit.id, own.as_ref().unwrap_or(&self.scope))?;
        if let (Some(path), Some(parent), [Change { old: None, .. }]) =
            (&mut self.followed, parent, &changes[..])
            && let Some(rename) = repository.renamed_from(parent, commit.id, path)?
        {
            *path = rename.old_path().into();
            changes = vec![rename];
        }
        if self.counted.is_none() && self.changed.is_none() {
            return Ok(changes);
        }
        let mut picked = Vec::new();
        for change in repository.with_renames(changes, renames::USUAL)? {
            let old = repository.contents(change.old_path(), change.old)?.bytes.unwrap_or_default();
            let new = repository.contents(&change.path, change.new)?.bytes.unwrap_or_default();
            let recounts =
                |text: &Regex| text.find_iter(&old).count() != text.find_iter(&new).count();
            let changes_line = |pattern: &Regex| {
                let lines = Lines::compare(&old, &new, Spaces::None);
                let mut changed = lines
                    .edits
                    .iter()
                    .flat_map(|(a, b)| lines.old[a.clone()].iter().chain(&lines.new[b.clone()]));
                changed.any(|line| pattern.is_match(line))
            };
            if self.counted.as_ref().is_none_or(recounts)
                && self.changed.as_ref().is_none_or(changes_line)
            {
                picked.push(change);
            }
        }
        Ok(picked)
    }
}

#[derive(Clone, Copy)]
struct Syntax {
    ignores_case: bool,
    is_fixed: bool,
    is_extended: bool,
}

impl Syntax {
    fn take(arguments: &mut Arguments) -> Self {
        let flags = ["-i --regexp-ignore-case", "-F --fixed-strings", "-E --extended-regexp"];
        let [ignores_case, is_fixed, is_extended] = flags.map(|names| arguments.flag(names));
        Self { ignores_case, is_fixed, is_extended }
    }

    fn compile(self, pattern: &str) -> Result<Regex> {
        let mut text = if self.is_fixed { regex::escape(pattern) } else { String::new() };
        let mut characters = pattern.chars().filter(|_| !self.is_fixed);
        // In a basic expression these are special with a backslash, and plain without.
        let flips = |it: char| !self.is_extended && "(){}|+?".contains(it);
        while let Some(character) = characters.next() {
            match (character == '\\').then(|| characters.next()).flatten() {
                Some(next) if flips(next) => text.push(next),
                Some(next) => text.extend(['\\', next]),
                None if flips(character) => text.extend(['\\', character]),
                None => text.push(character),
            }
        }
        let built =
            RegexBuilder::new(&text).case_insensitive(self.ignores_case).multi_line(true).build();
        built.or_else(|_| fatal(format!("'{pattern}' is not a regular expression")))
    }
}
