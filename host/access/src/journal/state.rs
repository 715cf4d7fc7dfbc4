//! What is at a path.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use serde::{Deserialize, Serialize};

use super::Stamp;
use super::originals::hash_file;
use crate::HostFolder;
use crate::attributes::{Attributes, read_attributes};

/// States are stored, so their serialised form is a file format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum State {
    Absent,
    File {
        sha256: String,
        size: u64,
        mode: u32,
        /// The user's and the group's ids.
        owner: (u32, u32),
        /// Seconds since 1970, and nanoseconds.
        modified: (i64, i64),
        #[serde(default, skip_serializing_if = "Attributes::is_empty")]
        attributes: Attributes,
    },
    Folder {
        mode: u32,
        owner: (u32, u32),
    },
    Link {
        target: String,
    },
}

/// A path's last name in its folder, reached through no link.
pub(super) struct Target<'a> {
    /// There is none if a name on the way is not a folder.
    pub(super) parent: Option<Arc<Dir>>,
    pub(super) name: &'a str,
    found: Option<Metadata>,
}

impl State {
    /// Whether a person would call them the same: times and owners aside.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { sha256: a, mode: m, .. }, Self::File { sha256: b, mode: n, .. }) => {
                (a, m) == (b, n)
            }
            (Self::Folder { mode: m, .. }, Self::Folder { mode: n, .. }) => m == n,
            _ => self == other,
        }
    }

    pub(super) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

impl<'a> Target<'a> {
    pub(super) fn find(root: &HostFolder, path: &'a str) -> io::Result<Self> {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut parent = root.dir.clone();
        for folder in folders.split('/').filter(|folder| !folder.is_empty()) {
            match parent.open_dir_nofollow(folder) {
                Ok(next) => parent = Arc::new(next),
                Err(error) if look(&parent, folder)?.is_some_and(|it| it.is_dir()) => {
                    return Err(error);
                }
                Err(_) => return Ok(Self { parent: None, name, found: None }),
            }
        }
        Ok(Self { found: look(&parent, name)?, parent: Some(parent), name })
    }

    pub(super) fn get_stamp(&self) -> Stamp {
        self.found.as_ref().map_or(Stamp::ABSENT, Stamp::from_metadata)
    }

    /// Returns the stamp of what is at the path now, and not when it was found.
    pub(super) fn refresh_stamp(&self) -> io::Result<Stamp> {
        let Some(parent) = &self.parent else { return Ok(Stamp::ABSENT) };
        Ok(look(parent, self.name)?.as_ref().map_or(Stamp::ABSENT, Stamp::from_metadata))
    }

    pub(super) fn get_metadata(&self) -> Option<&Metadata> {
        self.found.as_ref()
    }

    /// Reads the state, and fails if the file is modified meanwhile.
    pub(super) fn read_state(&self) -> io::Result<State> {
        let state = self.read_state_with(|error| error, hash_file)?;
        match self.refresh_stamp()? == self.get_stamp() {
            true => Ok(state),
            false => Err(io::Error::other("another program is modifying it")),
        }
    }

    /// `get_digest` reads a regular file, and `convert_error` wraps every other failure.
    pub(super) fn read_state_with<E>(
        &self,
        convert_error: fn(io::Error) -> E,
        get_digest: impl FnOnce(&File) -> Result<String, E>,
    ) -> Result<State, E> {
        let (Some(parent), Some(found)) = (&self.parent, &self.found) else {
            return Ok(State::Absent);
        };
        let (mode, owner) = (found.mode() & 0o7777, (found.uid(), found.gid()));
        Ok(if found.is_dir() {
            State::Folder { mode, owner }
        } else if found.is_symlink() {
            let target = parent.read_link_contents(self.name).map_err(convert_error)?;
            let not_utf8 = |_| convert_error(io::Error::other("its target is not UTF-8"));
            State::Link { target: target.into_os_string().into_string().map_err(not_utf8)? }
        } else {
            let file = self.open().map_err(convert_error)?;
            State::File {
                attributes: read_attributes(&file).map_err(convert_error)?,
                sha256: get_digest(&file)?,
                size: found.len(),
                mode,
                owner,
                modified: (found.mtime(), found.mtime_nsec()),
            }
        })
    }

    pub(super) fn open(&self) -> io::Result<File> {
        let special = || io::Error::other("it is not a regular file, folder or link");
        let is_file = self.found.as_ref().is_some_and(Metadata::is_file);
        let parent = self.parent.as_ref().filter(|_| is_file).ok_or_else(special)?;
        let mut options = OpenOptions::new();
        let file = parent
            .open_with(self.name, options.read(true).follow(FollowSymlinks::No).nonblock(true))?;
        if file.metadata()?.is_file() { Ok(file.into_std()) } else { Err(special()) }
    }
}

fn look(parent: &Dir, name: &str) -> io::Result<Option<Metadata>> {
    match parent.symlink_metadata(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

pub(super) fn get_change_time(found: &Metadata) -> SystemTime {
    time((found.ctime(), found.ctime_nsec()))
}

pub(super) fn time((seconds, nanoseconds): (i64, i64)) -> SystemTime {
    let whole = Duration::from_secs(seconds.unsigned_abs());
    let whole = if seconds < 0 { UNIX_EPOCH - whole } else { UNIX_EPOCH + whole };
    whole + Duration::from_nanos(nanoseconds.unsigned_abs())
}
