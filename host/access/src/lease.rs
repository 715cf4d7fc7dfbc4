//! Keeping a directory from being removed while a handle to it is open.

use std::io;
use std::sync::Arc;

use cap_std::fs::Dir;

use crate::HostFolder;

impl HostFolder {
    /// Reopens the directory with a shared `flock`, which lasts until the last clone of the result
    /// and of its [`Self::dir`] is dropped. Whoever removes the directory takes that lock exclusively.
    pub fn into_leased(self) -> io::Result<Self> {
        // The original is an `O_PATH` descriptor on Linux, which cannot be locked.
        let file = self.dir.open(".")?.into_std();
        file.try_lock_shared()?;
        Ok(Self { dir: Arc::new(Dir::from_std_file(file)), path: self.path })
    }
}
