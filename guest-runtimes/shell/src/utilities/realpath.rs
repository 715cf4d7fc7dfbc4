//! `realpath` and `readlink`.

use std::io;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::call::Call;
use crate::options::Options;

const OPTIONS: &str = "e|canonicalize-existing f|canonicalize m|canonicalize-missing n|no-newline \
    P|physical q|quiet relative-to= s|strip|no-symlinks";

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let (options, mut status) = (call.options(OPTIONS)?, 0);
    options.operands.first().context("missing operand")?;
    let is_readlink = call.name == "readlink";
    let base =
        options.value("relative-to").map(|name| resolve(&options, &call.path(name))).transpose()?;
    for name in &options.operands {
        let resolved = match is_readlink && !options.has("e f m") {
            true => call.path(name).read_link(),
            false => resolve(&options, &call.path(name)),
        };
        match resolved {
            Ok(path) => {
                let path = base.as_ref().map_or(path.clone(), |base| relative(&path, base));
                call.print(format!(
                    "{}{}",
                    path.display(),
                    if options.has("n") { "" } else { "\n" }
                ))
                .await?;
            }
            Err(_) if is_readlink || options.has("q") => status = 1,
            Err(error) => status = call.fail(name, error).await?,
        }
    }
    Ok(status)
}

fn resolve(options: &Options<'_>, path: &Path) -> io::Result<PathBuf> {
    if !options.has("s")
        && let whole @ Ok(_) = path.canonicalize()
    {
        return whole;
    }
    if options.has("e") || path.as_os_str().is_empty() {
        path.metadata()?;
    } else if !options.has("m s") {
        path.parent().unwrap_or(path).metadata()?;
    }
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        if !options.has("s") && resolved.is_symlink() {
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path.iter().zip(base).take_while(|(left, right)| left == right).count();
    let ups = base.iter().skip(shared).map(|_| "..".as_ref());
    let path: PathBuf = ups.chain(path.iter().skip(shared)).collect();
    if path.as_os_str().is_empty() { ".".into() } else { path }
}
