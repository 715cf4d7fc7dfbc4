//! `git status`.

use std::collections::BTreeMap;
use std::io::Write;

use gix::state::InProgress;

use super::Call;
use crate::changes::Change;
use crate::error::Result;
use crate::references::Tracking;
use crate::renames;
use crate::repository::Repository;
use crate::scope::Scope;
use crate::text::plural;
use crate::untracked::{Excludes, Listed, Others};

struct Status<'a> {
    repository: &'a Repository<'a>,
    staged: Vec<Change>,
    unstaged: Vec<Change>,
    /// Each with its two letters, and its words.
    conflicts: Vec<(String, (&'static str, &'static str))>,
    /// There are none if they are not looked for.
    others: Option<Listed>,
}

pub(super) fn status(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let [is_short, has_branch, ends_in_nul, wants_ignored, no_renames, _] =
        ["-s --short", "-b --branch", "-z", "--ignored", "--no-renames", "--long"]
            .map(|it| arguments.flag(it));
    let (porcelain, untracked) = (
        arguments.optional("--porcelain", "v1"),
        arguments.optional("-u --untracked-files", "all"),
    );
    if let Some(other) = porcelain.as_deref().filter(|it| !["v1", "1"].contains(it)) {
        return arguments.lacks(&format!("--porcelain={other}"));
    }
    if let Some(other) = untracked.as_deref().filter(|it| !["no", "normal", "all"].contains(it)) {
        return arguments.lacks(&format!("--untracked-files={other}"));
    }
    arguments.end()?;
    let (scope, index) = (&Scope::new(repository, &arguments.all_paths())?, &repository.index()?);
    let paired = |mut changes: Vec<Change>| {
        changes.retain(|change| change.letter() != 'U');
        if no_renames { Ok(changes) } else { repository.with_renames(changes, renames::USUAL) }
    };
    let (collapses, excludes) =
        (untracked.as_deref() != Some("all"), Excludes::standard(repository)?);
    let others =
        Others { repository, index, scope, excludes, collapses, lists_empty: false, wants_ignored };
    let conflicts = index.conflicts.iter().filter(|(path, _)| scope.has(path, false));
    let status = Status {
        repository,
        staged: paired(repository.staged(index, repository.head(), scope)?)?,
        unstaged: paired(repository.unstaged(index, scope)?)?,
        conflicts: conflicts
            .map(|(path, sides)| (path.clone(), conflict(sides.map(|it| it.is_some()))))
            .collect(),
        others: (untracked.as_deref() != Some("no")).then(|| others.list()).transpose()?,
    };
    if !(is_short || porcelain.is_some() || ends_in_nul) {
        return status.write_long(out).map(|()| 0);
    }
    if has_branch {
        write!(out, "## {}{}", status.brief_branch()?, if ends_in_nul { '\0' } else { '\n' })?;
    }
    status.write_short(porcelain.is_none() && !ends_in_nul, ends_in_nul, out).map(|()| 0)
}

/// From which of the base, ours and theirs have the path.
fn conflict(sides: [bool; 3]) -> (&'static str, &'static str) {
    match sides {
        [true, false, false] => ("DD", "both deleted:"),
        [false, true, false] => ("AU", "added by us:"),
        [true, true, false] => ("UD", "deleted by them:"),
        [false, false, _] => ("UA", "added by them:"),
        [true, false, true] => ("DU", "deleted by us:"),
        [false, true, true] => ("AA", "both added:"),
        [true, true, true] => ("UU", "both modified:"),
    }
}

impl Status<'_> {
    fn tracking(&self) -> Result<Option<Tracking>> {
        let own = self.repository.branch().zip(self.repository.head());
        own.map_or(Ok(None), |(branch, head)| self.repository.tracking(&branch, head))
    }

    fn brief_branch(&self) -> Result<String> {
        let Some(branch) = self.repository.branch() else { return Ok("HEAD (no branch)".into()) };
        Ok(match self.tracking()? {
            None if self.repository.head().is_none() => format!("No commits yet on {branch}"),
            None => branch,
            Some(it) if it.brief().is_empty() => format!("{branch}...{}", it.upstream),
            Some(it) => format!("{branch}...{} [{}]", it.upstream, it.brief()),
        })
    }

    fn write_short(&self, is_relative: bool, ends_in_nul: bool, out: &mut dyn Write) -> Result<()> {
        let mut rows = BTreeMap::<&str, ([char; 2], Option<&str>)>::new();
        for (side, changes) in [&self.staged, &self.unstaged].into_iter().enumerate() {
            for change in changes {
                let row = rows.entry(&change.path).or_insert(([' '; 2], None));
                (row.0[side], row.1) =
                    (change.letter(), row.1.or(change.renamed.as_ref().map(|it| &*it.0)));
            }
        }
        let mut rows: Vec<_> = rows
            .into_iter()
            .map(|(path, (letters, old))| (path, String::from_iter(letters), old))
            .collect();
        rows.extend(
            self.conflicts.iter().map(|(path, (letters, _))| (&**path, (*letters).into(), None)),
        );
        rows.sort();
        for (paths, letters) in
            self.others.iter().flat_map(|it| [(&it.untracked, "??"), (&it.ignored, "!!")])
        {
            rows.extend(paths.iter().map(|path| (&**path, letters.into(), None)));
        }
        let name = |path: &str| {
            let path = if is_relative { self.repository.relative(path) } else { path.into() };
            let quoted = self.repository.quote(&path);
            if quoted == path && path.contains(' ') { format!("\"{path}\"") } else { quoted.into() }
        };
        for (path, letters, old) in rows {
            match old {
                Some(old) if ends_in_nul => write!(out, "{letters} {path}\0{old}\0"),
                None if ends_in_nul => write!(out, "{letters} {path}\0"),
                Some(old) => writeln!(out, "{letters} {} -> {}", name(old), name(path)),
                None => writeln!(out, "{letters} {}", name(path)),
            }?;
        }
        Ok(())
    }

    fn write_long(&self, out: &mut dyn Write) -> Result<()> {
        let Self { repository, staged, unstaged, conflicts, others } = self;
        let (head, state) = (repository.head(), repository.git.state());
        let detached = || repository.detachment(head?);
        let place =
            repository.branch().map(|branch| format!("On branch {branch}")).or_else(detached);
        writeln!(out, "{}", place.as_deref().unwrap_or("Not currently on any branch."))?;
        if let Some(tracking) = self.tracking()? {
            writeln!(out, "{}\n", standing(&tracking))?;
        }
        match &state {
            None => {}
            Some(InProgress::Merge) if conflicts.is_empty() => {
                writeln!(
                    out,
                    "All conflicts fixed but you are still merging.\n  (use \"git commit\" to conclude merge)\n"
                )?;
            }
            Some(InProgress::Merge) => writeln!(
                out,
                "You have unmerged paths.\n  (fix conflicts and run \"git commit\")\n  (use \"git merge --abort\" to abort the merge)\n"
            )?,
            Some(other) => writeln!(out, "An operation is in progress: {other:?}.\n")?,
        }
        if head.is_none() {
            writeln!(out, "\nNo commits yet\n")?;
        }

        let name = |path: &str| repository.quote(&repository.relative(path)).into_owned();
        let changed = |change: &Change| match (change.letter(), name(&change.path)) {
            ('R', new) => format!("renamed:    {} -> {new}", name(change.old_path())),
            ('A', path) => format!("new file:   {path}"),
            ('D', path) => format!("deleted:    {path}"),
            ('T', path) => format!("typechange: {path}"),
            (_, path) => format!("modified:   {path}"),
        };
        let mut section = |title: &str, hints: &[&str], rows: Vec<String>| {
            let hints = hints.iter().map(|hint| format!("  (use \"git {hint})\n"));
            let lines: String = hints.chain(rows.iter().map(|row| format!("\t{row}\n"))).collect();
            if rows.is_empty() { Ok(()) } else { writeln!(out, "{title}:\n{lines}") }
        };
        let unstage = if head.is_some() {
            "restore --staged <file>...\" to unstage"
        } else {
            "rm --cached <file>...\" to unstage"
        };
        let unstage = Vec::from_iter((state != Some(InProgress::Merge)).then_some(unstage));
        section("Changes to be committed", &unstage, staged.iter().map(changed).collect())?;
        let resolve = match conflicts.iter().any(|it| it.1.0.contains('D')) {
            true => "add/rm <file>...\" as appropriate to mark resolution",
            false => "add <file>...\" to mark resolution",
        };
        let rows = conflicts.iter().map(|(path, (_, words))| format!("{words:<17}{}", name(path)));
        section("Unmerged paths", &[&unstage[..], &[resolve]].concat(), rows.collect())?;
        let add = if unstaged.iter().any(|it| it.new.is_none()) { "add/rm" } else { "add" };
        let hints = [
            &format!("{add} <file>...\" to update what will be committed"),
            "restore <file>...\" to discard changes in working directory",
        ];
        section("Changes not staged for commit", &hints, unstaged.iter().map(changed).collect())?;
        if let Some(Listed { untracked, ignored }) = others {
            section(
                "Untracked files",
                &["add <file>...\" to include in what will be committed"],
                untracked.iter().map(|it| name(it)).collect(),
            )?;
            section(
                "Ignored files",
                &["add -f <file>...\" to include in what will be committed"],
                ignored.iter().map(|it| name(it)).collect(),
            )?;
        }
        let last = match others {
            None if !staged.is_empty() => {
                "Untracked files not listed (use -u option to show untracked files)"
            }
            _ if !staged.is_empty() => return Ok(()),
            _ if !unstaged.is_empty() || !conflicts.is_empty() => {
                "no changes added to commit (use \"git add\" and/or \"git commit -a\")"
            }
            Some(it) if !it.untracked.is_empty() => {
                "nothing added to commit but untracked files present (use \"git add\" to track)"
            }
            _ if head.is_none() => {
                "nothing to commit (create/copy files and use \"git add\" to track)"
            }
            None => "nothing to commit (use -u to show untracked files)",
            _ => "nothing to commit, working tree clean",
        };
        Ok(writeln!(out, "{last}")?)
    }
}

fn standing(Tracking { upstream, apart }: &Tracking) -> String {
    match *apart {
        None => format!(
            "Your branch is based on '{upstream}', but the upstream is gone.\n  (use \"git branch --unset-upstream\" to fixup)"
        ),
        Some((0, 0)) => format!("Your branch is up to date with '{upstream}'."),
        Some((ahead, 0)) => format!(
            "Your branch is ahead of '{upstream}' by {}.\n  (use \"git push\" to publish your local commits)",
            plural(ahead, "commit")
        ),
        Some((0, behind)) => format!(
            "Your branch is behind '{upstream}' by {}, and can be fast-forwarded.\n  (use \"git pull\" to update your local branch)",
            plural(behind, "commit")
        ),
        Some((ahead, behind)) => format!(
            "Your branch and '{upstream}' have diverged,\nand have {ahead} and {behind} different commits each, respectively.\n  \
             (use \"git pull\" if you want to integrate the remote branch with yours)"
        ),
    }
}
