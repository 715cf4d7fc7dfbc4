//! Which package owns which directory of `homes/`, where members keep `/home` between runs.
//!
//! A path does not identify a package, because another can be installed or copied there later. Each
//! path has a record of the packages that have run from it, and each of those has its own directory.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use guildhall_access::{HostFolder, ambient};
use guildhall_fs::LockMode;
use guildhall_package::Package;
use guildhall_store::{Run, Store, Which};
use log::Level;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::scratch::{folder_name, open_private};
use crate::shelf::write_whole;
use crate::source::Source;
use crate::{Environment, Error, Result};

/// The homes of one package's members.
pub(crate) struct PackageData {
    directory: PathBuf,
    owns_flat_homes: bool,
}

/// One package that has run from a path. It is stored, so its form is a file format.
#[derive(Serialize, Deserialize)]
struct Owner {
    name: String,
    identity: Identity,
    /// The name of its directory in `homes/`.
    directory_name: String,
    /// Whether the homes that release 0.1.0 kept for this path, directly in `homes/`, are its own.
    owns_flat_homes: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Identity {
    /// Every version of a built-in package, or of an installed one until it is uninstalled.
    Installed,
    /// Only a run that opened this directory before the package was uninstalled.
    Uninstalled(DirectoryId),
    /// A directory however it is edited, or any directory or archive with these contents.
    Local { directory: Option<DirectoryId>, digest: Option<String> },
}

/// A file system reuses an inode number at once, so the creation time is part of this.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct DirectoryId {
    inode: u64,
    creation_time: Option<SystemTime>,
}

impl From<Metadata> for DirectoryId {
    fn from(metadata: Metadata) -> Self {
        Self { inode: metadata.ino(), creation_time: metadata.created().ok() }
    }
}

/// The file that lists the [`Owner`]s of one path.
struct OwnerRecord {
    homes_directory: PathBuf,
    path: PathBuf,
}

impl OwnerRecord {
    fn new(environment: &Environment, package_path: &Path) -> Self {
        let homes_directory = environment.home.join("homes");
        let name = folder_name(&[package_path.as_os_str().as_bytes()]);
        Self { path: homes_directory.join(format!("owners/{name}.json")), homes_directory }
    }

    fn read(&self) -> Result<Option<Vec<Owner>>> {
        match fs::read(&self.path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            result => result.map(Some).map_err(Error::file("read", &self.path)),
        }
    }

    /// The caller holds [`Self::lock`].
    fn write(&self, owners: &[Owner]) -> Result<()> {
        let write = || write_whole(&self.path, &serde_json::to_vec_pretty(owners)?);
        write().map_err(Error::file("write", &self.path))
    }

    fn lock(&self) -> Result<File> {
        let path = self.homes_directory.join("owners.lock");
        ambient::create_private(&self.homes_directory)
            .and_then(|()| guildhall_fs::acquire_lock(&path, LockMode::Exclusive, Level::Warn))
            .map_err(Error::file("lock", &path))
    }

    fn create_owner(&self, name: &str, identity: Identity, owns_flat_homes: bool) -> Result<Owner> {
        let prefix: String = name.chars().take(40).chain(['-']).collect();
        let directory = TempDir::with_prefix_in(prefix, &self.homes_directory)
            .map_err(Error::file("write in", &self.homes_directory))?
            .keep();
        let directory_name = directory.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Owner { name: name.into(), identity, directory_name, owns_flat_homes })
    }

    fn get_data(&self, owner: &Owner) -> PackageData {
        let directory = self.homes_directory.join(&owner.directory_name);
        PackageData { directory, owns_flat_homes: owner.owns_flat_homes }
    }
}

impl PackageData {
    /// Finds the data of the package that `run` uses, or starts it with none.
    pub(crate) fn open(
        environment: &Environment,
        source: &Source,
        store: &Store,
        run: &Run,
        name: &str,
    ) -> Result<Self> {
        let record = OwnerRecord::new(environment, &source.path);
        let directory =
            get_directory_id(&source.folder).map_err(Error::file("open", &source.path))?;
        let owners = record.read()?.unwrap_or_default();
        if let Some(owner) = find_by_location(&owners, source, name, directory) {
            return Ok(record.get_data(owner));
        }

        // A directory that is too large or unreadable has no digest, and is known by its ID alone.
        let package = Package::open(source.folder.dir().clone(), name).ok();
        let local_package = package.filter(|_| source.installation.is_none());
        let digest = local_package.and_then(|package| package.digest_of_copy().ok());
        // An archive is unpacked into a new directory for each run.
        let own_directory = source.path.is_dir().then_some(directory);

        let _lock = record.lock()?;
        let recorded_owners = record.read()?;
        let is_first_owner = recorded_owners.is_none();
        let mut owners = recorded_owners.unwrap_or_default();
        if let Some(owner) = find_by_location(&owners, source, name, directory) {
            return Ok(record.get_data(owner));
        }
        for owner in owners.iter_mut().filter(|owner| owner.name == name) {
            if let Identity::Local { directory, digest: known_digest @ Some(_) } =
                &mut owner.identity
                && *known_digest == digest
            {
                let has_moved = std::mem::replace(directory, own_directory) != own_directory;
                let data = record.get_data(owner);
                return if has_moved { record.write(&owners).map(|()| data) } else { Ok(data) };
            }
        }

        let identity = match source.installation {
            Some(_) => Identity::Installed,
            None => Identity::Local { directory: own_directory, digest },
        };
        if let Some(previous) = owners.last().filter(|_| source.installation.is_none())
            && let previous_data = record.get_data(previous)
            && previous_data.has_files()
        {
            log::warn!(
                "{} is not the package that ran from that path before, so its /home starts empty. \
                 The other package's data is in {}",
                source.path.display(),
                previous_data.directory.display()
            );
        }
        let owns_flat_homes = is_first_owner && !follows_other_package(store, run, name)?;
        let owner = record.create_owner(name, identity, owns_flat_homes)?;
        let data = record.get_data(&owner);
        owners.push(owner);
        record.write(&owners)?;
        Ok(data)
    }

    /// Opens the home that `key` names, and creates it if it is missing.
    pub(crate) fn open_home(&self, key: &str) -> Result<HostFolder> {
        let path = self.directory.join(key);
        let flat_path = self.directory.with_file_name(key);
        if self.owns_flat_homes && flat_path.exists() && !path.exists() {
            match ambient::create_private(&self.directory)
                .and_then(|()| fs::rename(&flat_path, &path))
            {
                // Another process has moved it.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => result.map_err(Error::file("move", &flat_path))?,
            }
        }
        open_private(&path)
    }

    fn has_files(&self) -> bool {
        list_directory(&self.directory).any(|home| list_directory(&home).next().is_some())
    }
}

impl Environment {
    /// Ends the ownership of the package that is installed at `package_path`, before it is removed.
    /// Returns the directory that holds its data, or that may hold it, if there is any.
    pub(crate) fn release_package_data(&self, package_path: &Path) -> Result<Option<PathBuf>> {
        let path = package_path.canonicalize().map_err(Error::file("open", package_path))?;
        let directory = DirectoryId::from(path.metadata().map_err(Error::file("open", &path))?);
        let record = OwnerRecord::new(self, &path);
        let _lock = record.lock()?;
        let recorded_owners = record.read()?;
        let is_first_owner = recorded_owners.is_none();
        let mut owners = recorded_owners.unwrap_or_default();
        let mut owner = match owners.iter().position(Owner::is_installed) {
            Some(index) => owners.remove(index),
            None => {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                record.create_owner(&name, Identity::Installed, is_first_owner)?
            }
        };
        owner.identity = Identity::Uninstalled(directory);
        let data = record.get_data(&owner);
        owners.push(owner);
        record.write(&owners)?;
        // A flat home's name is a digest, which does not say whose it is.
        let is_flat_home = |path: PathBuf| {
            let name = path.file_name().unwrap_or_default().as_bytes();
            name.iter().all(u8::is_ascii_hexdigit) && list_directory(&path).next().is_some()
        };
        if data.owns_flat_homes && list_directory(&record.homes_directory).any(is_flat_home) {
            return Ok(Some(record.homes_directory));
        }
        Ok(data.has_files().then_some(data.directory))
    }

    /// Ensures that a package about to be installed at `package_path` starts with no data, however
    /// the previous one there was removed. The parent of `package_path` exists.
    pub(crate) fn reset_package_data(&self, package_path: &Path) -> Result<()> {
        let parent = package_path.with_file_name("");
        let parent = parent.canonicalize().map_err(Error::file("open", &parent))?;
        let record =
            OwnerRecord::new(self, &parent.join(package_path.file_name().unwrap_or_default()));
        if !record.homes_directory.exists() {
            return Ok(());
        }
        let _lock = record.lock()?;
        let mut owners = record.read()?.unwrap_or_default();
        owners.retain(|owner| !owner.is_installed());
        record.write(&owners)
    }
}

impl Owner {
    fn is_installed(&self) -> bool {
        matches!(self.identity, Identity::Installed)
    }
}

/// Finds the owner without reading the package's files. `directory` is the one that was opened.
fn find_by_location<'a>(
    owners: &'a [Owner],
    source: &Source,
    name: &str,
    directory: DirectoryId,
) -> Option<&'a Owner> {
    let is_current = source.path.metadata().is_ok_and(|metadata| directory == metadata.into());
    let is_installed = source.installation.is_some();
    // An uninstalled owner precedes the installed one.
    owners.iter().find(|owner| match &owner.identity {
        Identity::Installed => is_installed,
        Identity::Uninstalled(id) => is_installed && !is_current && *id == directory,
        Identity::Local { directory: id, .. } => {
            !is_installed && owner.name == name && *id == Some(directory)
        }
    })
}

/// Returns whether the previous run from the same path was of a package with another name.
fn follows_other_package(store: &Store, run: &Run, name: &str) -> Result<bool> {
    let runs = store.runs(Which::All)?;
    let previous = runs.iter().rfind(|other| other.source == run.source && other.id != run.id);
    Ok(previous.is_some_and(|previous| previous.package != name))
}

fn get_directory_id(directory: &HostFolder) -> io::Result<DirectoryId> {
    Ok(File::from(directory.dir().as_fd().try_clone_to_owned()?).metadata()?.into())
}

fn list_directory(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path())
}
