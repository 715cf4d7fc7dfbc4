//! Which host folders a member sees, and where.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, Metadata, MetadataExt};
use guildhall_policy::GuestPath;

use crate::index::{Scans, UserFiles};

/// An open folder of the host. [`crate::ambient`] makes one.
#[derive(Clone, Debug)]
pub struct HostFolder {
    pub(crate) dir: Arc<Dir>,
    pub(crate) path: PathBuf,
}

impl HostFolder {
    pub fn dir(&self) -> &Arc<Dir> {
        &self.dir
    }

    /// The canonical path, for showing to people.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub device: u64,
    pub inode: u64,
}

impl Identity {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

#[derive(Clone)]
pub(crate) struct Mount {
    pub(crate) at: GuestPath,
    pub(crate) folder: HostFolder,
    /// Whether it is the user's own, so that changes go into the journal.
    pub(crate) journalled: bool,
}

/// One host folder under two guest paths.
pub(crate) struct Overlap {
    pub(crate) at: GuestPath,
    pub(crate) in_workspace: GuestPath,
}

impl Overlap {
    /// Whether it is a package inside the workspace, and not the workspace inside a package.
    pub(crate) fn is_package(&self) -> bool {
        self.in_workspace != GuestPath::workspace()
    }
}

/// A member's mounts. The folders above them, and `/dev`, exist only in the view.
#[derive(Clone, Default)]
pub struct Mounts {
    pub(crate) list: Vec<Mount>,
    pub(crate) private: Vec<Identity>,
    pub(crate) user_files: Arc<UserFiles>,
    /// Host paths that are written only with approval, each with the reason as a clause.
    pub(crate) protected: Vec<(PathBuf, &'static str)>,
    /// Shared by the clones that have the same directories of the user's.
    pub(crate) scans: Arc<Scans>,
}

impl Mounts {
    #[must_use]
    pub fn with(mut self, at: GuestPath, folder: HostFolder) -> Self {
        self.list.push(Mount { at, folder, journalled: false });
        self
    }

    /// Adds a folder of the user's own. Nothing in it changes before its original is kept.
    #[must_use]
    pub fn with_journalled(mut self, at: GuestPath, folder: HostFolder) -> Self {
        self.list.push(Mount { at, folder, journalled: true });
        Self { scans: Arc::default(), ..self }
    }

    /// Names the files outside the mounts that can hide or protect files inside them.
    #[must_use]
    pub fn with_user_files(self, user_files: UserFiles) -> Self {
        Self { user_files: Arc::new(user_files), scans: Arc::default(), ..self }
    }

    /// Protects the absolute host `path` wherever it is writable. `reason` is a clause.
    #[must_use]
    pub fn protecting(mut self, path: PathBuf, reason: &'static str) -> Self {
        self.protected.push((path, reason));
        Self { scans: Arc::default(), ..self }
    }

    /// Returns the guest path of a host path in one of the user's directories.
    pub(crate) fn find_guest_path(&self, host_path: &Path) -> Option<GuestPath> {
        self.list.iter().filter(|mount| mount.journalled).find_map(|mount| {
            Some(mount.at.join(host_path.strip_prefix(&mount.folder.path).ok()?.to_str()?))
        })
    }

    /// Hides one of Guildhall's own files or folders wherever it turns up inside a mount.
    #[must_use]
    pub fn hiding(mut self, private: Vec<Identity>) -> Self {
        self.private.extend(private);
        self
    }

    /// Where a package's mount shows files of the workspace.
    pub(crate) fn overlaps(&self) -> Vec<Overlap> {
        let Some(workspace) = self.at(&GuestPath::workspace()) else { return Vec::new() };
        let inside = |inner: &Mount, outer: &Mount| {
            let rest = inner.folder.path.strip_prefix(&outer.folder.path).ok()?;
            Some(outer.at.join(&rest.to_string_lossy()))
        };
        let overlap = |package: &Mount| match inside(workspace, package) {
            Some(at) => Some(Overlap { at, in_workspace: workspace.at.clone() }),
            None => {
                Some(Overlap { at: package.at.clone(), in_workspace: inside(package, workspace)? })
            }
        };
        let packages = self.list.iter().filter(|mount| mount.at.is_within(&GuestPath::experts()));
        packages.filter_map(overlap).collect()
    }

    /// The mount that holds `path`, and the path below it.
    pub(crate) fn holding<'a>(&self, path: &'a GuestPath) -> Option<(&Mount, &'a str)> {
        self.list.iter().find_map(|mount| Some((mount, path.below(&mount.at)?)))
    }

    pub(crate) fn at(&self, path: &GuestPath) -> Option<&Mount> {
        self.list.iter().find(|mount| mount.at == *path)
    }

    /// The names in a folder that exists only in the view. It is empty for any other path.
    pub(crate) fn names_in(&self, folder: &GuestPath) -> Vec<String> {
        let dev = GuestPath::dev();
        let points = self.list.iter().map(|mount| &mount.at).chain([&dev]);
        let below = points.filter_map(|at| at.below(folder)?.split('/').next());
        let mut names: Vec<_> = below.filter(|name| !name.is_empty()).map(String::from).collect();
        names.sort();
        names.dedup();
        names
    }
}
