//! Finds the packages in a folder that has no index.

use cap_std::fs::Dir;

use super::{Offer, Place};
use crate::files::{Files, split};
use crate::manifest::FOLDERS;
use crate::{Package, PackageError};

/// WorkBuddy's own folder has its packages five deep.
const DEEPEST: usize = 5;
/// Where a package keeps other packages, to show them or to test with them.
const SAMPLES: &str =
    "doc docs example examples fixtures sample samples template templates test tests";
const SCRIPTS: &str = "bash cjs js mjs py sh ts wasm";
const DEFINITIONS: [&str; 4] = ["agents", "bin", "commands", "hooks"];

#[derive(Default)]
pub(super) struct Scan {
    pub(super) offers: Vec<Offer>,
    /// Whether a package that is no sample has a manifest.
    has_members: bool,
    /// Whether there is code or a definition that belongs to none of the packages.
    has_own: bool,
}

impl Scan {
    pub(super) fn of(root: &Dir, path: &str) -> Self {
        let entries = root.read_dir(format!("./{path}")).into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries
            .filter_map(|it| {
                Some((it.file_name().into_string().ok()?, it.file_type().ok()?.is_dir()))
            })
            .filter(|(name, _)| !name.starts_with('.') && name != "node_modules")
            .collect();
        entries.sort();
        let mut scan = Self::default();
        for (name, is_folder) in entries {
            let path = format!("{path}/{name}").trim_start_matches('/').to_owned();
            if !is_folder {
                scan.has_own |= is_own(&path);
                continue;
            }
            let offer = found(root, &path);
            let is_last =
                is_declared(root, &path, offer.as_ref()) || path.split('/').count() >= DEEPEST;
            let inside = if is_last { Self::default() } else { Self::of(root, &path) };
            let inside = match offer.filter(|_| !inside.is_collection()) {
                Some(it) => Self { has_members: it.has_manifest, offers: vec![it], has_own: false },
                None => inside,
            };
            scan.has_members |= inside.has_members && !among(SAMPLES, &name);
            scan.has_own |= inside.has_own;
            scan.offers.extend(inside.offers);
        }
        scan
    }

    /// A folder with no manifest passes for a package if it has a `skills/`, and a collection may
    /// have one too. In doubt it is a package, since all of a package is reviewed.
    fn is_collection(&self) -> bool {
        self.has_members && !self.has_own
    }
}

pub(super) fn is_one_package(root: &Dir) -> bool {
    found(root, "")
        .is_some_and(|it| is_declared(root, "", Some(&it)) || !Scan::of(root, "").is_collection())
}

/// A broken package is offered under its folder's name, so that whoever opens it hears why.
pub(super) fn found(root: &Dir, path: &str) -> Option<Offer> {
    let files = Files(root.open_dir(format!("./{path}")).ok()?.into());
    let has_manifest =
        FOLDERS.iter().any(|it| files.find(&format!("{}/plugin.json", it.0)).is_some());
    let package = match Package::open(files.0, split(path).1) {
        Err(PackageError::NotAPackage) => return None,
        opened => opened.ok(),
    };
    let package = package.as_ref();
    Some(Offer {
        name: package.map_or(split(path).1, Package::name).into(),
        description: package.map_or("", Package::description).into(),
        about: package.map(Package::about).unwrap_or_default(),
        is_expert: package.is_some_and(|it| it.manifest.lead().is_some()),
        place: Place::Inside(path.into()),
        stand_in: None,
        has_manifest,
    })
}

/// Whether the folder says that it is a package, whatever else it holds.
fn is_declared(root: &Dir, path: &str, offer: Option<&Offer>) -> bool {
    offer.is_some_and(|it| it.has_manifest || root.exists(format!("./{path}/SKILL.md")))
}

fn is_own(path: &str) -> bool {
    let (folder, name) = split(path);
    name.rsplit_once('.').is_some_and(|(_, extension)| among(SCRIPTS, extension))
        || (DEFINITIONS.contains(&split(folder).1) && !name.eq_ignore_ascii_case("readme.md"))
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}
