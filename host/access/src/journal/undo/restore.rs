//! Recreating one stored state at its path.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, fchown};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use crate::attributes::write_attributes;
use crate::journal::state::time;
use crate::journal::{Originals, State};

/// The name is constant, so that a restarted undo removes the draft of an interrupted one.
const DRAFT_NAME: &str = ".guildhall-undo-6f1c0b7e.tmp";

/// A file or link under a temporary name. It is renamed into place, so it is never there in part.
pub(super) struct Draft<'a> {
    parent: &'a Dir,
}

impl<'a> Draft<'a> {
    /// Creates the file or link that `state` describes. A file also keeps the extended attributes
    /// that have been added to `current`, the one that it replaces.
    pub(super) fn create(
        parent: &'a Dir,
        state: &State,
        current: &State,
        originals: &Originals,
    ) -> io::Result<Self> {
        drop(parent.remove_file(DRAFT_NAME));
        let draft = Self { parent };
        match state {
            State::Link { target } => parent.symlink_contents(target, DRAFT_NAME)?,
            State::File { sha256, mode, owner, modified, attributes, .. } => {
                let mut original = originals.open(sha256)?;
                let mut options = OpenOptions::new();
                options.write(true).create_new(true).mode(0o600);
                let mut file = parent.open_with(DRAFT_NAME, &options)?.into_std();
                io::copy(&mut original, &mut file)?;
                if let State::File { attributes, .. } = current {
                    write_attributes(&file, attributes)?;
                }
                write_attributes(&file, attributes)?;
                set_access(&file, *mode, *owner)?;
                file.set_modified(time(*modified))?;
            }
            State::Absent | State::Folder { .. } => return Err(io::ErrorKind::InvalidInput.into()),
        }
        Ok(draft)
    }

    pub(super) fn rename_to(self, name: &str) -> io::Result<()> {
        self.parent.rename(DRAFT_NAME, self.parent, name)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        drop(self.parent.remove_file(DRAFT_NAME));
    }
}

/// Creates the directory `name` if it is absent, and sets its mode and owner.
pub(super) fn restore_directory(
    parent: &Dir,
    name: &str,
    mode: u32,
    owner: (u32, u32),
) -> io::Result<()> {
    if !parent.symlink_metadata(name).is_ok_and(|metadata| metadata.is_dir()) {
        parent.create_dir(name)?;
    }
    set_access(&parent.open(name)?.into_std(), mode, owner)
}

fn set_access(file: &File, mode: u32, (user, group): (u32, u32)) -> io::Result<()> {
    // Only root may give a file away. Anyone else's copy stays their own.
    drop(fchown(file, Some(user), Some(group)));
    file.set_permissions(Permissions::from_mode(mode))
}
