//! A marketplace: a `marketplace.json`, or else any folder with packages in it.

mod scan;

use std::sync::Arc;

use cap_std::fs::Dir;
use serde::Deserialize;
use serde_json::Value;

use self::scan::{Scan, found};
use crate::files::{self, Files};
use crate::manifest::{FOLDERS, Text};
use crate::{Package, PackageError};

pub struct Catalogue {
    /// The name that its index gives it.
    pub name: Option<String>,
    pub offers: Vec<Offer>,
    pub unusable: Vec<Unusable>,
}

/// An index's entry that cannot be installed. It spoils no other.
pub struct Unusable {
    pub name: String,
    pub why: String,
    /// Whether it is a mistake, and not a kind of source that Guildhall does not fetch.
    pub is_broken: bool,
}

pub struct Offer {
    pub name: String,
    pub description: String,
    /// All that is said about it, for searching.
    pub about: String,
    pub is_expert: bool,
    pub place: Place,
    /// The index's entry, where that stands in for a manifest which the package lacks.
    stand_in: Option<String>,
    has_manifest: bool,
}

#[derive(Clone)]
pub enum Place {
    /// A folder of the marketplace's own.
    Inside(String),
    Git {
        url: String,
        reference: Option<String>,
        folder: String,
    },
}

#[derive(Deserialize)]
struct Index {
    name: Option<String>,
    #[serde(default)]
    metadata: Value,
    plugins: Vec<Value>,
}

impl Offer {
    /// Whether its folder alone is not the whole package.
    pub fn needs_its_entry(&self) -> bool {
        self.stand_in.is_some() && !self.has_manifest
    }

    /// Gives a copy of the package its stand-in manifest, unless it has its own.
    pub fn complete(&self, copy: Arc<Dir>) -> Result<(), PackageError> {
        let is_bare = match Package::open(copy.clone(), &self.name) {
            Ok(package) => package.manifest.path == ".",
            Err(error) => matches!(error, PackageError::NotAPackage),
        };
        let Some(manifest) = self.stand_in.as_ref().filter(|_| is_bare) else { return Ok(()) };
        let written = copy
            .create_dir_all(".claude-plugin")
            .and_then(|()| copy.write(".claude-plugin/plugin.json", manifest));
        written.map_err(PackageError::archive)
    }
}

impl Catalogue {
    /// Whether a folder is one package, sound or broken, and not a collection of them.
    pub fn is_one_package(folder: &Dir) -> bool {
        scan::is_one_package(folder)
    }

    pub fn read(folder: Arc<Dir>) -> Result<Self, PackageError> {
        let files = Files(folder);
        let paths = FOLDERS
            .iter()
            .map(|(folder, _)| format!("{folder}/marketplace.json"))
            .chain(["marketplace.json".into()]);
        let (mut offers, mut unusable) = (Vec::new(), Vec::new());
        let Some(path) = paths.into_iter().find_map(|path| files.find(&path)) else {
            return Ok(Self { name: None, offers: Scan::of(&files.0, "").offers, unusable });
        };
        let Index { name, metadata, plugins } = files.json(&path)?;
        let base = metadata["pluginRoot"].as_str().unwrap_or(".");
        for (entry, number) in plugins.iter().zip(1..) {
            let (why, is_broken) = match listed(&files.0, base, entry) {
                Ok(Some(offer)) => {
                    offers.push(offer);
                    continue;
                }
                Ok(None) => {
                    (format!("Guildhall fetches no {} source", entry["source"]["source"]), false)
                }
                Err(why) => (why, true),
            };
            let name = entry["name"].as_str().map_or_else(|| format!("#{number}"), String::from);
            unusable.push(Unusable { name, why, is_broken });
        }
        Ok(Self { name, offers, unusable })
    }
}

/// There is none for a kind of source such as npm. A path that has no `./` is under `base`.
fn listed(root: &Dir, base: &str, entry: &Value) -> Result<Option<Offer>, String> {
    let (source, text) = (&entry["source"], |value: &Value| value.as_str().map(String::from));
    let place = match (source.as_str(), source["source"].as_str()) {
        (Some(path), _) if path.starts_with(['.', '/']) => Place::Inside(files::declared(path)?),
        (Some(path), _) => Place::Inside(files::declared(&format!("{base}/{path}"))?),
        (_, Some("url" | "github" | "git-subdir")) => {
            let url = text(&source["url"]).or_else(|| text(&source["repo"]));
            let url = url.ok_or("its source has no `url` or `repo`")?;
            Place::Git {
                url: if url.contains(':') { url } else { format!("https://github.com/{url}") },
                reference: text(&source["sha"]).or_else(|| text(&source["ref"])),
                folder: files::declared(source["path"].as_str().unwrap_or_default())?,
            }
        }
        (_, Some(_)) => return Ok(None),
        _ => return Err("it has no `source`".into()),
    };
    let (name, description) =
        (text(&entry["name"]).ok_or("it has no `name`")?, Text::from(&entry["description"]).0);
    let own = if let Place::Inside(path) = &place { found(root, path) } else { None };
    let about = format!("{description}\n{}", own.as_ref().map_or("", |offer| &offer.about));
    Ok(Some(Offer {
        name,
        description,
        about,
        is_expert: own.as_ref().is_some_and(|offer| offer.is_expert),
        place,
        stand_in: (entry["strict"] == false).then(|| format!("{entry:#}")),
        has_manifest: own.is_some_and(|offer| offer.has_manifest),
    }))
}
