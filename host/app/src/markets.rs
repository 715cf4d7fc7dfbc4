//! `marketplace`: where packages can be installed from.

mod search;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use guildhall_access::ambient;
use guildhall_package::{Catalogue, Offer, Package, Place, Unusable};
use serde::Serialize;

pub use self::search::Found;
use crate::shelf::{names, write_whole};
use crate::source::open;
use crate::{Environment, Error, Origin, PackageId, Result};

/// WorkBuddy's own folder is a marketplace of this name. It is only ever read.
const WORKBUDDY: &str = "workbuddy";
/// Those of packages that come from no marketplace.
pub(crate) const LOCAL: &str = "local";
pub const MY_EXPERTS: &str = "my-experts";

#[derive(Serialize)]
pub struct Market {
    pub name: String,
    pub origin: Origin,
}

impl Environment {
    pub fn markets(&self) -> Result<Vec<Market>> {
        self.market_names().iter().map(|name| self.market(name)).collect()
    }

    /// Adding one again fetches it afresh. Gives its name, and how many packages it offers.
    pub fn add_market(&self, origin: Origin, name: Option<String>) -> Result<(String, usize)> {
        let fetched = self.temporary()?;
        let folder = match &origin {
            Origin::Path(path) => path,
            Origin::Git { url, reference, folder } => self
                .fetch_git(url, reference.as_deref(), folder, fetched.path())
                .map(|()| fetched.path())?,
            Origin::Market(_) | Origin::Entry { .. } => {
                return Err(Error::Usage(format!("{origin} is neither a folder nor a git URL")));
            }
        };
        let catalogue = catalogue(folder)?;
        let name = name
            .or(catalogue.name)
            .unwrap_or_else(|| origin.last_name().to_lowercase().replace(['_', ' ', '.'], "-"));
        if !Package::is_publishable_name(&name)
            || [WORKBUDDY, MY_EXPERTS].contains(&&*name)
            || name.split('-').next() == Some(LOCAL)
        {
            return Err(Error::Usage(format!(
                "a marketplace cannot be called `{name}`. Give --name one of lower-case letters, digits and hyphens"
            )));
        }
        if catalogue.offers.is_empty() {
            let none = || Error::Usage(format!("{origin} has no packages in it"));
            return Err(catalogue.unusable.first().map_or_else(none, |it| unusable(&name, it)));
        }
        let _lock = self.shelf().lock()?;
        if let Some(other) = self.market(&name).ok().filter(|it| it.origin != origin) {
            return Err(Error::Usage(format!(
                "the marketplace {name} is {} already. Give --name another",
                other.origin
            )));
        }
        let (record, copy) =
            (self.registry().join(format!("{name}.json")), self.registry().join(&name));
        let add = || {
            ambient::create_private(&self.registry())?;
            if matches!(origin, Origin::Git { .. }) {
                drop(fs::remove_dir_all(&copy));
                fs::rename(fetched.path(), &copy)?;
            }
            write_whole(&record, &serde_json::to_vec(&origin)?)
        };
        add().map_err(Error::file("write", &record)).map(|()| (name, catalogue.offers.len()))
    }

    /// Its packages would take updates from whoever next had its name, so they go first.
    pub fn remove_market(&self, name: &str) -> Result<()> {
        let _lock = self.shelf().lock()?;
        self.ensure_market(name)?;
        if let Some(id) = self.shelf().ids().into_iter().find(|id| id.market == name) {
            return Err(Error::Usage(format!(
                "{id} is installed from it. Uninstall its packages first"
            )));
        }
        let record = self.registry().join(format!("{name}.json"));
        drop(fs::remove_dir_all(self.registry().join(name)));
        fs::remove_file(&record).map_err(Error::file("remove", &record))
    }

    /// Where a marketplace says that a package is.
    pub(crate) fn locate(&self, id: &PackageId) -> Result<(Origin, Offer)> {
        let market = self.market(&id.market)?;
        let is_local = matches!(market.origin, Origin::Path(_));
        locate_in(&self.folder_of(&market), &id.market, &id.name, is_local)
    }

    /// Those that can be read, each with its marketplace's name, and what is wrong with the others.
    pub(crate) fn catalogues(&self) -> (Vec<(String, Catalogue)>, Vec<Error>) {
        let (mut catalogues, mut faults) = (Vec::new(), Vec::new());
        for name in self.market_names() {
            match self.market(&name).and_then(|market| catalogue(&self.folder_of(&market))) {
                Ok(catalogue) => catalogues.push((name, catalogue)),
                Err(error) => faults
                    .push(Error::Usage(format!("the marketplace {name} is passed over: {error}"))),
            }
        }
        (catalogues, faults)
    }

    pub(crate) fn market(&self, name: &str) -> Result<Market> {
        self.ensure_market(name)?;
        let path = self.registry().join(format!("{name}.json"));
        let origin = match &self.workbuddy {
            Some(folder) if name == WORKBUDDY => Ok(Origin::Path(folder.clone())),
            _ => fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        Ok(Market { name: name.into(), origin: origin.map_err(Error::file("read", &path))? })
    }

    fn ensure_market(&self, name: &str) -> Result<()> {
        self.market_names().contains(name).then_some(()).ok_or_else(|| {
            Error::Usage(format!(
                "there is no marketplace {name}. `guildhall marketplace list` shows them"
            ))
        })
    }

    fn market_names(&self) -> BTreeSet<String> {
        let added =
            names(&self.registry()).filter_map(|it| it.strip_suffix(".json").map(Into::into));
        added
            .chain(self.workbuddy.iter().filter(|it| it.is_dir()).map(|_| WORKBUDDY.into()))
            .collect()
    }

    fn folder_of(&self, market: &Market) -> PathBuf {
        if let Origin::Path(path) = &market.origin {
            path.clone()
        } else {
            self.registry().join(&market.name)
        }
    }

    fn registry(&self) -> PathBuf {
        self.home.join("plugins/sources")
    }
}

pub(crate) fn catalogue(folder: &Path) -> Result<Catalogue> {
    Catalogue::read(open(folder)?.dir().clone())
        .map_err(|source| Error::Package { path: folder.into(), source })
}

/// Where the marketplace in `root` says that a package is. Errors call the marketplace `market`.
pub(crate) fn locate_in(
    root: &Path,
    market: &str,
    name: &str,
    is_local: bool,
) -> Result<(Origin, Offer)> {
    let catalogue = catalogue(root)?;
    let mut offers = catalogue.offers.into_iter().filter(|offer| offer.name == name);
    match (offers.next(), offers.next(), catalogue.unusable.iter().find(|it| it.name == name)) {
        (Some(offer), None, _) => Ok((place(offer.place.clone(), root, is_local)?, offer)),
        (None, _, Some(entry)) => Err(unusable(market, entry)),
        (None, ..) => {
            Err(Error::Usage(format!("{market} has no package {name}. Try `guildhall search`")))
        }
        _ => Err(Error::Usage(format!(
            "{market} has several packages called {name}. Install one by its folder"
        ))),
    }
}

fn unusable(market: &str, Unusable { name, why, .. }: &Unusable) -> Error {
    Error::Usage(format!("the entry {name} of {market} cannot be installed: {why}"))
}

/// A marketplace reaches no folder outside itself, and one from elsewhere no repository of this machine.
pub(crate) fn place(place: Place, root: &Path, is_local: bool) -> Result<Origin> {
    match place {
        Place::Inside(path) => {
            let [root, path] = [root.into(), root.join(path)]
                .map(|it| it.canonicalize().map_err(Error::file("open", &it)));
            let (root, path) = (root?, path?);
            let outside = || Error::Usage(format!("{} is outside its marketplace", path.display()));
            path.starts_with(root).then(|| Origin::Path(path.clone())).ok_or_else(outside)
        }
        Place::Git { url, .. } if !is_local && url.to_lowercase().starts_with("file:") => {
            Err(Error::Usage(format!("a marketplace from elsewhere may not name {url}")))
        }
        Place::Git { url, reference, folder } => Ok(Origin::Git { url, reference, folder }),
    }
}
