//! Folders as recipes handle them: listed, mirrored and archived.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// What tools leave in a checkout, and is no input to anything.
const LITTER: [&str; 3] = ["target", "__pycache__", ".DS_Store"];

/// The source files at or under `root`, in order, each as its relative name and its path.
pub(crate) fn files(root: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    if root.is_file() {
        return Ok(vec![(PathBuf::new(), root.to_owned())]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(root).with_context(|| format!("reading {}", root.display()))? {
        let entry = entry?;
        if !LITTER.iter().any(|litter| entry.file_name() == *litter) {
            for (_, path) in files(&entry.path())? {
                found.push((path.strip_prefix(root)?.to_owned(), path));
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Makes `to` hold the source files of `from` and no others.
///
/// An unchanged file keeps its modification time, so cargo does not compile it again.
pub(crate) fn mirror(from: &Path, to: &Path) -> Result<()> {
    for (name, path) in files(from)? {
        let (bytes, copy) = (fs::read(path)?, to.join(name));
        if fs::read(&copy).ok().as_ref() != Some(&bytes) {
            fs::create_dir_all(copy.with_file_name(""))?;
            fs::write(copy, bytes)?;
        }
    }
    for (name, path) in files(to)? {
        if !from.join(name).exists() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

pub(crate) fn make_empty(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}

/// Everything in `folder` as a tar archive, with no owners or times.
pub(crate) fn archive(folder: &Path) -> Result<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    tar.mode(tar::HeaderMode::Deterministic);
    tar.append_dir_all(".", folder)?;
    Ok(tar.into_inner()?)
}
