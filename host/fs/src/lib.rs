//! Locks, change stamps, permissions and atomic writes for the files in Guildhall's home and cache.
//!
//! This crate knows nothing of what those files hold, and never handles a guest's path.

mod lock;
mod permissions;
mod stamp;
mod wait;

use std::io::{self, Write};
use std::path::Path;

pub use crate::lock::{LockMode, acquire_lock, open_lock_file, try_lock};
pub use crate::permissions::restrict_entries;
pub use crate::stamp::FileStamp;
pub use crate::wait::{LockWait, has_long_lock_wait};

/// Replaces `path` with a synced file of mode 600. A reader sees the old contents or `contents`.
pub fn write_atomic(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut temporary_file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    temporary_file.write_all(contents)?;
    temporary_file.as_file().sync_all()?;
    temporary_file.persist(path)?;
    Ok(())
}
