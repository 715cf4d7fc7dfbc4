//! What a path can turn out to be.

use std::fs::File;
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{FileType, Metadata, MetadataExt};
use guildhall_policy::GuestPath;

use super::OpenFile;
use crate::Identity;

/// Something opened.
pub enum Node {
    File {
        file: OpenFile,
        path: GuestPath,
    },
    /// A folder is held as its path alone, so each use of it is walked and judged afresh.
    Folder(GuestPath),
    Device(Device),
}

/// A name in `/dev`. The sandbox gives it its meaning; no device of the host is ever opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Null,
    Stdin,
    Stdout,
    Stderr,
    Random,
}

impl Device {
    pub(super) const NAMES: [(&str, Self); 5] = [
        ("null", Self::Null),
        ("stderr", Self::Stderr),
        ("stdin", Self::Stdin),
        ("stdout", Self::Stdout),
        ("urandom", Self::Random),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Device,
    /// A FIFO, socket or device of the host, which cannot be opened.
    Special,
}

impl From<FileType> for Kind {
    fn from(file_type: FileType) -> Self {
        match file_type {
            _ if file_type.is_file() => Self::File,
            _ if file_type.is_dir() => Self::Folder,
            _ if file_type.is_symlink() => Self::Link,
            _ => Self::Special,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub kind: Kind,
    /// As the listing gives it. What exists only in the view has none.
    pub identity: Option<Identity>,
}

#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub kind: Kind,
    pub identity: Identity,
    pub links: u64,
    pub size: u64,
    /// The permission bits.
    pub mode: u32,
    pub accessed: SystemTime,
    pub modified: SystemTime,
}

impl Stat {
    pub fn of_file(file: &File) -> std::io::Result<Self> {
        Metadata::from_file(file).map(|metadata| Self::from(&metadata))
    }

    pub fn of_device(device: Device) -> Self {
        Self::imaginary(Kind::Device, device as u64)
    }

    /// For what exists only in the view. `number` tells it from others of its kind.
    pub(super) fn imaginary(kind: Kind, number: u64) -> Self {
        let identity = Identity { device: u64::MAX - kind as u64, inode: number };
        let mode = if kind == Kind::Folder { 0o755 } else { 0o666 };
        Self { kind, identity, links: 1, size: 0, mode, accessed: UNIX_EPOCH, modified: UNIX_EPOCH }
    }
}

impl From<&Metadata> for Stat {
    fn from(metadata: &Metadata) -> Self {
        Self {
            kind: metadata.file_type().into(),
            identity: Identity::of(metadata),
            links: metadata.nlink(),
            size: metadata.len(),
            mode: metadata.mode() & 0o777,
            accessed: metadata.accessed().map_or(UNIX_EPOCH, |time| time.into_std()),
            modified: metadata.modified().map_or(UNIX_EPOCH, |time| time.into_std()),
        }
    }
}
