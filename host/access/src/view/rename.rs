//! Renaming, which changes the path of everything beneath a name and so must judge all of it.

use std::io;
use std::path::Component;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, Permissions, PermissionsExt};
use guildhall_policy::{Action, GuestPath};
use rustix::io::Errno;

use super::facts::Effect;
use super::walk::{MAX_DEPTH, PRIVATE, Purpose, Spot};
use super::{OpenOptions, View};
use crate::journal::Expected;
use crate::{AccessResult, Change, Identity};

/// A file of this size is renamed as a directory is, with no copy in the journal.
const MIN_UNCOPIED_BYTES: u64 = 8 << 20;

/// Without this, one guest could be allowed to create `x/workflows` while another, having found
/// `x` empty, renames it to `.github`.
static PATHS: RwLock<()> = RwLock::new(());

/// Keeps folders from being renamed between a walk and the change that it leads to.
pub(super) fn hold_still() -> RwLockReadGuard<'static, ()> {
    PATHS.read().unwrap_or_else(PoisonError::into_inner)
}

/// One of the entries that a rename moves.
struct MovedEntry {
    from: GuestPath,
    to: GuestPath,
    identity: Identity,
    /// `None` for a directory.
    size: Option<u64>,
}

impl View {
    pub fn rename(&self, from: (&GuestPath, &str), to: (&GuestPath, &str)) -> AccessResult<()> {
        let _guard = PATHS.write().unwrap_or_else(PoisonError::into_inner);
        let into_folder = to.1.ends_with('/');
        let from = self.walk(from.0, from.1, Purpose::Write, false)?;
        let to = self.walk(to.0, to.1, Purpose::Write, false)?;
        if matches!(from.spot, Spot::Named { found: None, .. }) {
            return Err(Errno::NOENT.into());
        }
        let source = self.writable_parent(&from, Effect::Relocate)?;
        let target = self.writable_parent(&to, Effect::Modify)?;
        let moved = source.symlink_metadata(from.path.name())?;
        if into_folder && !moved.is_dir() {
            return Err(Errno::NOTDIR.into());
        }
        // The caller copies instead, so nothing is backed up for a rename that cannot succeed.
        if Identity::of(&source.dir_metadata()?).device
            != Identity::of(&target.dir_metadata()?).device
        {
            return Err(Errno::XDEV.into());
        }
        let journal_paths = self.get_journal_path(&from.path).zip(self.get_journal_path(&to.path));
        let within_root = journal_paths.filter(|(from, to)| from.has_same_root(to));
        let mut entries = Vec::new();
        let stays_in_root = within_root.is_some();
        self.check_move(&source, &moved, (&from.path, &to.path), stays_in_root, &mut entries)?;
        let replaced = match &to.spot {
            Spot::Named { found, .. } => {
                found.as_ref().filter(|it| Identity::of(it) != Identity::of(&moved))
            }
            _ => None,
        };
        if from.path == to.path {
            return Ok(());
        } else if replaced.is_some_and(Metadata::is_symlink) {
            self.check_link_change(&to.path)?;
        }
        let keeps_mode = replaced.filter(|replaced| {
            replaced.is_file() && moved.is_file() && self.has_made(Identity::of(&moved))
        });
        let rename = || {
            keeps_mode
                .map_or(Ok(()), |replaced| inherit_mode(&source, from.path.name(), replaced))?;
            source.rename(from.path.name(), &target, to.path.name())
        };

        let _change = self.begin_change()?;
        let is_large = replaced.is_none() && moved.len() >= MIN_UNCOPIED_BYTES;
        if let Some((source_path, target_path)) = within_root.filter(|_| moved.is_dir() || is_large)
        {
            // The journal's rename has no destination to restore, so an empty one is removed first.
            if replaced.is_some_and(Metadata::is_dir) && !to.path.is_within(&from.path) {
                let remove = || target.remove_dir(to.path.name());
                self.change_paths(&[(&to.path, Expected::Absent)], remove)?;
            }
            self.call_journal(&from.path, |journal, call| {
                journal.rename(call, &source_path, &target_path, None, rename)
            })?;
        } else {
            // To the journal, each entry is removed at one path and created at another.
            let paths = entries.iter().flat_map(|entry| {
                let created = entry.size.map_or(Expected::Any, Expected::Size);
                [(&entry.from, Expected::Any), (&entry.to, created)]
            });
            self.change_paths(&paths.collect::<Vec<_>>(), rename)?;
        }
        replaced.into_iter().for_each(|replaced| self.close_account(Identity::of(replaced)));
        for MovedEntry { from, to, identity, size } in entries {
            if let Some(journal) = &self.context().journal {
                journal.move_writer(identity, || self.get_journal_path(&to));
            }
            self.changed(Change::Removed, &from);
            self.changed(if size.is_some() { Change::Wrote } else { Change::MadeFolder }, &to);
        }
        Ok(())
    }

    /// Everything that moves must be readable and writable where it is, and writable where it goes.
    fn check_move(
        &self,
        parent: &Dir,
        moved: &Metadata,
        (from, to): (&GuestPath, &GuestPath),
        stays_in_root: bool,
        entries: &mut Vec<MovedEntry>,
    ) -> AccessResult<()> {
        self.check_interrupt()?;
        let moves_with_parent = stays_in_root && !entries.is_empty();
        self.check(&Action::Read(from.clone()))?;
        self.check_write(from, Effect::Relocate)?;
        self.check_write(to, if moves_with_parent { Effect::Relocate } else { Effect::Modify })?;
        if self.is_private(moved) {
            return Err(self.forbid(Action::Write(from.clone()), PRIVATE));
        }
        // Outside the user's directories, nothing would hide a credential any more.
        if moved.is_file() && !moves_with_parent && self.find_journalled_mount(from).is_some() {
            self.open_regular(parent, from, OpenOptions::READ)?;
        }
        let size = (!moved.is_dir()).then(|| moved.len());
        let identity = Identity::of(moved);
        entries.push(MovedEntry { from: from.clone(), to: to.clone(), identity, size });
        if moved.is_symlink() {
            // A new name, such as `.github`, would give the link's target that name's power, and a
            // shallower place could make it lead outside.
            let target = parent.read_link_contents(from.name())?;
            let climbs = target.components().filter(|it| *it == Component::ParentDir).count();
            if from.name() != to.name() || (to.depth() < from.depth() && climbs + 2 > to.depth()) {
                return Err(self.refuse_link(to, to.as_str()));
            }
            self.check_link_change(from)?;
        }
        if !moved.is_dir() {
            return Ok(());
        }
        if from.depth().max(to.depth()) > MAX_DEPTH {
            return Err(Errno::NAMETOOLONG.into());
        }
        let directory = self.subfolder(parent, from)?;
        self.check_moved_layout(to, |name| directory.symlink_metadata(name).is_ok())?;
        for entry in directory.entries()? {
            let entry = entry?;
            let name = entry.file_name().into_string().map_err(|_| Errno::ILSEQ)?;
            let paths = (&from.join(&name), &to.join(&name));
            self.check_move(&directory, &entry.metadata()?, paths, stays_in_root, entries)?;
        }
        Ok(())
    }
}

/// A file that is saved by renaming a draft over it keeps its mode: a script stays executable and a
/// private file stays private. Whoever may not read the draft gains no access.
fn inherit_mode(parent: &Dir, name: &str, replaced: &Metadata) -> io::Result<()> {
    let mut options = cap_std::fs::OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let draft = parent.open_with(name, &options)?;
    let metadata = draft.metadata()?;
    // Other links to the draft may be outside the grant.
    if cap_std::fs::MetadataExt::nlink(&metadata) > 1 {
        return Ok(());
    }
    let readable_classes = (metadata.permissions().mode() & 0o044) >> 2;
    let mask = 0o700 | (readable_classes * 0o7);
    draft.set_permissions(Permissions::from_mode(replaced.permissions().mode() & mask))
}
