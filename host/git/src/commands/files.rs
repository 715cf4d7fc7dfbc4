//! `git ls-files` and `git check-ignore`.

use guildhall_access::Kind;

use super::Call;
use crate::error::Result;
use crate::repository::ALL_SETTINGS;
use crate::scope::Scope;
use crate::untracked::{Excludes, Others};

/// Patterns from the command line count as if they stood in this file.
const IGNORES: &str = ".gitignore";

pub(super) fn ls_files(Call { repository, mut arguments, out, err, .. }: Call<'_>) -> Result<u8> {
    let [cached, others, modified, deleted, staged, ignored] = [
        "-c --cached",
        "-o --others",
        "-m --modified",
        "-d --deleted",
        "-s --stage",
        "-i --ignored",
    ]
    .map(|it| arguments.flag(it));
    let [collapses, ends_in_nul, from_root, must_match] =
        ["--directory", "-z", "--full-name", "--error-unmatch"].map(|it| arguments.flag(it));
    let lists_empty = !arguments.flag("--no-empty-directory");
    let mut excludes = if arguments.flag("--exclude-standard") {
        Excludes::standard(repository)?
    } else {
        Excludes::default()
    };
    for file in arguments.values("--exclude-from") {
        match repository.locate(&file)?.as_str() {
            ".git/info/exclude" => excludes = excludes.with_own(repository)?,
            path => excludes
                .add(&repository.view.read(&repository.root, path, ALL_SETTINGS)?, IGNORES)?,
        }
    }
    excludes.add(arguments.values("--exclude").join("\n").as_bytes(), IGNORES)?;
    if ignored && !others {
        return arguments.lacks("--ignored without --others");
    }
    arguments.end()?;
    let mut specs = arguments.all_paths();
    let must_match = must_match && !specs.is_empty();
    specs.extend((specs.is_empty() && !repository.prefix.is_empty()).then(|| ".".into()));
    let (scope, index) = (&Scope::new(repository, &specs)?, &repository.index()?);

    let mut rows = Vec::new();
    if others {
        let listed = Others {
            repository,
            index,
            scope,
            excludes,
            collapses,
            lists_empty,
            wants_ignored: ignored,
        }
        .list()?;
        rows.extend(
            if ignored { listed.ignored } else { listed.untracked }
                .into_iter()
                .map(|path| (path, String::new())),
        );
    }
    let untracked = rows.len();
    if cached || staged || !(others || modified || deleted) {
        let plain = index.files.iter().map(|(path, it)| (path, 0, it.version));
        let conflicts = index.conflicts.iter().flat_map(|(path, sides)| {
            (1..).zip(sides).filter_map(move |(stage, it)| Some((path, stage, (*it)?)))
        });
        rows.extend(plain.chain(conflicts).filter(|it| scope.has(it.0, false)).map(
            |(path, stage, version)| {
                (
                    path.clone(),
                    if staged {
                        format!("{:06o} {} {stage}\t", version.mode, version.id)
                    } else {
                        String::new()
                    },
                )
            },
        ));
    }
    if modified || deleted {
        for change in repository.unstaged(index, scope)? {
            let times = usize::from(modified) + usize::from(deleted && change.letter() == 'D');
            rows.extend(std::iter::repeat_n((change.path, String::new()), times));
        }
    }
    rows[untracked..].sort_by(|a, b| a.0.cmp(&b.0));
    for (path, start) in &rows {
        let path = if from_root { path.clone() } else { repository.relative(path) };
        if ends_in_nul {
            write!(out, "{start}{path}\0")
        } else {
            writeln!(out, "{start}{}", repository.quote(&path))
        }?;
    }
    for spec in specs.iter().filter(|_| must_match) {
        let own = Scope::new(repository, std::slice::from_ref(spec))?;
        if !rows.iter().any(|(path, _)| own.has(path, false)) {
            return Ok(writeln!(
                err,
                "error: pathspec '{spec}' did not match any file(s) known to git"
            )
            .map(|()| 1)?);
        }
    }
    Ok(0)
}

pub(super) fn check_ignore(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let is_quiet = arguments.flag("-q --quiet");
    arguments.end()?;
    let (index, mut status) = (repository.index()?, 1);
    for given in arguments.all_paths() {
        let path = repository.locate(&given)?;
        let is_folder = given.ends_with('/')
            || repository.look(&path).flatten().is_some_and(|it| it.kind == Kind::Folder);
        if !index.has(&path)
            && Excludes::standard(repository)?.covers(repository, &path, is_folder)?
        {
            status = 0;
            if !is_quiet {
                writeln!(out, "{}", repository.quote(&given))?;
            }
        }
    }
    Ok(status)
}
