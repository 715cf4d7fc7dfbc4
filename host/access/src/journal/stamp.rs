//! Metadata that identifies one version of a file without reading it.

use std::fs::File;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{Metadata, MetadataExt};
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

/// Any change to a file changes its stamp, because no program can set the inode's change time.
///
/// Stamps are stored, so the serialised form is a file format. The device number is left out,
/// because it can differ after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub(super) inode: u64,
    pub(super) mode: u64,
    pub(super) size: u64,
    /// In nanoseconds since 1970, wrapping.
    pub(super) modified: u64,
    /// For a directory this is its creation time: the other times change with its entries.
    pub(super) changed: u64,
}

impl Stamp {
    pub(super) const ABSENT: Self = Self { inode: 0, mode: 0, size: 0, modified: 0, changed: 0 };
    /// Matches no file. It marks a version to which someone else contributed.
    pub(super) const MIXED: Self = Self { size: u64::MAX, ..Self::ABSENT };

    pub(super) fn from_metadata(metadata: &Metadata) -> Self {
        let stamp = Self { inode: metadata.ino(), mode: metadata.mode().into(), ..Self::ABSENT };
        if metadata.is_dir() {
            let created = metadata.created().map_or(0, |time| to_nanoseconds(time.into_std()));
            return Self { changed: created, ..stamp };
        }
        let combine = |seconds: i64, nanoseconds: i64| {
            seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds).cast_unsigned()
        };
        Self {
            size: metadata.len(),
            modified: combine(metadata.mtime(), metadata.mtime_nsec()),
            changed: combine(metadata.ctime(), metadata.ctime_nsec()),
            ..stamp
        }
    }

    pub(super) fn from_file(file: &File) -> io::Result<Self> {
        Metadata::from_file(file).map(|metadata| Self::from_metadata(&metadata))
    }

    pub(super) fn is_file(self) -> bool {
        FileType::from_raw_mode(self.mode as _) == FileType::RegularFile
    }

    /// Returns whether two stamps of directories are of the same one, whatever its mode.
    pub(super) fn is_same_directory(self, other: Self) -> bool {
        Self { mode: other.mode, ..self } == other
    }

    /// Returns whether two stamps of files are of the same contents, whatever the file's name.
    pub(super) fn has_same_contents(self, other: Self) -> bool {
        (self.inode, self.size, self.modified) == (other.inode, other.size, other.modified)
    }
}

pub(super) fn to_nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |duration| duration.as_nanos() as u64)
}
