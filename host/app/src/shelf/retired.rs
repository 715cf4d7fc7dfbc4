//! Versions of packages that were replaced or uninstalled, and that a run may still be using.
//!
//! A run holds a shared lock on its package's directory. A version is moved here whole, and is
//! removed once that lock can be taken exclusively.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use guildhall_access::ambient;
use guildhall_fs::{LockMode, open_lock_file, try_lock};
use tempfile::TempDir;

use super::{Shelf, names};
use crate::Environment;

impl Shelf {
    /// Moves `directory` among the retired versions, and returns its new path. The caller holds
    /// [`Self::lock`].
    pub(super) fn retire(&self, directory: &Path) -> io::Result<PathBuf> {
        ambient::create_private(&self.get_retired_directory())?;
        let retired_path =
            TempDir::with_prefix_in("package-", self.get_retired_directory())?.keep();
        fs::rename(directory, &retired_path)?;
        Ok(retired_path)
    }

    fn remove_unused_versions(&self) -> io::Result<()> {
        let directory = self.get_retired_directory();
        let version_names: Vec<_> = names(&directory).collect();
        if version_names.is_empty() {
            return Ok(());
        }
        // `put` passes a new version through this directory. Its caller cleans up afterwards.
        let store_lock = open_lock_file(&self.get_lock_path())?;
        if !try_lock(&store_lock, LockMode::Shared)? {
            return Ok(());
        }
        version_names.iter().try_for_each(|name| match remove_if_unused(&directory.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        })
    }

    fn get_retired_directory(&self) -> PathBuf {
        self.root.with_file_name("retired")
    }
}

fn remove_if_unused(path: &Path) -> io::Result<()> {
    let directory = File::open(path)?;
    if try_lock(&directory, LockMode::Exclusive)? { fs::remove_dir_all(path) } else { Ok(()) }
}

impl Environment {
    /// Removes the replaced and uninstalled versions that no run uses. It never waits for a lock.
    pub fn remove_unused_versions(&self) {
        let shelf = self.shelf();
        if let Err(error) = shelf.remove_unused_versions() {
            let directory = shelf.get_retired_directory();
            log::warn!("cannot remove old packages from {}: {error}", directory.display());
        }
    }
}
