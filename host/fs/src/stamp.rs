//! Evidence that a file has not changed, at the cost of one `stat`.

use std::fmt;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// A file's inode, size and status change time. Every write updates that time, and no system call
/// can set it. The device number is left out, because it can differ after a reboot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    inode: u64,
    size_bytes: u64,
    ctime_seconds: i64,
    ctime_nanoseconds: i64,
}

impl From<&Metadata> for FileStamp {
    fn from(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size_bytes: metadata.size(),
            ctime_seconds: metadata.ctime(),
            ctime_nanoseconds: metadata.ctime_nsec(),
        }
    }
}

/// The stored form. Its width is fixed, so one stamp can overwrite another in place.
impl fmt::Display for FileStamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { inode, size_bytes, ctime_seconds, ctime_nanoseconds } = self;
        write!(formatter, "{inode:020}:{size_bytes:020}:{ctime_seconds:020}.{ctime_nanoseconds:09}")
    }
}
