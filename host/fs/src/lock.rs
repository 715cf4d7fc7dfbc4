//! Advisory file locks. Each lasts until its `File` is dropped.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;

use log::Level;

use crate::LockWait;

#[derive(Clone, Copy, Debug)]
pub enum LockMode {
    Shared,
    Exclusive,
}

/// Opens `path` for reading and writing, and creates it with mode 600 if it is missing.
pub fn open_lock_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Returns whether the lock was acquired. It never waits.
pub fn try_lock(file: &File, mode: LockMode) -> io::Result<bool> {
    let result = match mode {
        LockMode::Shared => file.try_lock_shared(),
        LockMode::Exclusive => file.try_lock(),
    };
    match result {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Locks the file at `path`. A long wait is logged at `level`, as [`LockWait`] describes.
pub fn acquire_lock(path: &Path, mode: LockMode, level: Level) -> io::Result<File> {
    let file = open_lock_file(path)?;
    let mut wait = LockWait::new(path, level);
    while !try_lock(&file, mode)? {
        thread::sleep(wait.record_retry());
    }
    Ok(file)
}
