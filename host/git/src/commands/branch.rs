//! `git branch` and `git tag`, which only list.

use gix::glob::{wildmatch, wildmatch::Mode};

use super::Call;
use crate::arguments::Arguments;
use crate::error::{Error, Result};
use crate::references::{Reference, short};
use crate::repository::Repository;
use crate::text::{padded, width};

const CHANGING: &str =
    "-d -D -m -M -c -C -f -u --delete --move --copy --force --set-upstream-to --unset-upstream";

pub(super) fn branch(Call { repository, mut arguments, words, out, .. }: Call<'_>) -> Result<u8> {
    let (current, verbosity) = (repository.branch(), arguments.all("-v --verbose").len());
    let [only_current, all, remote] =
        ["--show-current", "-a --all", "-r --remotes"].map(|it| arguments.flag(it));
    let format = arguments.value("--format");
    let is_wanted = |it: &Reference| {
        if it.name.starts_with("refs/heads/") {
            all || !remote
        } else {
            (all || remote) && it.name.starts_with("refs/remotes/")
        }
    };
    let mut branches = repository.references("refs/")?;
    branches.retain(is_wanted);
    let detached = repository.head().filter(|_| current.is_none() && (all || !remote));
    let name = |head| format!("({})", repository.detachment(head).unwrap_or("no branch".into()));
    branches
        .splice(..0, detached.map(|commit| Reference { name: name(commit), commit, target: None }));
    let branches = select(repository, &mut arguments, words, "branch", branches)?;
    if only_current {
        return Ok(current.map_or(Ok(()), |name| writeln!(out, "{name}")).map(|()| 0)?);
    }
    let shown = |it: &Reference| {
        it.name
            .strip_prefix("refs/")
            .filter(|it| all && it.starts_with("remotes/"))
            .unwrap_or(short(&it.name))
            .to_owned()
    };
    let columns = branches.iter().map(|it| width(&shown(it))).max().unwrap_or(0);
    for branch in &branches {
        let own = branch.name.strip_prefix("refs/heads/");
        let mark = if branch.name.starts_with('(') || (own.is_some() && own == current.as_deref()) {
            '*'
        } else {
            ' '
        };
        let name = padded(&shown(branch), if verbosity > 0 { columns } else { 0 });
        match (format.as_deref(), &branch.target) {
            (Some("%(refname:short)"), _) => {
                writeln!(out, "{}", short(&branch.name).trim_end_matches("/HEAD"))?
            }
            (Some("%(refname)"), _) => writeln!(out, "{}", branch.name)?,
            (Some(other), _) => return arguments.lacks(&format!("--format={other}")),
            (_, Some(target)) => writeln!(out, "{mark} {name} -> {}", short(target))?,
            _ if verbosity == 0 => writeln!(out, "{mark} {name}")?,
            _ => {
                let tracking =
                    own.map_or(Ok(None), |own| repository.tracking(own, branch.commit))?;
                let parts = tracking.iter().flat_map(|it| {
                    [if verbosity > 1 { it.upstream.clone() } else { String::new() }, it.brief()]
                });
                let standing = parts.filter(|it| !it.is_empty()).reduce(|a, b| format!("{a}: {b}"));
                let standing = standing.map(|it| format!("[{it}] ")).unwrap_or_default();
                let (id, subject) = (
                    repository.abbreviate(branch.commit, None),
                    repository.read_commit(branch.commit)?.subject_and_body().0,
                );
                writeln!(out, "{mark} {name} {id} {standing}{subject}")?;
            }
        }
    }
    Ok(0)
}

pub(super) fn tag(Call { repository, mut arguments, words, out, .. }: Call<'_>) -> Result<u8> {
    let tags =
        select(repository, &mut arguments, words, "tag", repository.references("refs/tags/")?)?;
    Ok(tags.iter().try_for_each(|tag| writeln!(out, "{}", short(&tag.name))).map(|()| 0)?)
}

/// Filters and sorts by the options that the two commands share.
fn select(
    repository: &Repository<'_>,
    arguments: &mut Arguments,
    words: &[String],
    command: &str,
    mut all: Vec<Reference>,
) -> Result<Vec<Reference>> {
    let mut lists = arguments.flag("-l --list");
    for option in ["--merged", "--no-merged", "--contains", "--no-contains", "--points-at"] {
        let Some(given) = arguments.all(option).pop() else { continue };
        let next = words.iter().skip_while(|word| *word != option).nth(1);
        let next = arguments
            .operands
            .iter()
            .position(|it| Some(it) == next)
            .map(|at| arguments.operands.remove(at));
        let other = repository.commit(given.or(next).as_deref().unwrap_or("HEAD"))?;
        let holds = |it: &Reference| match option.trim_start_matches("--").trim_start_matches("no-")
        {
            "merged" => repository.git.is_ancestor(it.commit, other).unwrap_or(false),
            "contains" => repository.git.is_ancestor(other, it.commit).unwrap_or(false),
            _ => it.commit == other,
        };
        all.retain(|it| holds(it) != option.starts_with("--no-"));
        lists = true;
    }
    if !arguments.all(CHANGING).is_empty() || (!lists && !arguments.operands.is_empty()) {
        return Err(Error::Writes(format!("{command} {}", words.join(" "))));
    }
    let matches = |it: &Reference, pattern: &String| {
        wildmatch(pattern.as_str().into(), short(&it.name).into(), Mode::empty())
    };
    all.retain(|it| {
        arguments.operands.is_empty()
            || arguments.operands.iter().any(|pattern| matches(it, pattern))
    });
    let order = arguments.value("--sort").unwrap_or("refname".into());
    let tagged = |it: &Reference| {
        let tag = repository
            .git
            .find_tag(repository.git.find_reference(&it.name).ok()?.try_id()?)
            .ok()?;
        Some(tag.tagger().ok()??.seconds())
    };
    let rank = |it: &Reference| match order.trim_start_matches('-') {
        "refname" => Some(vec![(it.name.clone(), 0)]),
        "creatordate" if let Some(time) = tagged(it) => Some(vec![(String::new(), time)]),
        "committerdate" | "creatordate" => Some(vec![(
            String::new(),
            repository.git.find_commit(it.commit).ok()?.time().ok()?.seconds,
        )]),
        "v:refname" | "version:refname" => {
            let runs = it
                .name
                .as_bytes()
                .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
                .map(String::from_utf8_lossy);
            Some(
                runs.map(|run| {
                    run.parse().map_or((run.into(), 0), |number| (String::new(), number))
                })
                .collect(),
            )
        }
        _ => None,
    };
    let Some(mut ranked) =
        all.into_iter().map(|it| Some((rank(&it)?, it))).collect::<Option<Vec<_>>>()
    else {
        return arguments.lacks(&format!("--sort={order}"));
    };
    ranked.sort_by(|a, b| if order.starts_with('-') { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
    arguments.end().map(|()| ranked.into_iter().map(|it| it.1).collect())
}
