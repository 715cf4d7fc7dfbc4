//! Copying a package from its origin to where no one else can change it.

use std::fs;
use std::path::{Path, PathBuf};

use guildhall_access::HostFolder;
use guildhall_package::{Offer, Package};
use tempfile::TempDir;

use crate::markets::locate_in;
use crate::source::{Source, open};
use crate::{Environment, Error, Origin, Result};

impl Environment {
    /// The copy, and its folder, which is inside the temporary one.
    pub(crate) fn stage(&self, origin: &Origin) -> Result<(Package, PathBuf, TempDir)> {
        let staging = self.temporary()?;
        let staged = staging.path().join("package");
        fs::create_dir(&staged).map_err(Error::file("create", &staged))?;
        let package = Package::open(open(&staged)?.dir().clone(), &self.copy(origin, &staged)?);
        let broken = |source| Error::Package { path: origin.to_string().into(), source };
        Ok((package.map_err(broken)?, staged, staging))
    }

    /// Fills `into`, and gives the name for a package that has no manifest.
    fn copy(&self, origin: &Origin, into: &Path) -> Result<String> {
        match origin {
            Origin::Git { url, reference, folder } => {
                self.fetch_git(url, reference.as_deref(), folder, into).map(|()| origin.last_name())
            }
            Origin::Market(id) => self.copy_offer(self.locate(id)?, into),
            Origin::Entry { folder, name } => {
                self.copy_offer(locate_in(folder, &folder.to_string_lossy(), name, true)?, into)
            }
            Origin::Path(path) => {
                let (source, package) = Source::open(path, self)?;
                copy_folder(&source.folder, into)?;
                Ok(package.name().into())
            }
        }
    }

    fn copy_offer(&self, (place, offer): (Origin, Offer), into: &Path) -> Result<String> {
        match &place {
            // It may be no package until it is completed.
            Origin::Path(path) if path.is_dir() => copy_folder(&open(path)?, into)?,
            _ => drop(self.copy(&place, into)?),
        }
        let broken = |source| Error::Package { path: place.to_string().into(), source };
        offer.complete(open(into)?.dir().clone()).map_err(broken).map(|()| offer.name)
    }
}

fn copy_folder(from: &HostFolder, into: &Path) -> Result<()> {
    let path = from.path();
    if into.canonicalize().is_ok_and(|into| into.starts_with(path)) {
        return Err(Error::Usage(format!("{} holds Guildhall's home folder", path.display())));
    }
    guildhall_package::copy(from.dir(), open(into)?.dir())
        .map_err(|source| Error::Package { path: path.into(), source })
}
