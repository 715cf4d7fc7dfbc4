//! `git log`, `show`, `rev-list` and `shortlog`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use gix::ObjectId;

use super::Call;
use crate::changes::{Change, FOLDER};
use crate::error::Result;
use crate::history::{Commit, Selection};
use crate::pretty::Pretty;
use crate::report::Report;
use crate::repository::Repository;
use crate::revision::{split_path, unknown};
use crate::scope::Scope;

struct Printer<'a> {
    repository: &'a Repository<'a>,
    pretty: &'a Pretty,
    report: &'a Report,
    has_printed: bool,
    out: &'a mut dyn Write,
}

pub(super) fn log(call: Call<'_>) -> Result<u8> {
    walk(call, false)
}

fn walk(Call { repository, mut arguments, out, .. }: Call<'_>, patches: bool) -> Result<u8> {
    let mut selection = Selection::take(repository, &mut arguments)?;
    let (pretty, report) = (
        &Pretty::take(repository, &mut arguments, "medium")?,
        &Report::take(&mut arguments, patches)?,
    );
    arguments.end()?;
    let (first_parent, mut printer) =
        (selection.first_parent, Printer { repository, pretty, report, has_printed: false, out });
    let changes = |commit: &Commit, picked: Option<Vec<Change>>, scope: &Scope| {
        let changes = match picked {
            Some(picked) => picked,
            None if commit.parents.len() > 1 && !first_parent => Vec::new(),
            None if report.is_silent() && !report.is_filtered() => Vec::new(),
            None => repository.changes(commit.parents.first().copied(), commit.id, scope)?,
        };
        Ok(Some(report.select(repository, changes)?)
            .filter(|it| !report.is_filtered() || !it.is_empty()))
    };
    selection
        .walk(repository, changes, |commit, changes| printer.commit(commit, changes, false))
        .map(|()| 0)
}

pub(super) fn show(mut call: Call<'_>) -> Result<u8> {
    let is_range =
        |word: &String| call.repository.range(word).is_some_and(|it| !it.hidden.is_empty());
    if call.arguments.operands.iter().any(is_range)
        || call
            .words
            .iter()
            .any(|word| word.starts_with("-n") || word.parse::<i32>().is_ok_and(|it| it < 0))
    {
        return walk(call, true);
    }
    call.arguments.flag("--quiet -q").then(|| call.arguments.add("-s"));
    let Call { repository, mut arguments, out, err, .. } = call;
    let (pretty, report) = (
        &Pretty::take(repository, &mut arguments, "medium")?,
        &Report::take(&mut arguments, true)?,
    );
    let first_parent = arguments.flag("--first-parent");
    arguments.end()?;
    let is_path =
        |word: &String| repository.object(word).is_none() && repository.could_be_path(word);
    let (mut paths, mut objects): (Vec<_>, Vec<_>) =
        arguments.operands.drain(..).partition(is_path);
    paths.extend(arguments.all_paths());
    objects.extend(objects.is_empty().then(|| "HEAD".into()));
    let (scope, mut printer) = (
        Scope::new(repository, &paths)?,
        Printer { repository, pretty, report, has_printed: false, out },
    );
    for word in &objects {
        if let Some((revision, path)) = split_path(word) {
            write_entry(repository, revision, path, printer.out)?;
            continue;
        }
        let Some(id) = repository.object(word) else { return unknown(word) };
        let commit = repository.read_commit(printer.tags(id)?)?;
        let is_merge = commit.parents.len() > 1 && !first_parent;
        let mut changes = report.select(
            repository,
            repository.changes(commit.parents.first().copied(), commit.id, &scope)?,
        )?;
        if scope.is_limited() && changes.is_empty() {
            continue;
        }
        if is_merge && !report.counts_lines() {
            // What a merge has of its own differs from every parent.
            for parent in &commit.parents[1..] {
                let other = repository.changes(Some(*parent), commit.id, &scope)?;
                changes.retain(|change| {
                    other.binary_search_by(|it| it.path.cmp(&change.path)).is_ok()
                });
            }
        }
        printer.commit(&commit, &changes, is_merge)?;
        if is_merge && report.has_patch() && !changes.is_empty() {
            printer.out.flush()?;
            writeln!(
                err,
                "note: the sandbox's git has no combined diff. `git show --first-parent` shows what a merge brought"
            )?;
        }
    }
    Ok(0)
}

/// A file's contents, or a folder's names.
pub(super) fn write_entry(
    repository: &Repository<'_>,
    revision: &str,
    given: &str,
    out: &mut dyn Write,
) -> Result<()> {
    let (path, version) = repository.entry(revision, given)?;
    if version.mode != FOLDER {
        return Ok(out.write_all(&repository.contents(&path, Some(version))?.into_bytes(given)?)?);
    }
    writeln!(out, "tree {revision}:{given}\n")?;
    let is_shown = |name: &String| repository.shows(format!("{path}/{name}").trim_matches('/'));
    Ok(repository
        .children(version.id)?
        .into_keys()
        .filter(is_shown)
        .try_for_each(|name| writeln!(out, "{name}"))?)
}

pub(super) fn rev_list(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let counts = arguments.flag("--count");
    if let [word] = &arguments.operands.clone()[..]
        && let Some([left, right]) = repository
            .range(word)
            .filter(|it| it.is_symmetric && counts)
            .map(|it| [it.tips[0], it.tips[1]])
        && arguments.flag("--left-right")
    {
        arguments.end()?;
        let apart = repository.git.ahead_behind_counts(left, right, Default::default())?;
        return Ok(writeln!(out, "{}\t{}", apart.ahead, apart.behind).map(|()| 0)?);
    }
    let (mut selection, mut count) = (Selection::take(repository, &mut arguments)?, 0);
    let pretty = Pretty::take(repository, &mut arguments, "%H")?;
    if !pretty.is_oneline && pretty.format != "%H" {
        return arguments.lacks("--format");
    }
    arguments.end()?;
    selection.each(repository, |commit| {
        count += 1;
        if counts { Ok(()) } else { Ok(writeln!(out, "{}", pretty.render(repository, commit)?)?) }
    })?;
    if counts {
        writeln!(out, "{count}")?;
    }
    Ok(0)
}

pub(super) fn shortlog(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let [sums_up, by_count, emails] =
        ["-s --summary", "-n --numbered", "-e --email"].map(|it| arguments.flag(it));
    let (mut selection, mut authors) =
        (Selection::take(repository, &mut arguments)?, BTreeMap::<_, Vec<_>>::new());
    arguments.end()?;
    selection.each(repository, |commit| {
        let who = repository.mailmap().resolve(commit.author.to_ref(&mut Default::default()));
        let name =
            if emails { format!("{} <{}>", who.name, who.email) } else { who.name.to_string() };
        authors.entry(name).or_default().push(commit.subject_and_body().0);
        Ok(())
    })?;
    let mut authors = Vec::from_iter(authors);
    authors.sort_by_key(|(_, subjects)| Reverse(by_count.then_some(subjects.len())));
    for (name, subjects) in authors {
        if sums_up {
            writeln!(out, "{:>6}\t{name}", subjects.len())?;
        } else {
            let lines: String = subjects.iter().rev().map(|it| format!("      {it}\n")).collect();
            writeln!(out, "{name} ({}):\n{lines}", subjects.len())?;
        }
    }
    Ok(0)
}

impl Printer<'_> {
    /// A merge that is printed `as_combined` has no patch.
    fn commit(&mut self, commit: &Commit, changes: &[Change], as_combined: bool) -> Result<()> {
        let Self { repository, pretty, report, .. } = *self;
        let end = if report.ends_in_nul { "\0" } else { "\n" };
        let between = if std::mem::replace(&mut self.has_printed, true) && !pretty.terminates {
            end
        } else {
            ""
        };
        let after = if pretty.terminates && !pretty.format.is_empty() { end } else { "" };
        write!(self.out, "{between}{}{after}", pretty.render(repository, commit)?)?;
        if report.is_silent() || (changes.is_empty() && !as_combined) {
            return Ok(());
        }
        if !pretty.is_oneline && !pretty.format.is_empty() {
            writeln!(
                self.out,
                "{}",
                if report.has_stat_and_patch() && !as_combined { "---" } else { "" }
            )?;
        }
        report.write(repository, changes, !as_combined, self.out)
    }

    /// Prints the tags that lead to a commit, and gives that.
    fn tags(&mut self, mut id: ObjectId) -> Result<ObjectId> {
        while let Ok(tag) = self.repository.git.find_tag(id) {
            let decoded = tag.decode()?;
            let between = if std::mem::replace(&mut self.has_printed, true) { "\n" } else { "" };
            writeln!(self.out, "{between}tag {}", decoded.name)?;
            if let Some(who) = tag.tagger()?.filter(|_| !self.pretty.is_oneline) {
                writeln!(self.out, "Tagger: {} <{}>", who.name, who.email)?;
                if !self.pretty.terminates {
                    writeln!(
                        self.out,
                        "Date:   {}",
                        self.repository.date(who.time()?, &self.pretty.date)?
                    )?;
                }
            }
            write!(self.out, "\n{}", decoded.message)?;
            id = decoded.target();
        }
        Ok(id)
    }
}
