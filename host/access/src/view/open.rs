//! Opening a file.

use std::fs::File;
use std::io::{self, ErrorKind, Seek};
use std::sync::Arc;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptionsExt};
use guildhall_policy::{Action, GuestPath, Limit};
use rustix::io::Errno;

use super::file::Writer;
use super::replace::Draft;
use super::walk::{PRIVATE, Purpose, Spot};
use super::{Node, OpenFile, Stat, View, facts, rename};
use crate::journal::Expected;
use crate::{AccessError, AccessResult, Change};

pub(super) const SPECIAL: &str = "it is a FIFO, socket or device of the host";

#[derive(Clone, Copy, Debug, Default)]
pub struct OpenOptions {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    /// Fail unless it is a folder.
    pub folder: bool,
    /// Follow a link in the last name.
    pub follow: bool,
    /// The permission bits that a created file does not get, besides those of the host's umask.
    pub umask: u32,
}

impl OpenOptions {
    pub const READ: Self = Self {
        read: true,
        write: false,
        create: false,
        exclusive: false,
        truncate: false,
        folder: false,
        follow: true,
        umask: 0,
    };

    fn changes(self) -> bool {
        self.write || self.create || self.truncate
    }
}

impl View {
    pub fn open(&self, base: &GuestPath, path: &str, options: OpenOptions) -> AccessResult<Node> {
        let _guard = options.changes().then(rename::hold_still);
        let purpose = if options.changes() { Purpose::Write } else { Purpose::Read };
        let exclusive = options.create && options.exclusive;
        if options.create && path.ends_with('/') {
            self.walk(base, path.trim_end_matches('/'), purpose, false)?;
            return Err(Errno::ISDIR.into());
        }
        let place = self.walk(base, path, purpose, options.follow && !exclusive)?;
        let (parent, found) = match place.spot {
            Spot::Device(_) if options.folder => return Err(Errno::NOTDIR.into()),
            Spot::Device(device) => return Ok(Node::Device(device)),
            Spot::Named { parent, found } if !found.as_ref().is_some_and(Metadata::is_dir) => {
                (parent, found)
            }
            _ if exclusive => return Err(Errno::EXIST.into()),
            _ if options.changes() => return Err(Errno::ISDIR.into()),
            _ => return Ok(Node::Folder(place.path)),
        };
        match &found {
            None if !options.create => return Err(Errno::NOENT.into()),
            None if options.folder => return Err(Errno::ISDIR.into()),
            Some(_) if exclusive => return Err(Errno::EXIST.into()),
            Some(found) if found.is_symlink() => return Err(Errno::LOOP.into()),
            Some(_) if options.folder => return Err(Errno::NOTDIR.into()),
            // Opening a device can have effects, even if it is closed at once.
            Some(found) if !found.is_file() => {
                return Err(self.forbid(Action::Read(place.path), SPECIAL));
            }
            _ => {}
        }
        let _layout = options.create.then(|| facts::lock_layout(&place.path));
        if options.read || !options.changes() {
            self.check(&Action::Read(place.path.clone()))?;
        }
        if options.changes() {
            self.check(&Action::Write(place.path.clone()))?;
        }
        let _handle = self.hold_handle()?;
        if !options.changes() {
            let file = self.open_regular(&parent, &place.path, options)?;
            let file = OpenFile { file, writer: None, _handle };
            return Ok(Node::File { file, path: place.path });
        }
        let path = place.path;
        let mut name = found.is_none().then(|| self.hold(Limit::Files)).transpose()?;
        let created = name.as_ref().map(|_| self.create_regular(&parent, &path, options));
        let mut file = match created {
            // Another program has just created it.
            Some(Err(AccessError::Io(error)))
                if error.kind() == ErrorKind::AlreadyExists && !exclusive =>
            {
                name = None;
                self.open_regular(&parent, &path, options)?
            }
            Some(created) => created?,
            None => self.open_regular(&parent, &path, options)?,
        };
        let mut stat = Stat::of_file(&file)?;
        if stat.links > 1 {
            file = self.unshare(&parent, &path, &file)?;
            stat = Stat::of_file(&file)?;
        }
        let journal_path = self.get_journal_path(&path);
        let writer = Writer {
            view: Self { approved: None, ..self.clone() },
            is_audited: name.is_some().into(),
            account: self.account(&stat, name),
            path: path.clone(),
            journal_path: match &self.context().journal {
                Some(journal) => journal.add_writer(stat.identity, journal_path),
                None => Arc::new(journal_path.into()),
            },
        };
        let file = OpenFile { file, writer: Some(writer), _handle };
        if options.truncate && stat.size > 0 {
            file.set_len(0)?;
        }
        Ok(Node::File { file, path })
    }

    /// Opens the last name of `path`, which is already judged. It may have been swapped since, so
    /// the open neither follows nor waits, and what it opened is checked before it is used.
    pub(super) fn open_regular(
        &self,
        parent: &Dir,
        path: &GuestPath,
        options: OpenOptions,
    ) -> AccessResult<File> {
        let purpose = if options.changes() { Purpose::Write } else { Purpose::Read };
        self.open_regular_for(purpose, parent, path, options.changes())
    }

    /// As [`Self::open_regular`]. What hides the file is reported as a denial of `purpose`.
    pub(super) fn open_regular_for(
        &self,
        purpose: Purpose,
        parent: &Dir,
        path: &GuestPath,
        is_writable: bool,
    ) -> AccessResult<File> {
        // The contents are examined, so it is always open for reading.
        let mut flags = cap_std::fs::OpenOptions::new();
        flags.read(true).write(is_writable).follow(FollowSymlinks::No).nonblock(true);
        let file = parent.open_with(path.name(), &flags)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(self.forbid(Action::Read(path.clone()), SPECIAL));
        }
        if self.is_private(&metadata) {
            return Err(self.forbid(Action::Read(path.clone()), PRIVATE));
        }
        let file = file.into_std();
        let user_path = match self.find_journalled_mount(path) {
            Some(_) => Some(path.clone()),
            None => self.in_workspace(path),
        };
        if let Some(path) = user_path
            && let Some(facts) = self.get_file_facts(&path, &file, &metadata)?
        {
            self.enforce(self.evaluate(&purpose.on(path), &facts))?;
        }
        Ok(file)
    }

    fn create_regular(
        &self,
        parent: &Dir,
        path: &GuestPath,
        options: OpenOptions,
    ) -> AccessResult<File> {
        let mut flags = cap_std::fs::OpenOptions::new();
        flags.read(true).write(true).create_new(true).mode(0o666 & !options.umask | 0o600);
        let _change = self.begin_change()?;
        let create = || parent.open_with(path.name(), &flags);
        let file = self.change_paths(&[(path, Expected::Created)], create)?;
        self.changed(Change::Wrote, path);
        Ok(file.into_std())
    }

    /// Gives `path` a copy of its own, because its other hard links may be outside the grant.
    fn unshare(&self, parent: &Dir, path: &GuestPath, mut shared: &File) -> AccessResult<File> {
        let _change = self.begin_change()?;
        let (mut draft, _) = Draft::create(parent, Some(shared))?;
        let size = io::copy(&mut shared, &mut draft.file)?;
        draft.file.set_modified(shared.metadata()?.modified()?)?;
        draft.file.rewind()?;
        self.change_paths(&[(path, Expected::Size(size))], || draft.rename_to(path.name()))?;
        Ok(draft.file.try_clone()?)
    }
}
