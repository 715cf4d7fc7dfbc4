//! `chmod`.

use anyhow::{Context, Result, bail};

use super::archive::Walk;
use super::diagnostics::Diagnostics;
use crate::call::Call;
use crate::files;
use crate::umask::get_umask;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    // A mode such as `-x` looks like an option.
    let is_mode =
        |arg: &String| arg.starts_with('-') && apply(arg, 0, false, 0).is_some() && arg != "--";
    let (modes, rest): (Vec<_>, Vec<_>) = call.args.iter().cloned().partition(is_mode);
    let options = call.options_in(&rest, "f|quiet|silent R|recursive")?;
    let mut operands = modes.iter().map(String::as_str).chain(options.operands.iter().copied());
    let mode = operands.next().context("missing operand")?;
    apply(mode, 0, false, 0).with_context(|| format!("invalid mode: '{mode}'"))?;
    let (names, mut status) = (operands.collect::<Vec<_>>(), 0);
    if names.is_empty() {
        bail!("missing operand after '{mode}'");
    }
    let umask = get_umask();
    for name in names {
        let path = match call.path(name).canonicalize() {
            Ok(path) => path,
            Err(error) => {
                status = call.fail(&format!("cannot access '{name}'"), error).await?;
                continue;
            }
        };
        let mut diagnostics = Diagnostics::default();
        let found = Walk { recursive: options.has("R"), follows_links: false, skips: &|_| false }
            .collect(name, path, &mut diagnostics);
        status = status.max(diagnostics.report_all(call, 1).await);
        for file in found.iter().filter(|file| !file.metadata.is_symlink()) {
            let is_directory = file.metadata.is_dir();
            let change = |old| match apply(mode, old, is_directory, umask).filter(|new| *new != old)
            {
                Some(new) => files::set_mode(&file.path, new),
                // Packages are read-only, and scripts make their own files executable to be sure.
                None => Ok(()),
            };
            if let Err(error) = files::mode(&file.path).and_then(change) {
                status =
                    call.fail(&format!("changing permissions of '{}'", file.name), error).await?;
            }
        }
    }
    Ok(status)
}

/// What a mode such as `644` or `u+x,go-w` makes of `bits`. A clause without `u`, `g`, `o` or `a`
/// does not set the bits in `umask`.
pub fn apply(mode: &str, mut bits: u32, is_directory: bool, umask: u32) -> Option<u32> {
    if mode.starts_with(|it: char| it.is_ascii_digit()) {
        return u32::from_str_radix(mode, 8).ok().map(|bits| bits & 0o777);
    }
    for clause in mode.split(',') {
        let (who, actions) = clause.split_at(clause.find(['+', '-', '='])?);
        let class = |letter| "ugoa".find(letter).map(|at| [0o700, 0o070, 0o007, 0o777][at]);
        let mask = who.chars().try_fold(0, |mask, letter| Some(mask | class(letter)?))?;
        let (cleared, mask) = if mask == 0 { (0o777, 0o777 & !umask) } else { (mask, mask) };
        let (mut adds, was_executable) = (true, bits & 0o111 != 0);
        for letter in actions.chars() {
            let right = match letter {
                '+' | '-' | '=' => {
                    adds = letter != '-';
                    bits &= if letter == '=' { !cleared } else { !0 };
                    continue;
                }
                'r' => 0o444,
                'w' => 0o222,
                'x' => 0o111,
                'X' if was_executable || is_directory => 0o111,
                'X' | 's' | 't' => 0,
                _ => return None,
            };
            bits = if adds { bits | (right & mask) } else { bits & !(right & mask) };
        }
    }
    Some(bits)
}
