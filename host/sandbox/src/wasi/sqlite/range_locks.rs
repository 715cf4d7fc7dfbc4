//! Byte-range locks that belong to an open file description.
//!
//! They conflict with the `F_SETLK` locks of native programs. Unlike those, they also conflict with
//! each other inside this process, and survive the closing of another descriptor of the file.

use std::io;
use std::ops::{Deref, Range};
use std::os::fd::AsRawFd;

use guildhall_access::OpenFile;

use super::{Error, SqliteResult};

const WHOLE_FILE: Range<u64> = 0..i64::MAX as u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LockType {
    Shared,
    /// Needs a file that is open for writing.
    Exclusive,
    Unlocked,
}

/// An open file whose locks are released when it is dropped.
pub(super) struct LockableFile(pub(super) OpenFile);

impl LockableFile {
    /// Fails with [`Error::Busy`] if another open file holds a conflicting lock on `range`.
    pub(super) fn set_lock(&self, range: Range<u64>, lock_type: LockType) -> SqliteResult<()> {
        match self.call_fcntl(libc::F_OFD_SETLK, range, lock_type) {
            Ok(_) => Ok(()),
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                Err(Error::Busy.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Returns the type of a lock that another open file holds on any part of `range`.
    pub(super) fn get_other_lock(&self, range: Range<u64>) -> io::Result<LockType> {
        let lock = self.call_fcntl(libc::F_OFD_GETLK, range, LockType::Exclusive)?;
        let mut lock_types = [LockType::Shared, LockType::Exclusive].into_iter();
        Ok(lock_types.find(|known| known.to_raw() == lock.l_type).unwrap_or(LockType::Unlocked))
    }

    pub(super) fn is_locked_by_other(&self, range: Range<u64>) -> io::Result<bool> {
        Ok(self.get_other_lock(range)? != LockType::Unlocked)
    }

    #[expect(unsafe_code, reason = "rustix has no open file description locks")]
    fn call_fcntl(
        &self,
        command: libc::c_int,
        range: Range<u64>,
        lock_type: LockType,
    ) -> io::Result<libc::flock> {
        let mut lock = libc::flock {
            l_type: lock_type.to_raw(),
            l_whence: libc::SEEK_SET as libc::c_short,
            l_start: range.start as libc::off_t,
            l_len: (range.end - range.start) as libc::off_t,
            l_pid: 0,
        };
        // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
        match unsafe { libc::fcntl(self.file().as_raw_fd(), command, &raw mut lock) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(lock),
        }
    }
}

impl LockType {
    fn to_raw(self) -> libc::c_short {
        (match self {
            Self::Shared => libc::F_RDLCK,
            Self::Exclusive => libc::F_WRLCK,
            Self::Unlocked => libc::F_UNLCK,
        }) as _
    }
}

impl Deref for LockableFile {
    type Target = OpenFile;

    fn deref(&self) -> &OpenFile {
        &self.0
    }
}

impl Drop for LockableFile {
    /// A duplicate of the descriptor would keep the locks after this one is closed. If unlocking
    /// fails, closing the last descriptor still releases them.
    fn drop(&mut self) {
        drop(self.set_lock(WHOLE_FILE, LockType::Unlocked));
    }
}
