//! Replacing a file's contents atomically: a draft is written beside it and renamed over it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};

use cap_std::fs::{Dir, OpenOptionsExt};
use guildhall_policy::{Action, GuestPath, Limit};
use rustix::io::Errno;

use super::walk::{Purpose, Spot};
use super::{Node, OpenOptions, Stat, View, facts, lock, rename};
use crate::attributes::{read_attributes, write_attributes};
use crate::journal::Expected;
use crate::{AccessError, AccessResult, Change};

const CREATE: OpenOptions =
    OpenOptions { read: false, write: true, create: true, ..OpenOptions::READ };

/// A file under a temporary name, which is removed unless it has been renamed.
pub(super) struct Draft<'a> {
    parent: &'a Dir,
    name: String,
    pub(super) file: File,
}

impl<'a> Draft<'a> {
    /// Creates an empty draft, with the mode, owner and extended attributes of `model` if given.
    /// The flag is false if this user may not give it that owner.
    pub(super) fn create(parent: &'a Dir, model: Option<&File>) -> io::Result<(Self, bool)> {
        let name = format!(".guildhall-{}.tmp", uuid::Uuid::new_v4());
        let mut options = cap_std::fs::OpenOptions::new();
        options.read(true).write(true).create_new(true);
        options.mode(if model.is_some() { 0o600 } else { 0o666 });
        let file = parent.open_with(&name, &options)?.into_std();
        let draft = Self { parent, name, file };
        let Some(model) = model else { return Ok((draft, true)) };
        let metadata = model.metadata()?;
        let has_owner = fchown(&draft.file, Some(metadata.uid()), Some(metadata.gid())).is_ok();
        write_attributes(&draft.file, &read_attributes(model)?)?;
        draft.file.set_permissions(metadata.permissions())?;
        Ok((draft, has_owner))
    }

    pub(super) fn rename_to(&self, name: &str) -> io::Result<()> {
        self.parent.rename(&self.name, self.parent, name)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        drop(self.parent.remove_file(&self.name));
    }
}

impl View {
    /// Creates or replaces a file's contents, and creates the directories above it. If this fails,
    /// the file is as it was.
    pub fn write(&self, base: &GuestPath, path: &str, contents: &[u8]) -> AccessResult<()> {
        let is_replaced = match self.replace(base, path, contents) {
            Err(error) if error.is_not_found() => {
                // Checked first, so that a refused write leaves no empty directories behind.
                let whole = base.join(path);
                self.check(&Action::Write(whole.clone()))?;
                self.create_folders(&whole.join(".."))?;
                self.replace(base, path, contents)?
            }
            is_replaced => is_replaced?,
        };
        if is_replaced {
            return Ok(());
        }
        let Node::File { file, .. } = self.open(base, path, CREATE)? else {
            return Err(Errno::INVAL.into());
        };
        // The file grows first, so that a full disk or a quota leaves its contents as they were.
        let old_length = file.file().metadata()?.len();
        let (head, tail) = contents.split_at(contents.len().min(old_length as usize));
        file.write_at(tail, old_length).inspect_err(|_| drop(file.set_len(old_length)))?;
        file.write_at(head, 0)?;
        Ok(file.set_len(contents.len() as u64)?)
    }

    /// Returns false if the path cannot be replaced by a rename: it is not a regular file, it is
    /// another user's or a mount point, or its directory is read-only.
    fn replace(&self, base: &GuestPath, path: &str, contents: &[u8]) -> AccessResult<bool> {
        let _guard = rename::hold_still();
        let resolved = self.walk(base, path, Purpose::Write, true)?;
        let Spot::Named { parent, found } = &resolved.spot else { return Ok(false) };
        if path.ends_with('/') || found.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(false);
        }
        let path = &resolved.path;
        let _layout = facts::lock_layout(path);
        self.check(&Action::Write(path.clone()))?;
        let options = OpenOptions { create: false, ..CREATE };
        let old_file =
            found.as_ref().map(|_| self.open_regular(parent, path, options)).transpose()?;
        let name = old_file.is_none().then(|| self.hold(Limit::Files)).transpose()?;
        let old_stat = old_file.as_ref().map(Stat::of_file).transpose()?;
        let old_length = old_stat.map_or(0, |stat| stat.size);
        let length = contents.len() as u64;
        let mut growth = self.context().usage.nothing(Limit::Disk);
        self.charge(&mut growth, Limit::Disk, length.saturating_sub(old_length))?;

        let _change = self.begin_change()?;
        let mut draft = match Draft::create(parent, old_file.as_ref()) {
            Ok((draft, true)) => draft,
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => {
                return Err(error.into());
            }
            _ => return Ok(false),
        };
        draft.file.write_all(contents)?;
        if old_file.is_some() {
            draft.file.sync_data()?;
        }
        match self.change_paths(&[(path, Expected::Size(length))], || draft.rename_to(path.name()))
        {
            Err(AccessError::Io(error)) if error.kind() == io::ErrorKind::ResourceBusy => {
                return Ok(false);
            }
            result => result?,
        }
        self.changed(Change::Wrote, path);
        if let Some(journal) = &self.context().journal {
            journal.add_written_file(&draft.file)?;
        }
        let stat = Stat::of_file(&draft.file)?;
        if let Some(old_stat) = old_stat {
            self.move_account(old_stat.identity, stat.identity);
        }
        let account = self.account(&stat, name);
        let bytes = &mut lock(&account).bytes;
        bytes.absorb(growth);
        bytes.shrink(old_length.saturating_sub(length));
        Ok(true)
    }
}
