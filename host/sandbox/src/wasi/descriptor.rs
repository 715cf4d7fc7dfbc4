//! What a guest's file handles are, and how the view's answers read in WASI's terms.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use guildhall_access::{Device, Entry, Identity, Kind, Node, OpenFile, Stat, Times};
use guildhall_policy::GuestPath;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;

use super::errors::FsResult;
use crate::bindings::imports::wasi::filesystem::types::{
    DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
};

pub struct Descriptor {
    pub(super) target: Target,
    pub(super) flags: DescriptorFlags,
}

pub(super) enum Target {
    File(Arc<OpenFile>, GuestPath),
    Folder(GuestPath),
    Device(Device),
}

pub struct Listing {
    pub(super) folder: GuestPath,
    /// What it holds of the host's memory, which counts as the guest's.
    pub(super) bytes: u64,
    pub(super) entries: std::vec::IntoIter<Entry>,
}

impl Descriptor {
    pub(super) fn new(node: Node, flags: DescriptorFlags) -> Self {
        let (target, flags) = match node {
            Node::File { file, path } => (Target::File(Arc::new(file), path), flags),
            // Whether a folder may be changed is judged at each change.
            Node::Folder(path) => {
                (Target::Folder(path), DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY)
            }
            Node::Device(device) => (Target::Device(device), flags),
        };
        Self { target, flags }
    }

    /// The target, if it was opened for `access`.
    pub(super) fn opened_for(&self, access: DescriptorFlags) -> FsResult<&Target> {
        match &self.target {
            Target::Folder(_) => Err(ErrorCode::IsDirectory.into()),
            target if self.flags.contains(access) => Ok(target),
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    pub(super) fn file(&self, access: DescriptorFlags) -> FsResult<&OpenFile> {
        match self.opened_for(access)? {
            Target::File(file, _) => Ok(file),
            _ => Err(ErrorCode::InvalidSeek.into()),
        }
    }
}

pub(super) fn descriptor_type(kind: Kind) -> DescriptorType {
    match kind {
        Kind::File => DescriptorType::RegularFile,
        Kind::Folder => DescriptorType::Directory,
        Kind::Link => DescriptorType::SymbolicLink,
        Kind::Device => DescriptorType::CharacterDevice,
        Kind::Special => DescriptorType::Unknown,
    }
}

pub(super) fn descriptor_stat(stat: Stat) -> DescriptorStat {
    let datetime = |time: SystemTime| {
        let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Some(Datetime { seconds: since.as_secs(), nanoseconds: since.subsec_nanos() })
    };
    DescriptorStat {
        type_: descriptor_type(stat.kind),
        link_count: stat.links,
        size: stat.size,
        data_access_timestamp: datetime(stat.accessed),
        data_modification_timestamp: datetime(stat.modified),
        status_change_timestamp: datetime(stat.modified),
    }
}

/// libc makes an inode number of the lower half alone, so that half holds the device too.
pub(super) fn metadata_hash(Identity { device, inode }: Identity) -> MetadataHashValue {
    MetadataHashValue { lower: inode ^ device.rotate_right(20), upper: device }
}

pub(super) fn file_times(accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<Times> {
    let time = |timestamp| match timestamp {
        NewTimestamp::NoChange => Ok(None),
        NewTimestamp::Now => Ok(Some(SystemTime::now())),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            let since =
                Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanoseconds.into()));
            since
                .and_then(|since| UNIX_EPOCH.checked_add(since))
                .map(Some)
                .ok_or(ErrorCode::Overflow)
        }
    };
    Ok(Times { accessed: time(accessed)?, modified: time(modified)? })
}
