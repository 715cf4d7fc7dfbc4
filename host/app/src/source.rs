//! From what the person called a package to its open folder.

use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use guildhall_access::{HostFolder, ambient};
use guildhall_package::{Format, Package, PackageError};
use guildhall_policy::Installation;
use tempfile::TempDir;

use crate::{Environment, Error, Result, builtin};

pub(crate) struct Source {
    /// The folder, the archive, or a built-in package's name. It tells this package from another
    /// that claims its name.
    pub(crate) path: PathBuf,
    pub(crate) folder: HostFolder,
    /// The marketplace that it is installed from, and whether no other has a package of its name.
    pub(crate) installation: Option<(String, bool)>,
    /// Every market from which a package of this name is installed.
    pub(crate) installed_markets: Vec<String>,
    /// Holds an archive's files until the work is done.
    _unpacked: Option<TempDir>,
}

impl Source {
    /// A bare name is a built-in or an installed package before it is a folder, which any
    /// workspace could hold.
    pub(crate) fn open(given: &Path, environment: &Environment) -> Result<(Self, Package)> {
        let broken = |source| Error::Package { path: given.into(), source };
        if builtin::exists(given) {
            let into = environment.temporary()?;
            builtin::unpack(given, into.path()).map_err(Error::file("write in", into.path()))?;
            let (folder, installation) =
                (open(into.path())?, Some((Installation::BUILT_IN.into(), true)));
            let package = Package::open(folder.dir().clone(), "").map_err(broken)?;
            let installed_markets = environment.list_installed_markets(package.name());
            return Ok((
                Self {
                    path: given.into(),
                    folder,
                    installation,
                    installed_markets,
                    _unpacked: Some(into),
                },
                package,
            ));
        }
        let shelf = environment.shelf();
        let named = shelf.find(&given.to_string_lossy())?.map(|id| shelf.folder(&id));
        let path = named.as_deref().unwrap_or(given).canonicalize().map_err(|error| match error
            .kind()
        {
            ErrorKind::NotFound => Error::NoPackage(given.into()),
            _ => Error::file("open", given)(error),
        })?;
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (folder, name, unpacked) = match Format::of(&file_name) {
            _ if path.is_dir() => (shelf.open_package(&path)?, file_name, None),
            Some((format, stem)) if path.is_file() => {
                let (into, archive) = (
                    environment.temporary()?,
                    File::open(&path).map_err(Error::file("open", given))?,
                );
                let root = guildhall_package::unpack(
                    format,
                    BufReader::new(archive),
                    open(into.path())?.dir(),
                )
                .map_err(broken)?;
                let name =
                    root.file_name().map_or(stem.into(), |name| name.to_string_lossy().into());
                (open(&into.path().join(&root))?, name, Some(into))
            }
            _ => return Err(Error::NoPackage(given.into())),
        };
        let package = Package::open(folder.dir().clone(), &name).map_err(broken)?;
        let installation = shelf.verify(&path, &package)?;
        let installed_markets = environment.list_installed_markets(package.name());
        Ok((Self { path, folder, installation, installed_markets, _unpacked: unpacked }, package))
    }

    /// For an author, who means the files that they edit and never an installed copy of them.
    pub(crate) fn at_path(given: &Path, environment: &Environment) -> Result<(Self, Package)> {
        if !given.exists() {
            return Err(Error::Usage(format!(
                "there is nothing at {}. Give the path of a package's folder",
                given.display()
            )));
        }
        Self::open(&Path::new(".").join(given), environment)
    }

    /// For a reviewer, who must know which package the review is of.
    pub(crate) fn ensure_unambiguous(given: &Path, environment: &Environment) -> Result<()> {
        let name = given.to_string_lossy();
        let other = match given.exists() {
            true if builtin::exists(given) => "leave this folder".into(),
            true if let Some(id) = environment.shelf().find(&name)? => format!("say {id}"),
            _ => return Ok(()),
        };
        Err(Error::Usage(format!(
            "{name} is both a path here and a package that Guildhall has. Say ./{name} for the first, or {other} for the second"
        )))
    }

    pub(crate) fn broken(&self, source: PackageError) -> Error {
        Error::Package { path: self.path.clone(), source }
    }
}

impl Environment {
    /// Returns every market from which a package called `name` is installed, the built-in one too.
    pub(crate) fn list_installed_markets(&self, name: &str) -> Vec<String> {
        let built_in = builtin::exists(Path::new(name)).then(|| Installation::BUILT_IN.into());
        self.shelf().namesakes(name).map(|id| id.market).chain(built_in).collect()
    }

    /// Returns whether `key`, which is `NAME` or `NAME@MARKET`, identifies an installed package.
    pub(crate) fn is_installed(&self, key: &str) -> bool {
        let (name, market) = key.split_once('@').unwrap_or((key, ""));
        let markets = self.list_installed_markets(name);
        markets.iter().any(|installed| market.is_empty() || installed == market)
    }

    /// A folder that no guest can reach, on the same file system as the installed packages.
    pub(crate) fn temporary(&self) -> Result<TempDir> {
        let parent = self.home.join("staging");
        ambient::create_private(&parent)
            .and_then(|()| TempDir::new_in(&parent))
            .map_err(Error::file("write in", &parent))
    }
}

pub(crate) fn open(folder: &Path) -> Result<HostFolder> {
    ambient::open_folder(folder).map_err(Error::file("open", folder))
}
