//! From git's own options to one of its commands.

mod blame;
mod branch;
mod diff;
mod files;
mod log;
mod queries;
mod rev_parse;
mod status;

use std::io::Write;

use guildhall_access::Kind;

use crate::Invocation;
use crate::arguments::Arguments;
use crate::error::{Error, Result, fatal};
use crate::repository::Repository;

/// The release whose output this follows.
const VERSION: &str = "2.47.0";

const WRITING: &str = "add am apply bisect checkout cherry-pick clean clone commit fetch gc init lfs \
    ls-remote merge mv notes pull push rebase reset restore revert rm stash submodule switch \
    update-index update-ref worktree";

pub(crate) struct Call<'a> {
    repository: &'a Repository<'a>,
    arguments: Arguments,
    /// The same, as they were written.
    words: &'a [String],
    out: &'a mut dyn Write,
    err: &'a mut dyn Write,
}

type Command = fn(Call<'_>) -> Result<u8>;

const COMMANDS: [(&str, Command); 18] = [
    ("blame", blame::blame),
    ("branch", branch::branch),
    ("cat-file", queries::cat_file),
    ("check-ignore", files::check_ignore),
    ("config", queries::config),
    ("describe", queries::describe),
    ("diff", diff::diff),
    ("log", log::log),
    ("ls-files", files::ls_files),
    ("merge-base", queries::merge_base),
    ("remote", queries::remote),
    ("rev-list", log::rev_list),
    ("rev-parse", rev_parse::rev_parse),
    ("shortlog", log::shortlog),
    ("show", log::show),
    ("status", status::status),
    ("symbolic-ref", queries::symbolic_ref),
    ("tag", branch::tag),
];

pub(crate) fn dispatch(
    mut invocation: Invocation<'_>,
    out: &mut dyn Write,
    err: &mut dyn Write,
) -> Result<u8> {
    let (mut words, mut quotes_unicode) = (invocation.words, None);
    let (name, words) = loop {
        let Some((word, rest)) = words.split_first() else { break ("help", words) };
        words = match (word.as_str(), rest) {
            ("--no-pager" | "-P" | "--no-optional-locks", _) => rest,
            ("-C", [folder, rest @ ..]) => {
                let found = invocation.view.stat(&invocation.cwd, &format!("{folder}/."), true);
                if !found.is_ok_and(|it| it.kind == Kind::Folder) {
                    return fatal(format!(
                        "cannot change to '{folder}': No such file or directory"
                    ));
                }
                invocation.cwd = invocation.cwd.join(folder);
                rest
            }
            ("-c", [setting, rest @ ..]) => {
                match setting.to_lowercase().split_once('=') {
                    Some(("core.quotepath", value)) => {
                        quotes_unicode = Some(!["false", "off", "no", "0"].contains(&value))
                    }
                    // These only switch off what is never on.
                    Some(
                        ("core.pager" | "core.fsmonitor" | "core.hookspath" | "safe.directory", _)
                        | ("color.ui", "never" | "false"),
                    ) => {}
                    _ => return Err(Error::Lacks(format!("-c {setting}"))),
                }
                rest
            }
            (name, _) => break (name, rest),
        };
    };
    match name {
        "--version" | "version" => {
            return Ok(writeln!(out, "git version {VERSION} (Guildhall, read-only)").map(|()| 0)?);
        }
        "--help" | "-h" | "help" => {
            let names = COMMANDS.map(|(name, _)| name).join(", ");
            return Ok(writeln!(out, "This git only reads. It has the usual options of: {names}")
                .map(|()| 0)?);
        }
        _ if words.first().is_some_and(|it| ["list", "show", "status"].contains(&it.as_str()))
            && ["notes", "stash", "submodule", "worktree"].contains(&name) =>
        {
            return Err(Error::Lacks(format!("{name} {}", words[0])));
        }
        _ if WRITING.split(' ').any(|it| it == name) => return Err(Error::Writes(name.into())),
        _ => {}
    }
    let (_, command) =
        COMMANDS.iter().find(|it| it.0 == name).ok_or_else(|| Error::Lacks(name.into()))?;
    let (arguments, repository) =
        (Arguments::parse(name, words)?, &Repository::open(invocation, quotes_unicode)?);
    let status = command(Call { repository, arguments, words, out, err })?;
    if repository.met_odd_name.get() {
        writeln!(err, "warning: files whose names are not UTF-8 are left out")?;
    }
    Ok(status)
}
