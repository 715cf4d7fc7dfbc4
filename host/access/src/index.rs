//! What makes a path hidden or protected from elsewhere: a link to it, or a configuration that names it.
//!
//! Neither can be seen from the path itself, so the user's directories are scanned when a member
//! first uses one. A guest can create no link and change no such configuration, so a scan is only
//! outdated by the user's own work, and is repeated as often as is cheap.

mod git_config;
mod marks;
mod scan;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use guildhall_policy::{GuestPath, PathFacts};

use self::marks::{Mark, MarkedPaths, Marks};
pub(crate) use self::scan::list_files;
use crate::view::lock;
use crate::{Identity, Mounts};

/// A scan is repeated once it is this many times older than it took.
const RESCAN_FACTOR: u32 = 50;

/// Returns whether a rule applies to a path, or to something beneath it, because of that path.
pub(crate) type RestrictionTest<'a> = &'a dyn Fn(&GuestPath) -> bool;

/// Host files outside the mounts that can refer to files inside them.
#[derive(Clone, Default)]
pub struct UserFiles {
    /// The user's home directory.
    pub home: Option<PathBuf>,
    /// The system's and the user's git configuration files.
    pub git_configs: Vec<PathBuf>,
    /// The policy files and ceilings that Guildhall has used.
    pub policy_files: Vec<PathBuf>,
    /// The files from which those policies read secrets.
    pub secret_files: Vec<PathBuf>,
}

/// The names of each file that has several hard links.
type HardLinks = HashMap<Identity, Vec<Mark>>;

/// The scans of a set of mounts, which members share.
#[derive(Default)]
pub(crate) struct Scans {
    marks: Cached<Vec<MarkedPaths>>,
    hard_links: Cached<HardLinks>,
}

/// The part of the scans that restricts one member. Most links restrict nothing and are left out, so
/// a look-up does not slow down with their number.
#[derive(Default)]
pub(crate) struct Index {
    marks: Derived<Vec<MarkedPaths>, Marks>,
    hard_links: Derived<HardLinks, HashMap<Identity, PathFacts>>,
}

/// A value with the time at which it expires.
#[derive(Default)]
struct Cached<T>(Mutex<Option<(Arc<T>, Instant)>>);

/// A value with the source from which it was computed.
#[derive(Default)]
struct Derived<S, T>(Mutex<Option<(Arc<S>, Arc<T>)>>);

impl Index {
    /// Returns the facts about `path` that do not depend on what is there.
    pub(crate) fn get_path_facts(
        &self,
        mounts: &Mounts,
        is_restricted: RestrictionTest<'_>,
        path: &GuestPath,
    ) -> PathFacts {
        let scan = mounts.scans.marks.get_or_compute(|| scan::find_marks(mounts));
        self.marks.get_or_derive(scan, |scan| Marks::select(scan, is_restricted)).get_facts(path)
    }

    /// Returns the facts that follow from the names of a file with several hard links.
    pub(crate) fn get_hard_link_facts(
        &self,
        mounts: &Mounts,
        is_restricted: RestrictionTest<'_>,
        identity: Identity,
    ) -> PathFacts {
        let collect_facts = |names: &[Mark]| {
            let mut facts = PathFacts::default();
            for name in names {
                match name {
                    Mark::Alias(path) => {
                        let other = self.get_path_facts(mounts, is_restricted, path);
                        facts.aliases.extend(other.aliases);
                        facts.aliases.extend(is_restricted(path).then(|| path.clone()));
                        facts.hidden_because = facts.hidden_because.or(other.hidden_because);
                    }
                    Mark::Hidden(reason) => facts.hidden_because = Some(reason.clone()),
                    Mark::ExternalName { .. } | Mark::Protected(_) => {}
                }
            }
            facts
        };
        let scan = mounts.scans.hard_links.get_or_compute(|| scan::find_hard_links(mounts));
        let restricted = self.hard_links.get_or_derive(scan, |scan| {
            let all = scan.iter().map(|(identity, names)| (*identity, collect_facts(names)));
            all.filter(|(_, facts)| *facts != PathFacts::default()).collect()
        });
        restricted.get(&identity).cloned().unwrap_or_default()
    }
}

impl<T> Cached<T> {
    fn get_or_compute(&self, compute: impl FnOnce() -> T) -> Arc<T> {
        let mut cached = lock(&self.0);
        let start = Instant::now();
        if let Some((value, _)) = cached.as_ref().filter(|(_, expiry)| start < *expiry) {
            return value.clone();
        }
        let value = Arc::new(compute());
        *cached = Some((value.clone(), start + start.elapsed() * RESCAN_FACTOR));
        value
    }
}

impl<S, T> Derived<S, T> {
    fn get_or_derive(&self, source: Arc<S>, derive: impl FnOnce(&S) -> T) -> Arc<T> {
        let mut derived = lock(&self.0);
        derived.take_if(|(known, _)| !Arc::ptr_eq(known, &source));
        let (_, value) = derived.get_or_insert_with(|| (source.clone(), Arc::new(derive(&source))));
        value.clone()
    }
}
