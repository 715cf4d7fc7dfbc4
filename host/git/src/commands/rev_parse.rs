//! `git rev-parse`, which answers its words in order.

use super::Call;
use crate::error::{Result, fatal};
use crate::references::short;
use crate::repository::Repository;
use crate::revision::{split_path, unknown};

pub(super) fn rev_parse(Call { repository, arguments, words, out, .. }: Call<'_>) -> Result<u8> {
    let has = |names: &[&str]| words.iter().any(|word| names.contains(&word.as_str()));
    let (verifies, is_quiet) = (has(&["--verify", "--short"]), has(&["-q", "--quiet"]));
    let (abbreviates, names) =
        (has(&["--abbrev-ref"]), has(&["--abbrev-ref", "--symbolic-full-name"]));
    let (root, prefix, mut digits) = (&repository.root, &repository.prefix, None);
    let folder = if prefix.is_empty() { ".git".into() } else { root.join(".git").to_string() };
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let answer = match word {
            "--verify" | "-q" | "--quiet" | "--abbrev-ref" | "--symbolic-full-name" => continue,
            _ if word.split('=').next() == Some("--short") => {
                digits = Some(word.split_once('=').and_then(|(_, count)| count.parse().ok()));
                continue;
            }
            "--show-toplevel" => root.to_string(),
            "--show-prefix" => prefix.clone(),
            "--show-cdup" => "../".repeat(prefix.matches('/').count()),
            "--git-dir" => folder.clone(),
            "--git-common-dir" => repository.relative(".git"),
            "--absolute-git-dir" => root.join(".git").to_string(),
            "--git-path" => {
                repository.relative(&format!(".git/{}", words.next().unwrap_or_default()))
            }
            "--is-inside-work-tree" => "true".into(),
            "--is-bare-repository" | "--is-inside-git-dir" => "false".into(),
            "--is-shallow-repository" => (!repository.shallow.is_empty()).to_string(),
            _ if word.starts_with('-') => return arguments.lacks(word),
            _ => match resolve(repository, word, digits) {
                Ok(_) if names => {
                    let Some(name) = full_name(repository, word) else { continue };
                    if abbreviates { short(&name).into() } else { name }
                }
                Ok(lines) => lines,
                Err(_) if verifies && is_quiet => return Ok(1),
                Err(_) if verifies => return fatal("Needed a single revision"),
                Err(error) => return writeln!(out, "{word}").map_err(Into::into).and(Err(error)),
            },
        };
        writeln!(out, "{answer}")?;
    }
    Ok(0)
}

/// With `digits`, ids are abbreviated.
fn resolve(
    repository: &Repository<'_>,
    word: &str,
    digits: Option<Option<usize>>,
) -> Result<String> {
    let spell =
        |id: gix::ObjectId| digits.map_or(id.to_string(), |least| repository.abbreviate(id, least));
    if let Some((revision, path)) = split_path(word) {
        return Ok(spell(repository.entry(revision, path)?.1.id));
    }
    if let Some(commit) = word.strip_suffix("^{tree}") {
        return Ok(spell(repository.tree(repository.commit(commit)?)?));
    }
    match (repository.object(word), repository.range(word)) {
        (Some(id), _) => Ok(spell(id)),
        (_, Some(range)) => {
            let hidden = range.hidden.iter().map(|id| format!("^{}", spell(*id)));
            Ok(range
                .tips
                .iter()
                .rev()
                .map(|id| spell(*id))
                .chain(hidden)
                .collect::<Vec<_>>()
                .join("\n"))
        }
        _ => unknown(word),
    }
}

fn full_name(repository: &Repository<'_>, word: &str) -> Option<String> {
    let name = if word == "@" { "HEAD".into() } else { repository.with_upstreams(word)? };
    let reference = repository.git.find_reference(name.as_str()).ok()?;
    Some(reference.target().try_name().unwrap_or(reference.name()).as_bstr().to_string())
}
