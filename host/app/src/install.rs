//! `install`, `update`, `uninstall` and `list`. What is reviewed is the very copy that is installed.

mod grants;
mod staging;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use guildhall_access::ambient;
use guildhall_package::Package;
use guildhall_policy::Installation;
use serde::Serialize;
use tempfile::TempDir;

use crate::markets::LOCAL;
use crate::source::open;
use crate::{Environment, Error, Host, Origin, PackageId, Pin, Result, Review, builtin};

/// What a killed install has left is cleared once it is this old.
const STALE: Duration = Duration::from_secs(24 * 3600);

/// A package that has been copied and reviewed, and is not installed yet.
pub struct Candidate {
    pub id: PackageId,
    pub review: Review,
    /// Whether this very content is installed already, from this very origin.
    pub is_current: bool,
    /// The marketplace's entry that was asked for, if the manifest has another name.
    pub listed_as: Option<PackageId>,
    pin: Pin,
    staged: PathBuf,
    staging: TempDir,
}

#[derive(Serialize)]
pub struct Shelved {
    #[serde(flatten)]
    pub id: PackageId,
    #[serde(flatten)]
    pub pin: Pin,
    pub path: PathBuf,
}

pub struct Uninstalled {
    /// Whether the home policy had grants for it, which the next package of its name must not get.
    pub had_grants: bool,
    /// Where its members' `/home` files remain, if they have any. No other package is given them.
    pub data_directory: Option<PathBuf>,
}

impl Host {
    /// `market` is for an origin that has none of its own. `digest` is what the person expects.
    pub fn fetch(
        &self,
        origin: Origin,
        market: Option<&str>,
        digest: Option<&str>,
    ) -> Result<Candidate> {
        let (environment, shelf) = (&self.environment, self.environment.shelf());
        let (package, staged, staging) = environment.stage(&origin)?;
        let broken = |source| Error::Package { path: origin.to_string().into(), source };
        let (version, description) = (package.version().into(), package.description().into());
        let pin = Pin {
            digest: package.digest().map_err(broken)?,
            version,
            description,
            origin: origin.clone(),
        };
        if let Some(expected) = digest.filter(|it| {
            !pin.digest[7..].eq_ignore_ascii_case(it.trim().trim_start_matches("sha256:"))
                && !is_file_with(&origin, it)
        }) {
            return Err(Error::Usage(format!(
                "{origin} has the digest {}, and not {expected}",
                pin.digest
            )));
        }
        environment.policy(None)?.0.admit_package(&pin.digest).map_err(Error::Ceiling)?;

        let id = environment.place_for(package.name(), &origin, market)?;
        // Real entries often differ from their manifests, and policy goes by the manifest.
        let listed_as = match &origin {
            Origin::Market(asked) if asked.name != id.name => Some(asked.clone()),
            _ => None,
        };
        if let Some(asked) = &listed_as
            && !shelf.has(&id)
            && environment.locate(&id).is_ok()
        {
            return Err(Error::Usage(format!(
                "{asked} calls itself {}, and so would take the place of the entry {id}. Install that entry, or else {}",
                id.name,
                environment.locate(asked)?.0
            )));
        }
        let alone = shelf.namesakes(&id.name).all(|other| other == id);
        let old = shelf
            .has(&id)
            .then(|| {
                Package::open(open(&shelf.folder(&id))?.dir().clone(), &id.name).map_err(broken)
            })
            .and_then(Result::ok);
        let is_same = |old: &Package| {
            old.digest().is_ok_and(|it| it == pin.digest)
                && old.executables().ok() == package.executables().ok()
        };
        let is_current = old.as_ref().is_some_and(is_same)
            && shelf.pin(&id).map(|old| old.digest == pin.digest && old.origin == origin)?;
        let (policy, _) = environment.policy(None)?;
        let installed = Some(Installation { market: &id.market, alone });
        let review = self.review_of(
            origin.to_string(),
            pin.digest.clone(),
            package,
            installed,
            &policy,
            old.filter(|_| !is_current),
        )?;
        Ok(Candidate { id, review, is_current, listed_as, pin, staged, staging })
    }

    /// An installed package as its origin has it now.
    pub fn fetch_update(&self, id: &PackageId) -> Result<Candidate> {
        let origin = self.environment.shelf().pin(id)?.origin;
        if let Origin::Market(offered) = &origin
            && let market @ crate::Market { origin: Origin::Git { .. }, .. } =
                self.environment.market(&offered.market)?
        {
            self.environment.add_market(market.origin, Some(market.name))?;
        }
        let candidate = self.fetch(origin, Some(&id.market), None)?;
        if candidate.id != *id {
            return Err(Error::Usage(format!(
                "{id} now calls itself {}. Uninstall it, and install that if you want it",
                candidate.id.name
            )));
        }
        Ok(candidate)
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }
}

/// Takes any number of packages, and then writes the marketplaces' indexes once.
pub struct Installing<'a>(&'a Environment);

impl Installing<'_> {
    /// Installs it, and grants nothing.
    pub fn accept(
        &self,
        Candidate { id, pin, staged, staging, .. }: Candidate,
    ) -> Result<PackageId> {
        let (shelf, _lock) = (self.0.shelf(), self.0.shelf().lock()?);
        // Another install may have taken the place meanwhile.
        let id = self.0.place_for(
            &id.name,
            &pin.origin,
            Some(&id.market).filter(|market| !is_local(market)).map(String::as_str),
        )?;
        let directory = shelf.folder(&id);
        ambient::create_private(&directory.with_file_name(""))
            .map_err(Error::file("create", &directory))?;
        if !shelf.has(&id) {
            self.0.reset_package_data(&directory)?;
        }
        shelf.put(&id, &staged, &pin)?;
        self.0.discard(staging).map(|()| id)
    }
}

/// An index that cannot be written now is written, or its error told, by the next `list`.
impl Drop for Installing<'_> {
    fn drop(&mut self) {
        let shelf = self.0.shelf();
        drop(shelf.lock().and_then(|_lock| shelf.reindex()));
        self.0.remove_unused_versions();
    }
}

impl Environment {
    pub fn installing(&self) -> Installing<'_> {
        Installing(self)
    }

    pub fn uninstall(&self, id: &PackageId) -> Result<Uninstalled> {
        let shelf = self.shelf();
        let lock = shelf.lock()?;
        let had_grants = self.edit_policy(|policy| policy.without_grants(&id.to_string()))?;
        let data_directory = self.release_package_data(&shelf.folder(id))?;
        shelf.take(id)?;
        drop(lock);
        self.remove_unused_versions();
        Ok(Uninstalled { had_grants, data_directory })
    }

    pub fn installed(&self) -> Result<Vec<Shelved>> {
        let (shelf, _lock) = (self.shelf(), self.shelf().lock()?);
        shelf.reindex()?;
        shelf
            .ids()
            .into_iter()
            .map(|id| Ok(Shelved { pin: shelf.pin(&id)?, path: shelf.folder(&id), id }))
            .collect()
    }

    pub fn installed_as(&self, name: &str) -> Result<PackageId> {
        self.shelf().find(name)?.ok_or_else(|| {
            Error::Usage(format!(
                "no package {name} is installed. `guildhall list` shows those that are"
            ))
        })
    }

    /// A package never takes the place of a namesake from elsewhere, and so never its grants.
    fn place_for(&self, name: &str, origin: &Origin, market: Option<&str>) -> Result<PackageId> {
        if builtin::exists(Path::new(name)) || name.contains('@') || name.starts_with('.') {
            return Err(Error::Usage(format!(
                "a package called `{name}` cannot be installed. Run it by its folder"
            )));
        }
        let shelf = self.shelf();
        let (own, id) = (
            |id: &PackageId| shelf.pin(id).is_ok_and(|pin| pin.origin.is_like(origin)),
            |market| PackageId { name: name.into(), market },
        );
        let market = if let Origin::Market(offered) = origin {
            Some(offered.market.as_str())
        } else {
            market
        };
        match market.map(|market| id(market.into())) {
            Some(id) if shelf.has(&id) && !own(&id) => Err(Error::Usage(format!(
                "{id} is another package, from {}. Uninstall it first",
                shelf.pin(&id)?.origin
            ))),
            Some(id) => Ok(id),
            None => {
                let mut places = (1..).map(|number| {
                    id(if number == 1 { LOCAL.into() } else { format!("{LOCAL}-{number}") })
                });
                Ok(shelf
                    .namesakes(name)
                    .find(own)
                    .or_else(|| places.find(|id| !shelf.has(id)))
                    .expect("the places have no end"))
            }
        }
    }

    /// Removes `folder` and its stale siblings. Those stay while any run is live, because an archive
    /// or a built-in package runs from one.
    fn discard(&self, folder: TempDir) -> Result<()> {
        if self.gate(false)?.ensure_idle(|_| true).is_err() {
            return Ok(());
        }
        let is_stale = |entry: &fs::DirEntry| {
            entry
                .metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STALE))
        };
        let others = fs::read_dir(folder.path().with_file_name("")).into_iter().flatten().flatten();
        others.filter(is_stale).for_each(|entry| drop(fs::remove_dir_all(entry.path())));
        Ok(())
    }
}

fn is_local(market: &str) -> bool {
    market.split('-').next() == Some(LOCAL)
}

/// People publish the checksum of an archive, which pins its contents as well.
fn is_file_with(origin: &Origin, expected: &str) -> bool {
    use sha2::Digest;
    let Origin::Path(path) = origin else { return false };
    let hex = |bytes| {
        sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    };
    fs::read(path).is_ok_and(|bytes| {
        hex(bytes).eq_ignore_ascii_case(expected.trim().trim_start_matches("sha256:"))
    })
}
