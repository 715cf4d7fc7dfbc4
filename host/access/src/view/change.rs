//! Making and removing names, and setting times and modes.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::SystemTime;

use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, MetadataExt, Permissions, PermissionsExt};
use guildhall_policy::{Action, GuestPath, Limit, Verdict};
use rustix::io::Errno;

use super::facts::{self, Effect};
use super::walk::{LONGEST_PATH, Place, Purpose, Spot};
use super::{Kind, Node, OpenOptions, Stat, View, rename};
use crate::journal::Expected;
use crate::{AccessError, AccessResult, Change, Identity};

/// A time that is not given stays as it is.
#[derive(Clone, Copy, Debug)]
pub struct Times {
    pub accessed: Option<SystemTime>,
    pub modified: Option<SystemTime>,
}

impl View {
    /// The directory does not get the permission bits in `umask`, except those of its owner.
    pub fn create_folder(&self, base: &GuestPath, path: &str, umask: u32) -> AccessResult<()> {
        let _guard = rename::hold_still();
        let path = path.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(path);
        let place = self.walk(base, path, Purpose::Write, false)?;
        // `mkdir -p` tries every folder on its way, and must hear that they exist.
        let Spot::Named { parent, found: None } = place.spot else {
            return Err(Errno::EXIST.into());
        };
        // A grant or an approval of something that is not there yet includes making the way to it.
        let approved = self.approved().filter_map(|question| match &question.action {
            Action::Write(path) => Some(path),
            _ => None,
        });
        let leads_to = |path: &GuestPath| {
            path.is_within(&place.path)
                && self.verdict(&Action::Write(path.clone())) == Verdict::Allow
        };
        let _layout = facts::lock_layout(&place.path);
        if !approved.chain(self.rights().writable()).any(leads_to) {
            self.check_write(&place.path, Effect::Relocate)?;
        }
        let name = self.hold(Limit::Files)?;
        let _change = self.begin_change()?;
        self.change_paths(&[(&place.path, Expected::Created)], || {
            parent
                .create_dir_with(place.path.name(), DirBuilder::new().mode(0o777 & !umask | 0o700))
        })?;
        self.account(&Stat::from(&parent.symlink_metadata(place.path.name())?), Some(name));
        self.changed(Change::MadeFolder, &place.path);
        Ok(())
    }

    pub(super) fn create_folders(&self, path: &GuestPath) -> AccessResult<()> {
        let mut folder = GuestPath::root();
        for name in path.as_str().split('/') {
            folder = folder.join(name);
            match self.create_folder(&folder, folder.as_str(), 0) {
                Err(AccessError::Io(error)) if error.kind() == ErrorKind::AlreadyExists => {}
                made => made?,
            }
        }
        Ok(())
    }

    pub fn remove_file(&self, base: &GuestPath, path: &str) -> AccessResult<()> {
        self.remove(base, path, |parent, name| parent.remove_file(name))
    }

    pub fn remove_folder(&self, base: &GuestPath, path: &str) -> AccessResult<()> {
        self.remove(base, path, |parent, name| parent.remove_dir(name))
    }

    fn remove(
        &self,
        base: &GuestPath,
        path: &str,
        remove: impl Fn(&Dir, &str) -> std::io::Result<()>,
    ) -> AccessResult<()> {
        let _guard = rename::hold_still();
        let place = self.walk(base, path, Purpose::Write, false)?;
        let found = match &place.spot {
            Spot::Named { found, .. } => Some(found.as_ref().ok_or(Errno::NOENT)?),
            _ => None,
        };
        let parent = self.writable_parent(&place, Effect::Relocate)?;
        if found.is_some_and(|metadata| metadata.is_symlink()) {
            self.check_link_change(&place.path)?;
        }
        let _change = self.begin_change()?;
        self.change_paths(&[(&place.path, Expected::Absent)], || {
            remove(&parent, place.path.name())
        })?;
        found.into_iter().for_each(|metadata| self.close_account(Identity::of(metadata)));
        self.changed(Change::Removed, &place.path);
        Ok(())
    }

    pub fn set_times(
        &self,
        base: &GuestPath,
        path: &str,
        follow: bool,
        times: Times,
    ) -> AccessResult<()> {
        let guard = rename::hold_still();
        let place = self.walk(base, path, Purpose::Write, follow)?;
        let (parent, name) = match &place.spot {
            Spot::Named { found: None, .. } => return Err(Errno::NOENT.into()),
            Spot::Named { parent, .. } => (parent, place.path.name()),
            Spot::Folder(folder) => (folder, "."),
            Spot::Imaginary | Spot::Device(_) => return self.check(&Action::Write(place.path)),
        };
        self.check(&Action::Write(place.path.clone()))?;
        let file = match &place.spot {
            Spot::Named { found, .. } => found.as_ref().filter(|metadata| metadata.is_file()),
            _ => None,
        };
        if file.is_some_and(|metadata| metadata.nlink() > 1) {
            // Opening it for writing gives it an inode of its own.
            drop(guard);
            let options = OpenOptions { write: true, ..OpenOptions::default() };
            return match self.open(&place.path, place.path.as_str(), options)? {
                Node::File { file, .. } => Ok(file.set_times(times)?),
                _ => Err(Errno::INVAL.into()),
            };
        }
        let [accessed, modified] = [times.accessed, times.modified].map(|time| {
            time.map(|time| SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(time)))
        });
        // The times of directories and links are not journalled.
        let journalled = file.map(|metadata| (&place.path, Expected::Size(metadata.len())));
        let _change = self.begin_change()?;
        self.change_paths(journalled.as_slice(), || {
            parent.set_symlink_times(name, accessed, modified)
        })
    }

    /// Sets the permission bits of a regular file or a directory, short of locking its owner out or
    /// letting others write.
    pub fn set_mode(&self, base: &GuestPath, path: &str, mode: u32) -> AccessResult<()> {
        let now = self.stat(base, path, true)?;
        let owner_bits = if now.kind == Kind::Folder { 0o700 } else { 0o600 };
        let mode = mode & (0o755 | now.mode) | now.mode & owner_bits;
        if now.mode == mode || !matches!(now.kind, Kind::File | Kind::Folder) {
            return Ok(());
        }
        if now.kind == Kind::Folder {
            return self.set_directory_mode(base, path, mode);
        }
        let options = OpenOptions { write: true, follow: true, ..OpenOptions::default() };
        if let Node::File { file, .. } = self.open(base, path, options)? {
            file.set_mode(mode)?;
        }
        Ok(())
    }

    fn set_directory_mode(&self, base: &GuestPath, path: &str, mode: u32) -> AccessResult<()> {
        let _guard = rename::hold_still();
        let resolved = self.walk(base, path, Purpose::Write, true)?;
        self.check(&Action::Write(resolved.path.clone()))?;
        // The root of a mount belongs to the operator.
        let is_mount_root = self.shared.mounts.at(&resolved.path).is_some();
        let directory = self.enter(&resolved)?.filter(|_| !is_mount_root).ok_or(Errno::PERM)?;
        let special_bits = directory.dir_metadata()?.mode() & 0o7000;
        let _change = self.begin_change()?;
        self.change_paths(&[(&resolved.path, Expected::Any)], || {
            directory.set_permissions(".", Permissions::from_mode(mode | special_bits))
        })?;
        self.changed(Change::Wrote, &resolved.path);
        Ok(())
    }

    /// Refuses to make a link. One could lead the user's other programs out of the workspace.
    pub fn refuse_link(&self, base: &GuestPath, path: &str) -> AccessError {
        if path.len() > LONGEST_PATH {
            return Errno::NAMETOOLONG.into();
        }
        self.forbid(Action::Write(base.join(path)), "guests create no links")
    }

    /// The folder in which a place's name may be changed.
    pub(super) fn writable_parent(&self, place: &Place, effect: Effect) -> AccessResult<Arc<Dir>> {
        self.check_write(&place.path, effect)?;
        match &place.spot {
            Spot::Named { parent, .. } => Ok(parent.clone()),
            _ => Err(Errno::BUSY.into()),
        }
    }
}
