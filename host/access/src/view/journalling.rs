//! Making changes to the user's files through the journal.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use cap_std::fs::Dir;
use guildhall_policy::{Action, GuestPath, Limit, Verdict};

use super::walk::{MAX_DEPTH, Purpose};
use super::{Kind, View};
use crate::journal::{
    CallContext, Expected, JournalError, JournalPath, Offer, is_shared_memory_file,
};
use crate::{AccessResult, Journal};

impl View {
    /// Returns `None` for a path whose changes are not journalled.
    pub(super) fn get_journal_path(&self, path: &GuestPath) -> Option<JournalPath> {
        let (mount, relative) = self.find_journalled_mount(path)?;
        Some(JournalPath::new(&mount.folder, relative)).filter(|path| !is_shared_memory_file(path))
    }

    /// Calls `operation`, which changes `paths`, once what is there has been backed up.
    pub(super) fn change_paths<T>(
        &self,
        paths: &[(&GuestPath, Expected)],
        operation: impl FnOnce() -> io::Result<T>,
    ) -> AccessResult<T> {
        let mut first = None;
        let mut journalled = Vec::new();
        for (path, expected) in paths {
            if let Some(journal_path) = self.get_journal_path(path) {
                first.get_or_insert(*path);
                journalled.push((journal_path, *expected));
            }
        }
        let Some(first) = first else { return Ok(operation()?) };
        self.call_journal(first, |journal, call| journal.change_paths(call, &journalled, operation))
    }

    /// Runs `change`, and reports its failure as one of a write to `path`.
    pub(super) fn call_journal<T>(
        &self,
        path: &GuestPath,
        change: impl FnOnce(&Arc<Journal>, &CallContext<'_>) -> Result<T, JournalError>,
    ) -> AccessResult<T> {
        let call = CallContext {
            touched: &self.call.touched,
            check_interrupt: &|| self.check_interrupt(),
            charge_bytes: &|byte_count| {
                let mut reservation = self.context().usage.nothing(Limit::Disk);
                self.charge(&mut reservation, Limit::Disk, byte_count).map(|()| reservation.spend())
            },
            list_candidates: &|offer| _ = self.offer_following_files(path, offer),
            always_unlinks: false,
        };
        let result = match &self.context().journal {
            Some(journal) => change(journal, &call),
            None => Err(JournalError::Source(io::Error::other("there is no journal"))),
        };
        result.map_err(|error| {
            if let JournalError::Storage(cause) = &error {
                self.fail(format!("the journal cannot be written: {cause}"));
            }
            match error {
                JournalError::Operation(error) => error.into(),
                error => self.forbid(Action::Write(path.clone()), &error.to_string()),
            }
        })
    }

    /// Offers the writable files that follow `path` in a depth-first walk by name, which is the order
    /// of `rm -r`, `find` and globs. The files before `path` in its own directory are included.
    fn offer_following_files(&self, path: &GuestPath, offer: Offer<'_>) -> ControlFlow<()> {
        let quiet = self.for_call();
        let mut child = path.clone();
        while self.find_journalled_mount(&child).is_some_and(|(_, below)| !below.is_empty()) {
            let parent = child.join("..");
            let resolved = quiet.walk(&parent, parent.as_str(), Purpose::Probe, false);
            if let Ok(Some(directory)) = resolved.and_then(|resolved| quiet.enter(&resolved)) {
                quiet.offer_files(&directory, &parent, &|name, _| name > child.name(), offer)?;
                if child == *path {
                    let precedes = |name: &str, kind| kind == Kind::File && name < child.name();
                    quiet.offer_files(&directory, &parent, &precedes, offer)?;
                }
            }
            child = parent;
        }
        ControlFlow::Continue(())
    }

    fn offer_files(
        &self,
        directory: &Dir,
        path: &GuestPath,
        is_included: &dyn Fn(&str, Kind) -> bool,
        offer: Offer<'_>,
    ) -> ControlFlow<()> {
        let entries = self.entries(directory, path).unwrap_or_default();
        for entry in entries.iter().filter(|entry| is_included(&entry.name, entry.kind)) {
            let path = path.join(&entry.name);
            if entry.kind == Kind::Folder && path.depth() <= MAX_DEPTH {
                if let Ok(subdirectory) = self.subfolder(directory, &path) {
                    self.offer_files(&subdirectory, &path, &|_, _| true, offer)?;
                }
            } else if entry.kind == Kind::File
                && self.rights().judge(&Action::Write(path.clone())) == Verdict::Allow
                && self.get_journal_path(&path).is_some_and(|path| !offer(path))
            {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }
}
