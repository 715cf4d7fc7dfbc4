//! An open regular file. Every change to it is charged for, journalled and audited.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use guildhall_policy::{GuestPath, Limit};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::Errno;

use super::{Times, View, lock};
use crate::journal::{WriteKind, WriterPath};
use crate::quota::{Account, Held};
use crate::{AccessError, Change};

/// It has no more access than was judged.
pub struct OpenFile {
    pub(super) file: File,
    pub(super) writer: Option<Writer>,
    pub(super) _handle: [Held; 2],
}

/// What a file that is open for writing needs.
pub(super) struct Writer {
    pub(super) view: View,
    pub(super) account: Arc<Mutex<Account>>,
    /// The path by which it was opened.
    pub(super) path: GuestPath,
    pub(super) journal_path: WriterPath,
    pub(super) is_audited: AtomicBool,
}

impl OpenFile {
    /// For reading, locking and syncing.
    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let end = if bytes.is_empty() { 0 } else { offset.saturating_add(bytes.len() as u64) };
        self.change(WriteKind::Range { start: offset, end }, |file| {
            file.write_all_at(bytes, offset)
        })
    }

    /// One atomic append, so that members who add to one log lose none of each other's lines.
    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.change(WriteKind::Append(bytes.len() as u64), |mut file| {
            let flags = fcntl_getfl(file)?;
            fcntl_setfl(file, flags | OFlags::APPEND)?;
            let written = file.write_all(bytes);
            fcntl_setfl(file, flags)?;
            written
        })
    }

    pub fn set_len(&self, length: u64) -> io::Result<()> {
        self.change(WriteKind::Resize(length), |file| file.set_len(length))
    }

    pub fn set_times(&self, Times { accessed, modified }: Times) -> io::Result<()> {
        let none = std::fs::FileTimes::new();
        let times = accessed.map_or(none, |time| none.set_accessed(time));
        let times = modified.map_or(times, |time| times.set_modified(time));
        self.change(WriteKind::Metadata, |file| file.set_times(times))
    }

    pub(super) fn set_mode(&self, mode: u32) -> io::Result<()> {
        self.change(WriteKind::Metadata, |file| file.set_permissions(Permissions::from_mode(mode)))
    }

    fn change(
        &self,
        kind: WriteKind,
        operation: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<()> {
        let writer = self.writer.as_ref().ok_or(Errno::BADF)?;
        let view = &writer.view;
        let _change = view.begin_change()?;
        let Account { bytes, length: before, .. } = &mut *lock(&writer.account);
        let after = kind.get_size(*before);
        view.charge(bytes, Limit::Disk, after.saturating_sub(*before))?;
        let apply = || {
            if !writer.is_audited.swap(true, Relaxed) {
                view.changed(Change::Wrote, &writer.path);
            }
            operation(&self.file)
        };
        let journal_path = lock(&writer.journal_path).clone();
        let result = match journal_path {
            None => apply(),
            Some(path) => view
                .call_journal(&writer.path, |journal, call| {
                    journal.write_file(call, &path, &self.file, kind, apply)
                })
                .map_err(|error| match error {
                    AccessError::Io(error) => error,
                    AccessError::Denied(_) | AccessError::Ask(_) => Errno::ACCESS.into(),
                }),
        };
        if let Err(error) = result {
            // Some of it may have been written.
            let now = self.file.metadata()?.len();
            bytes.shrink(after.max(*before).saturating_sub(now));
            *before = now;
            return Err(error);
        }
        bytes.shrink(before.saturating_sub(after));
        *before = after;
        Ok(())
    }
}
