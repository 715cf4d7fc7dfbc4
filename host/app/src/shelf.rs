//! The installed packages.
//!
//! A package is installed if its folder is there, with a pin for the folder's digest. A pin is
//! written before its folder is renamed into place, so a kill leaves the old package or the new.
//! A marketplace's index is only ever written from that.

mod retired;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use guildhall_access::{HostFolder, ambient};
use guildhall_fs::LockMode;
use guildhall_package::Package;
use log::Level;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Environment, Error, Origin, Result};

pub(crate) struct Shelf {
    root: PathBuf,
    /// Held from [`Self::open_package`] on, so that [`Self::verify`] sees the pin of that version.
    read_lock: OnceLock<File>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PackageId {
    pub name: String,
    pub market: String,
}

/// What the person accepted. It is stored, so its form is a file format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pin {
    pub digest: String,
    pub version: String,
    pub description: String,
    pub origin: Origin,
}

impl Environment {
    pub(crate) fn shelf(&self) -> Shelf {
        Shelf { root: self.home.join("plugins/marketplaces"), read_lock: OnceLock::new() }
    }
}

impl Shelf {
    pub(crate) fn folder(&self, id: &PackageId) -> PathBuf {
        self.root.join(&id.market).join("plugins").join(&id.name)
    }

    /// By name.
    pub(crate) fn ids(&self) -> Vec<PackageId> {
        let of = |market: String| {
            names(&self.root.join(&market).join("pins"))
                .map(move |name| PackageId { name, market: market.clone() })
        };
        let mut ids: Vec<_> = names(&self.root).flat_map(of).filter(|id| self.has(id)).collect();
        ids.sort();
        ids
    }

    pub(crate) fn has(&self, id: &PackageId) -> bool {
        self.folder(id).is_dir() && names(&self.pins(id)).next().is_some()
    }

    /// The package that `NAME` or `NAME@MARKET` means.
    pub(crate) fn find(&self, given: &str) -> Result<Option<PackageId>> {
        if given.contains('/') || ["", ".", ".."].contains(&given) {
            return Ok(None);
        }
        let (name, market) =
            given.rsplit_once('@').map_or((given, None), |(name, market)| (name, Some(market)));
        let mut found: Vec<_> =
            self.namesakes(name).filter(|id| market.is_none_or(|it| it == id.market)).collect();
        if found.len() > 1 {
            let all: Vec<_> = found.iter().map(ToString::to_string).collect();
            return Err(Error::Usage(format!(
                "several packages are called {name}. Say which: {}",
                all.join(", ")
            )));
        }
        let listed = |market: &str| {
            self.by_entry().remove(&PackageId { name: name.into(), market: market.into() })
        };
        Ok(found.pop().or_else(|| market.and_then(listed)))
    }

    /// The packages that come from marketplaces, by their entries, which may have other names.
    pub(crate) fn by_entry(&self) -> BTreeMap<PackageId, PackageId> {
        let entry = |id| match self.pin(&id).ok()?.origin {
            Origin::Market(entry) => Some((entry, id)),
            _ => None,
        };
        self.ids().into_iter().filter_map(entry).collect()
    }

    pub(crate) fn namesakes(&self, name: &str) -> impl Iterator<Item = PackageId> {
        names(&self.root)
            .map(move |market| PackageId { name: name.into(), market })
            .filter(|id| self.has(id))
    }

    pub(crate) fn pin(&self, id: &PackageId) -> Result<Pin> {
        let mut pins: Vec<_> = names(&self.pins(id)).collect();
        // An update was killed, and the folder tells on which side of the rename.
        if pins.len() > 1 {
            let package =
                Package::open(crate::source::open(&self.folder(id))?.dir().clone(), &id.name);
            let digest = package.and_then(|package| package.digest()).unwrap_or_default();
            pins.sort_by_key(|pin| *pin == file_name(&digest));
        }
        let path = self.pins(id).join(pins.pop().unwrap_or_default());
        fs::read(&path)
            .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
            .map_err(Error::file("read", &path))
    }

    /// Opens the package directory at the canonical `path`. An installed package keeps its files,
    /// through any update or uninstall, for as long as a clone of the result exists.
    pub(crate) fn open_package(&self, path: &Path) -> Result<HostFolder> {
        if self.find_by_path(path).is_none() {
            return crate::source::open(path);
        }
        let lock = self.acquire_lock(LockMode::Shared)?;
        self.read_lock.get_or_init(|| lock);
        crate::source::open(path)?.into_leased().map_err(Error::file("lock", path))
    }

    fn find_by_path(&self, path: &Path) -> Option<PackageId> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.namesakes(&name)
            .find(|id| self.folder(id).canonicalize().is_ok_and(|directory| directory == path))
    }

    /// If `path` is an installed package, its market and whether it alone has its name. One that
    /// has changed is refused.
    pub(crate) fn verify(&self, path: &Path, package: &Package) -> Result<Option<(String, bool)>> {
        let Some(id) = self.find_by_path(path) else { return Ok(None) };
        let digest =
            package.digest().map_err(|source| Error::Package { path: path.into(), source })?;
        if !self.pins(&id).join(file_name(&digest)).exists() {
            return Err(Error::Usage(format!(
                "{id} has changed since you accepted it, and will not run. `guildhall update {id}` fetches it afresh"
            )));
        }
        let is_alone = self.namesakes(&id.name).count() == 1;
        Ok(Some((id.market, is_alone)))
    }

    /// Held by whoever changes the shelf.
    pub(crate) fn lock(&self) -> Result<File> {
        self.acquire_lock(LockMode::Exclusive)
    }

    fn acquire_lock(&self, mode: LockMode) -> Result<File> {
        ambient::create_private(&self.root)
            .and_then(|()| guildhall_fs::acquire_lock(&self.get_lock_path(), mode, Level::Warn))
            .map_err(Error::file("write in", &self.root))
    }

    fn get_lock_path(&self) -> PathBuf {
        self.root.with_extension("lock")
    }

    /// Moves `staged` into place, and retires the version that was there. The package's parent
    /// directory exists.
    pub(crate) fn put(&self, id: &PackageId, staged: &Path, pin: &Pin) -> Result<()> {
        let (folder, pins, own) = (self.folder(id), self.pins(id), file_name(&pin.digest));
        let put = || {
            write_whole(&pins.join(&own), &serde_json::to_vec_pretty(pin)?)?;
            // The exchange leaves the old version at this path, also if a kill follows it.
            let retired_path = self.retire(staged)?;
            renameat_with(
                CWD,
                &retired_path,
                CWD,
                &folder,
                if folder.exists() { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE },
            )?;
            names(&pins)
                .filter(|name| *name != own)
                .try_for_each(|name| fs::remove_file(pins.join(name)))
        };
        put().map_err(Error::file("write", &folder))
    }

    /// Uninstalls the package, and retires its files.
    pub(crate) fn take(&self, id: &PackageId) -> Result<()> {
        let folder = self.folder(id);
        self.retire(&folder)
            .and_then(|_| fs::remove_dir_all(self.pins(id)))
            .map_err(Error::file("remove", &folder))?;
        self.index(&id.market)
    }

    /// Brings every index into step with the folders.
    pub(crate) fn reindex(&self) -> Result<()> {
        names(&self.root).try_for_each(|market| self.index(&market))
    }

    fn index(&self, market: &str) -> Result<()> {
        let folder = self.root.join(market);
        let [present, pinned] =
            ["plugins", "pins"].map(|it| names(&folder.join(it)).collect::<BTreeSet<_>>());
        let entries = present
            .intersection(&pinned)
            .map(|name| json!({ "name": name, "source": format!("./plugins/{name}") }));
        let path = folder.join(".codebuddy-plugin/marketplace.json");
        let text =
            format!("{:#}\n", json!({ "name": market, "plugins": entries.collect::<Vec<_>>() }));
        if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        write_whole(&path, text.as_bytes()).map_err(Error::file("write", &path))
    }

    fn pins(&self, id: &PackageId) -> PathBuf {
        self.root.join(&id.market).join("pins").join(&id.name)
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.market)
    }
}

fn file_name(digest: &str) -> String {
    format!("{}.json", digest.trim_start_matches("sha256:"))
}

/// Without the drafts of [`write_whole`].
pub(crate) fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with(".tmp"))
}

/// The file is never there in part.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    ambient::create_private(&path.with_file_name(""))?;
    guildhall_fs::write_atomic(path, bytes)
}
