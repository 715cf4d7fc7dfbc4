//! One name for all that a package's folder holds.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;

use cap_std::fs::Dir;
use sha2::{Digest, Sha256};

use crate::archive::is_litter;
use crate::files::{DEEPEST, MOST_ENTRIES};
use crate::{Package, PackageError};

impl Package {
    /// `sha256:…` over every name, file and link. Modes and times do not count, so a package has
    /// the same digest as its zip.
    pub fn digest(&self) -> Result<String, PackageError> {
        digest(&self.files.0)
    }

    /// The digest that it has once [`copy`](crate::copy) has left out what tools put in a folder.
    pub fn digest_of_copy(&self) -> Result<String, PackageError> {
        digest_without(&self.files.0, is_litter)
    }
}

/// [`Package::digest`], of any folder.
pub fn digest(folder: &Dir) -> Result<String, PackageError> {
    digest_without(folder, |_, _| false)
}

type Skip = fn(&Dir, &OsStr) -> bool;

fn digest_without(folder: &Dir, skip: Skip) -> Result<String, PackageError> {
    let (mut hasher, mut left) = (Sha256::new(), MOST_ENTRIES);
    add(&mut hasher, folder, skip, 0, &mut left)
        .map_err(|error| PackageError::broken(".", error))?;
    Ok(hasher.finalize().iter().fold("sha256:".into(), |hex, byte| format!("{hex}{byte:02x}")))
}

fn add(
    hasher: &mut Sha256,
    folder: &Dir,
    skip: Skip,
    depth: usize,
    left: &mut usize,
) -> io::Result<()> {
    let mut entries = folder.entries()?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !skip(folder, &entry.file_name()));
    *left = left.checked_sub(entries.len()).filter(|_| depth <= DEEPEST).ok_or_else(|| {
        io::Error::other(format!(
            "a package has at most {MOST_ENTRIES} files, {DEEPEST} folders deep"
        ))
    })?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let (name, kind, mut own) = (entry.file_name(), entry.file_type()?, Sha256::new());
        let tag = if kind.is_dir() {
            add(&mut own, &entry.open_dir()?, skip, depth + 1, left)?;
            b'd'
        } else if kind.is_symlink() {
            own.update(folder.read_link_contents(&name)?.as_os_str().as_bytes());
            b'l'
        } else if kind.is_file() {
            let (mut file, mut buffer) = (entry.open()?, Vec::new());
            while file.by_ref().take(64 << 10).read_to_end(&mut buffer)? > 0 {
                own.update(&buffer);
                buffer.clear();
            }
            b'f'
        } else {
            b'?'
        };
        hasher.update([name.as_bytes(), &[0, tag], &own.finalize()].concat());
    }
    Ok(())
}
