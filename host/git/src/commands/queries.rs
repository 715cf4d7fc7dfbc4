//! The small commands that scripts ask one thing of.

use gix::commit::describe::SelectRef;

use super::Call;
use super::log::write_entry;
use crate::changes::FOLDER;
use crate::error::{Error, Result, fatal};
use crate::references::short;
use crate::revision::split_path;
use crate::scope::Scope;

pub(super) fn merge_base(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let (all, asks) = (arguments.flag("-a --all"), arguments.flag("--is-ancestor"));
    arguments.end()?;
    let commits = arguments
        .operands
        .iter()
        .map(|word| repository.commit(word))
        .collect::<Result<Vec<_>>>()?;
    let bases = match &commits[..] {
        [a, b] if asks => return Ok(u8::from(!repository.git.is_ancestor(*a, *b)?)),
        [first, others @ ..] if !asks && !others.is_empty() => {
            repository.merge_bases(*first, others)?
        }
        _ => return fatal("usage: git merge-base [--all | --is-ancestor] COMMIT COMMIT"),
    };
    bases.iter().take(if all { usize::MAX } else { 1 }).try_for_each(|id| writeln!(out, "{id}"))?;
    Ok(u8::from(bases.is_empty()))
}

pub(super) fn symbolic_ref(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let (is_short, is_quiet) = (arguments.flag("--short"), arguments.flag("-q --quiet"));
    arguments.end()?;
    let [name] = &arguments.operands[..] else {
        return Err(Error::Writes("symbolic-ref NAME TARGET".into()));
    };
    let reference = repository.git.find_reference(name.as_str()).ok();
    match reference.and_then(|it| Some(it.target().try_name()?.as_bstr().to_string())) {
        Some(target) => {
            Ok(writeln!(out, "{}", if is_short { short(&target) } else { &target }).map(|()| 0)?)
        }
        None if is_quiet => Ok(1),
        None => fatal(format!("ref {name} is not a symbolic ref")),
    }
}

pub(super) fn describe(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let [all_tags, always, is_long] = ["--tags", "--always", "--long"].map(|it| arguments.flag(it));
    let (digits, dirty) =
        (arguments.number::<usize>("--abbrev")?, arguments.optional("--dirty", "-dirty"));
    arguments.end()?;
    let id = repository.commit(arguments.operands.first().map_or("HEAD", |it| it))?;
    let names = if all_tags { SelectRef::AllTags } else { SelectRef::AnnotatedTags };
    let found =
        repository.git.find_commit(id)?.describe().names(names).try_resolve()?.map(|it| it.outcome);
    let text = match found.and_then(|it| Some((it.name?.to_string(), it.depth))) {
        Some((name, depth)) if digits == Some(0) || (depth == 0 && !is_long) => name,
        Some((name, depth)) => format!("{name}-{depth}-g{}", repository.abbreviate(id, digits)),
        None if always => repository.abbreviate(id, digits),
        None => return fatal("No names found, cannot describe anything."),
    };
    let is_dirty = dirty.is_some()
        && !repository.uncommitted(&repository.index()?, id, &Scope::default())?.is_empty();
    Ok(writeln!(out, "{text}{}", dirty.filter(|_| is_dirty).unwrap_or_default()).map(|()| 0)?)
}

pub(super) fn cat_file(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let [exists, tells_kind, prints] = ["-e", "-t", "-p"].map(|it| arguments.flag(it));
    arguments.end()?;
    let [word] = &arguments.operands[..] else { return arguments.lacks("without -e, -t or -p") };
    let (kind, bytes) = match (split_path(word), repository.object(word)) {
        (Some((revision, path)), _) => match repository.entry(revision, path)?.1.mode {
            FOLDER if prints => return arguments.lacks("-p of a tree"),
            FOLDER => ("tree".into(), Vec::new()),
            _ if prints => return write_entry(repository, revision, path, out).map(|()| 0),
            _ => ("blob".into(), Vec::new()),
        },
        (_, Some(id)) => {
            repository.git.find_object(id).map(|it| (it.kind.to_string(), it.detach().data))?
        }
        _ => return fatal(format!("Not a valid object name {word}")),
    };
    match [exists, tells_kind, prints] {
        [true, false, false] => {}
        [false, true, false] => writeln!(out, "{kind}")?,
        [false, false, true] => out.write_all(&bytes)?,
        _ => return arguments.lacks("without one of -e, -t and -p"),
    }
    Ok(0)
}

/// Only the user's name and address, and remotes. Other settings can hold credentials.
pub(super) fn config(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    arguments.flag("--get --local");
    let value = match &arguments.operands[..] {
        [_, _, ..] => return Err(Error::Writes("config NAME VALUE".into())),
        [key] if ["user.name", "user.email"].contains(&&**key) => repository.setting(key),
        [key] if key.starts_with("remote.") && key.ends_with(".url") => {
            repository.setting(key).map(|it| without_credentials(&it))
        }
        other => return arguments.lacks(other.first().map_or("--list", |it| it)),
    };
    arguments.end()?;
    Ok(value.map_or(Ok(1), |value| writeln!(out, "{value}").map(|()| 0))?)
}

pub(super) fn remote(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let is_verbose = arguments.flag("-v --verbose");
    arguments.end()?;
    let url = |name: &str, key: &str| {
        repository.setting(&format!("remote.{name}.{key}")).map(|it| without_credentials(&it))
    };
    match &arguments.operands[..] {
        [] => {}
        [verb, name] if verb == "get-url" => {
            let Some(url) = url(name, "url") else {
                return fatal(format!("No such remote '{name}'"));
            };
            return Ok(writeln!(out, "{url}").map(|()| 0)?);
        }
        [verb, ..] => return Err(Error::Writes(format!("remote {verb}"))),
    }
    let config = repository.git.config_snapshot();
    let sections = config.plumbing().sections_by_name("remote").into_iter().flatten();
    let names: std::collections::BTreeSet<_> =
        sections.filter_map(|it| Some(it.header().subsection_name()?.to_string())).collect();
    for name in &names {
        match url(name, "url").filter(|_| is_verbose) {
            Some(own) => writeln!(
                out,
                "{name}\t{own} (fetch)\n{name}\t{} (push)",
                url(name, "pushurl").as_ref().unwrap_or(&own)
            ),
            None => writeln!(out, "{name}"),
        }?;
    }
    Ok(0)
}

/// A token can be the user, the password or the query of a URL.
fn without_credentials(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    match url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?))) {
        Some((scheme, (user, rest))) if user != "git" => format!("{scheme}://{rest}"),
        _ => url.into(),
    }
}
