//! `git diff`.

use super::Call;
use crate::changes::Change;
use crate::error::{Result, fatal};
use crate::report::Report;
use crate::revision::{Range, split_path};
use crate::scope::Scope;

pub(super) fn diff(Call { repository, mut arguments, out, err, .. }: Call<'_>) -> Result<u8> {
    let (is_staged, is_quiet) = (arguments.flag("--cached --staged"), arguments.flag("--quiet"));
    let (tells, from_base) =
        (arguments.flag("--exit-code") || is_quiet, arguments.flag("--merge-base"));
    let report = Report::take(&mut arguments, true)?;
    arguments.end()?;
    if arguments.operands.iter().any(|word| {
        !word.starts_with(':') && split_path(word).is_some() && !repository.could_be_path(word)
    }) {
        return arguments.lacks("REVISION:PATH");
    }
    let (Range { mut tips, hidden, is_symmetric }, paths) = repository.revisions(&mut arguments)?;
    let scope = Scope::new(repository, &paths)?;
    if let Some(&first) = tips.first().filter(|_| is_symmetric || from_base) {
        let other = tips.get(1).copied().or(repository.head());
        let Some(&base) = repository.merge_bases(first, other.as_slice())?.first() else {
            return fatal("no merge base");
        };
        tips[0] = base;
    } else {
        tips.splice(..0, hidden);
    }
    let changes = match tips[..] {
        [] if is_staged => repository.staged(&repository.index()?, repository.head(), &scope)?,
        [commit] if is_staged => repository.staged(&repository.index()?, Some(commit), &scope)?,
        [] => repository.unstaged(&repository.index()?, &scope)?,
        [commit] => repository.uncommitted(&repository.index()?, commit, &scope)?,
        [old, new] if !is_staged => repository.changes(Some(old), new, &scope)?,
        _ => return arguments.lacks("of more than two revisions"),
    };
    let changes = report.select(repository, changes)?;
    if !is_quiet {
        report.write(repository, &changes, true, out)?;
    }
    if !is_quiet
        && !is_staged
        && report.has_patch()
        && changes.iter().map(Change::letter).any(|it| it == 'U')
    {
        writeln!(
            err,
            "note: the sandbox's git has no combined diff. `git diff HEAD` shows the conflicts"
        )?;
    }
    Ok(u8::from(tells && !changes.is_empty()))
}
