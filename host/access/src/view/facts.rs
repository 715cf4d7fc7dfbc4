//! Finding what hides or protects a path other than its name: links, layout and contents.

use std::fs::File;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use cap_std::fs::{Metadata, MetadataExt};
use guildhall_policy::{Action, GuestPath, NameClass, PathFacts, classify_name, fold};

use super::{View, lock};
use crate::credentials::{detect_credential, detect_credential_in};
use crate::mount::Mount;
use crate::{AccessResult, Identity};

/// Python imports these in place of the source file beside them, and no diff shows what they do.
const COMPILED_EXTENSIONS: [&str; 4] = ["pyc", "pyo", "pyd", "so"];
/// git takes a directory for a repository by these entries, whatever the directory's name.
const REPOSITORY_ENTRIES: [&str; 4] = ["HEAD", "commondir", "objects", "refs"];

/// Without this, two guests could each create one of the last two [`REPOSITORY_ENTRIES`].
static REPOSITORY_LAYOUT: Mutex<()> = Mutex::new(());

/// What a write does to the code at its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// It may put new contents there.
    Modify,
    /// It removes the path, creates a directory there, or moves it together with its directory.
    Relocate,
}

impl View {
    /// Returns whether policy lets the member read a file at `path` that had these `contents`.
    pub fn may_read_contents(&self, path: &GuestPath, contents: &[u8]) -> bool {
        detect_credential(contents).is_none_or(|credential| {
            let mut facts = self.get_link_facts(path);
            facts.hidden_because = Some(format!("it holds {credential}"));
            self.evaluate(&Action::Read(path.clone()), &facts) == guildhall_policy::Verdict::Allow
        })
    }

    pub(super) fn get_facts(&self, action: &Action, effect: Effect) -> PathFacts {
        let (Action::Read(path) | Action::Write(path)) = action else {
            return PathFacts::default();
        };
        let mut facts = self.get_link_facts(path);
        if matches!(action, Action::Write(_)) && facts.protected_because.is_none() {
            let mut paths = [path].into_iter().chain(&facts.aliases);
            let reason = paths.find_map(|path| self.find_layout_protection(path, effect));
            facts.protected_because = reason.map(String::from);
        }
        facts
    }

    pub(super) fn get_link_facts(&self, path: &GuestPath) -> PathFacts {
        let mounts = &self.shared.mounts;
        match mounts.holding(path) {
            Some((mount, relative)) if mount.journalled && !relative.is_empty() => {
                self.shared.index.get_path_facts(mounts, &|path| self.is_restricted(path), path)
            }
            _ => PathFacts::default(),
        }
    }

    /// Returns the facts that hide an open file: its contents, and its other hard links.
    pub(super) fn get_file_facts(
        &self,
        path: &GuestPath,
        file: &File,
        metadata: &Metadata,
    ) -> AccessResult<Option<PathFacts>> {
        let mounts = &self.shared.mounts;
        let has_written =
            || self.context().journal.as_ref().is_some_and(|journal| journal.has_written(file));
        let credential = detect_credential_in(file, metadata.len())?.filter(|_| !has_written());
        if credential.is_none() && metadata.nlink() <= 1 {
            return Ok(None);
        }
        let mut facts = self.get_link_facts(path);
        if metadata.nlink() > 1 {
            let is_restricted = |path: &GuestPath| self.is_restricted(path);
            let linked = self.shared.index.get_hard_link_facts(
                mounts,
                &is_restricted,
                Identity::of(metadata),
            );
            facts.aliases.extend(linked.aliases);
            facts.hidden_because = linked.hidden_because.or(facts.hidden_because);
        }
        let reason = credential.map(|credential| format!("it holds {credential}"));
        facts.hidden_because = reason.or(facts.hidden_because);
        Ok(Some(facts))
    }

    /// Checks moving or removing the symbolic link at `path`, whose name may be all that restricts
    /// the files beneath its target.
    pub(super) fn check_link_change(&self, path: &GuestPath) -> AccessResult<()> {
        if classify_name(path.name()) != NameClass::Parent
            && !self.rights().may_restrict_within(path)
        {
            return Ok(());
        }
        self.check_protected(path, "it is a link that leads to hidden or protected names")
    }

    /// Checks moving a directory to `destination`, given whether it has an entry of some name.
    pub(super) fn check_moved_layout(
        &self,
        destination: &GuestPath,
        has_entry: impl Fn(&str) -> bool,
    ) -> AccessResult<()> {
        match is_repository(has_entry) {
            true => self.check_protected(destination, "git takes the directory for a repository"),
            false => Ok(()),
        }
    }

    /// Returns whether a rule applies to `path`, or to something beneath it, because of that path.
    fn is_restricted(&self, path: &GuestPath) -> bool {
        let relative = self.find_journalled_mount(path).map_or("", |(_, relative)| relative);
        classify_name(relative) != NameClass::Ordinary
            || self.rights().may_restrict_within(path)
            || self.find_layout_protection(path, Effect::Modify).is_some()
    }

    fn check_protected(&self, path: &GuestPath, reason: &str) -> AccessResult<()> {
        if self.find_journalled_mount(path).is_none() {
            return Ok(());
        }
        let facts = PathFacts { protected_because: Some(reason.into()), ..PathFacts::default() };
        self.enforce(self.evaluate(&Action::Write(path.clone()), &facts))
    }

    /// Returns the mount of the user's that holds `path`, and the path below it.
    pub(super) fn find_journalled_mount<'a>(
        &self,
        path: &'a GuestPath,
    ) -> Option<(&Mount, &'a str)> {
        self.shared.mounts.holding(path).filter(|(mount, _)| mount.journalled)
    }

    fn find_layout_protection(&self, path: &GuestPath, effect: Effect) -> Option<&'static str> {
        let (mount, relative) = self.find_journalled_mount(path)?;
        let folded_name = fold(path.name());
        let extension = folded_name.rsplit_once('.').map_or("", |(_, extension)| extension);
        if effect == Effect::Modify && COMPILED_EXTENSIONS.contains(&extension) {
            return Some("Python would import it in place of source code");
        }
        Path::new(relative).ancestors().find_map(|entry| {
            let directory = entry.parent()?;
            let name = entry.file_name()?.to_str()?;
            let exists = |other: &str| {
                fold(name).eq_ignore_ascii_case(other)
                    || mount.folder.dir.symlink_metadata(directory.join(other)).is_ok()
            };
            if is_repository(exists) {
                return Some("git takes the directory for a repository");
            }
            let is_environment = match &*fold(name) {
                "bin" | "etc" | "share" => exists("pyvenv.cfg") || exists("conda-meta"),
                "scripts" => name != "scripts" && exists("pyvenv.cfg"),
                "lib" | "condabin" => exists("conda-meta"),
                _ => false,
            };
            is_environment.then_some("it belongs to a Python environment")
        })
    }
}

/// Must be held from the check until the creation of `path`.
pub(super) fn lock_layout(path: &GuestPath) -> Option<MutexGuard<'static, ()>> {
    let name = fold(path.name());
    let is_layout_entry = REPOSITORY_ENTRIES.iter().any(|entry| name.eq_ignore_ascii_case(entry));
    is_layout_entry.then(|| lock(&REPOSITORY_LAYOUT))
}

fn is_repository(has_entry: impl Fn(&str) -> bool) -> bool {
    let [head, common_directory, objects, references] = REPOSITORY_ENTRIES;
    has_entry(head)
        && (has_entry(common_directory) || (has_entry(objects) && has_entry(references)))
}
