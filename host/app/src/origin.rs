//! Where a package or a marketplace comes from.

use std::fmt;
use std::path::{Path, PathBuf};

use guildhall_package::{Catalogue, Place};
use serde::{Deserialize, Serialize};

use crate::markets::{catalogue, place};
use crate::source::open;
use crate::{Environment, Error, PackageId, Result, git};

/// It is stored, so its form is a file format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A folder or an archive.
    Path(PathBuf),
    Git {
        url: String,
        reference: Option<String>,
        folder: String,
    },
    Market(PackageId),
    /// An entry in the index of a folder that has not been added as a marketplace.
    Entry {
        folder: PathBuf,
        name: String,
    },
}

impl Environment {
    /// A path, `URL[#REF[:FOLDER]]`, or `NAME[@MARKET]`.
    pub fn origin(&self, given: &str) -> Result<Origin> {
        if let Ok(path) = Path::new(given).canonicalize() {
            return Ok(Origin::Path(path));
        }
        if git::is_url(given) {
            let (url, rest) = given.split_once('#').unwrap_or((given, ""));
            let (reference, folder) = rest.split_once(':').unwrap_or((rest, ""));
            let reference = Some(reference.to_owned()).filter(|it| !it.is_empty());
            return Ok(Origin::Git {
                url: url.into(),
                reference,
                folder: folder.trim_matches('/').into(),
            });
        }
        if let Some((name, market)) = given.rsplit_once('@').filter(|_| !given.contains('/')) {
            return Ok(Origin::Market(PackageId { name: name.into(), market: market.into() }));
        }
        let (catalogues, faults) = self.catalogues();
        let having = catalogues.into_iter().filter(|(_, it)| {
            it.offers.iter().any(|it| it.name == given)
                || it.unusable.iter().any(|it| it.name == given)
        });
        let offered = having.map(|(market, _)| PackageId { name: given.into(), market });
        match &offered.collect::<Vec<_>>()[..] {
            [] => Err(Error::Usage(faults.iter().fold(
                format!("`{given}` is not a folder, an archive, a git URL or a package of any marketplace"),
                |message, fault| format!("{message}; {fault}"),
            ))),
            [id] => Ok(Origin::Market(id.clone())),
            [a, b, ..] => Err(Error::Usage(format!(
                "several marketplaces have {given}. Say which, as in {a} or {b}"
            ))),
        }
    }
}

impl Origin {
    /// Itself, or for a folder that is no package but holds some, each of those. A broken one is
    /// among them, and fails when it is fetched.
    pub fn packages(self) -> Result<Vec<Self>> {
        let Some((folder, Catalogue { offers, unusable, .. })) = self.collection()? else {
            return Ok(vec![self]);
        };
        let is_empty = offers.is_empty() && unusable.is_empty();
        let entry = |name| Self::Entry { folder: folder.into(), name };
        let inside = offers.into_iter().filter(|offer| matches!(offer.place, Place::Inside(_)));
        let inside = inside.map(|offer| match place(offer.place.clone(), folder, true) {
            Ok(origin) if !offer.needs_its_entry() => origin,
            _ => entry(offer.name),
        });
        let broken = unusable.into_iter().filter(|it| it.is_broken).map(|it| entry(it.name));
        match inside.chain(broken).collect::<Vec<_>>() {
            _ if is_empty => Ok(vec![self]),
            all if all.is_empty() => Err(Error::Usage(self.passed_over().unwrap_or_default())),
            all => Ok(all),
        }
    }

    /// What to tell the person about the entries of a folder's index that [`Self::packages`] leaves out.
    pub fn passed_over(&self) -> Option<String> {
        let (_, Catalogue { offers, unusable, .. }) = self.collection().ok()??;
        let remote = offers.iter().filter(|it| matches!(it.place, Place::Git { .. }));
        let remote: Vec<_> = remote.map(|it| it.name.as_str()).collect();
        let foreign = unusable.iter().filter(|it| !it.is_broken);
        let mut notes: Vec<_> = foreign.map(|it| format!("{} ({})", it.name, it.why)).collect();
        if let Some((first, rest)) = remote.split_first() {
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            notes.push(format!(
                "{first}{more} (in other repositories: `guildhall marketplace add` the folder, and install by name)"
            ));
        }
        (!notes.is_empty())
            .then(|| format!("{self} lists what is passed over: {}", notes.join(", ")))
    }

    fn collection(&self) -> Result<Option<(&Path, Catalogue)>> {
        match self {
            Self::Path(path) if path.is_dir() && !Catalogue::is_one_package(open(path)?.dir()) => {
                Ok(Some((path, catalogue(path)?)))
            }
            _ => Ok(None),
        }
    }

    /// What a package or a marketplace with no name of its own is called.
    pub(crate) fn last_name(&self) -> String {
        let whole = match self {
            Self::Path(path) => path.to_string_lossy().into(),
            Self::Git { url, folder, .. } => {
                format!("{}/{folder}", url.trim_end_matches('/').trim_end_matches(".git"))
            }
            Self::Market(PackageId { name, .. }) | Self::Entry { name, .. } => name.clone(),
        };
        whole.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default().into()
    }

    /// Whether the other may replace it: the same place, at any version.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Git { url: a, folder: x, .. }, Self::Git { url: b, folder: y, .. }) => {
                (a, x) == (b, y)
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Git { url, reference: None, folder } if folder.is_empty() => url.fmt(f),
            Self::Git { url, reference, folder } => {
                write!(
                    f,
                    "{url}#{}{}{folder}",
                    reference.as_deref().unwrap_or_default(),
                    if folder.is_empty() { "" } else { ":" }
                )
            }
            Self::Market(id) => id.fmt(f),
            Self::Entry { folder, name } => write!(f, "{name} in {}", folder.display()),
        }
    }
}
