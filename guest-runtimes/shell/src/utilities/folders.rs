//! `mkdir`, `rmdir`, `rm` and `mktemp`.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::archive::Walk;
use super::chmod;
use super::diagnostics::Diagnostics;
use crate::call::Call;
use crate::create;
use crate::umask::get_umask;

pub async fn mkdir(call: &Call<'_>) -> Result<i32> {
    let (options, mut status) = (call.options("m|mode= p|parents v|verbose")?, 0);
    options.operands.first().context("missing operand")?;
    let parse_mode = |mode: &str| {
        chmod::apply(mode, 0o777, true, get_umask())
            .with_context(|| format!("invalid mode '{mode}'"))
    };
    let mode = options.value("m").map(parse_mode).transpose()?;
    for name in &options.operands {
        let mut steps = vec![*name];
        if options.has("p") {
            let ancestors = Path::new(name).ancestors().filter_map(Path::to_str);
            let is_needed =
                |step: &&str| (step == name || !step.is_empty()) && !call.path(step).is_dir();
            steps = ancestors.take_while(is_needed).collect();
        }
        for step in steps.into_iter().rev() {
            let result = match mode.filter(|_| step == *name) {
                Some(mode) => create::create_directory(&call.path(step), mode),
                None => fs::create_dir(call.path(step)),
            };
            match result {
                Ok(()) if options.has("v") => {
                    call.print(format!("mkdir: created directory '{step}'\n")).await?
                }
                Ok(()) => {}
                Err(_) if options.has("p") && call.path(step).is_dir() => {}
                Err(error) => {
                    status = call.fail(&format!("cannot create directory '{step}'"), error).await?;
                    break;
                }
            }
        }
    }
    Ok(status)
}

pub async fn rmdir(call: &Call<'_>) -> Result<i32> {
    let (options, mut status) = (call.options("ignore-fail-on-non-empty p|parents")?, 0);
    options.operands.first().context("missing operand")?;
    for name in &options.operands {
        let parents = Path::new(name).ancestors().skip(1).filter_map(Path::to_str);
        for step in
            [*name].into_iter().chain(parents.filter(|it| options.has("p") && !it.is_empty()))
        {
            let Err(error) = fs::remove_dir(call.path(step)) else { continue };
            if !(error.kind() == ErrorKind::DirectoryNotEmpty
                && options.has("ignore-fail-on-non-empty"))
            {
                status = call.fail(&format!("failed to remove '{step}'"), error).await?;
            }
            break;
        }
    }
    Ok(status)
}

pub async fn rm(call: &Call<'_>) -> Result<i32> {
    let (options, mut status) =
        (call.options("d|dir f|force preserve-root r|R|recursive v|verbose")?, 0);
    ensure!(options.has("f") || !options.operands.is_empty(), "missing operand");
    for name in &options.operands {
        let path = call.path(name);
        let last = name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let refusal = match path.symlink_metadata() {
            Err(error) if options.has("f") && is_absent(&error) => continue,
            Err(error) => Some(error),
            Ok(it) if it.is_dir() && !options.has("r d") => {
                Some(io::Error::other("Is a directory"))
            }
            Ok(_) if matches!(last, "" | "." | "..") => {
                Some(io::Error::other("refusing to remove '/', '.' or '..'"))
            }
            Ok(_) => None,
        };
        if let Some(error) = refusal {
            status = call.fail(&format!("cannot remove '{name}'"), error).await?;
            continue;
        }
        let mut diagnostics = Diagnostics::default();
        let found = Walk { recursive: options.has("r"), follows_links: false, skips: &|_| false }
            .collect(name, path, &mut diagnostics);
        status = status.max(diagnostics.report_all(call, 1).await);
        for file in found.iter().rev() {
            let (name, is_folder) = (file.name.trim_end_matches('/'), file.metadata.is_dir());
            match file.remove() {
                Ok(()) if options.has("v") => {
                    call.print(format!(
                        "removed {}'{name}'\n",
                        if is_folder { "directory " } else { "" }
                    ))
                    .await?;
                }
                Ok(()) => {}
                Err(error) => status = call.fail(&format!("cannot remove '{name}'"), error).await?,
            }
        }
    }
    Ok(status)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

pub async fn mktemp(call: &Call<'_>) -> Result<i32> {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    const ATTEMPTS: usize = 1000;
    let options = call.options("d|directory p= q|quiet suffix= t tmpdir? u|dry-run")?;
    let template = options.operands.first().unwrap_or(&"tmp.XXXXXXXXXX");
    let (start, end) = template.split_at(template.rfind('X').map_or(0, |at| at + 1));
    let (stem, suffix) = (start.trim_end_matches('X'), options.value("suffix").unwrap_or_default());
    ensure!(start.len() - stem.len() >= 3, "too few X's in template '{template}'");
    let usual = call.env.get("TMPDIR").filter(|it| !it.is_empty()).map_or("/tmp", String::as_str);
    let folder = match options.value("p tmpdir").filter(|it| !it.is_empty()) {
        None if options.operands.is_empty() || options.has("p t tmpdir") => usual,
        given => given.unwrap_or_default(),
    };
    for _ in 0..ATTEMPTS {
        let letter =
            |_| char::from(LETTERS[RandomState::new().hash_one(0) as usize % LETTERS.len()]);
        let random: String = (stem.len()..start.len()).map(letter).collect();
        let name = Path::new(folder).join(format!("{stem}{random}{end}{suffix}"));
        let path = call.cwd.join(&name);
        let made = match () {
            () if options.has("u") => Ok(()),
            () if options.has("d") => create::create_directory(&path, 0o700),
            () => create::create_file(&path, io::empty(), 0o600, None),
        };
        if !made.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
            made.with_context(|| format!("failed to create '{}'", name.display()))?;
            call.print(format!("{}\n", name.display())).await?;
            return Ok(0);
        }
    }
    bail!("failed to create a file from the template '{template}': File exists")
}
