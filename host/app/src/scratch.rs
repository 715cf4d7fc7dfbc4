//! One run's folders: the scratchpad that its members share, and each member's own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use guildhall_access::{HostFolder, ambient};
use guildhall_store::Run;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub(crate) struct Scratch {
    root: PathBuf,
    pub(crate) mission: HostFolder,
    kept: AtomicBool,
}

impl Scratch {
    pub(crate) fn open(home: &Path, run: &Run) -> Result<Self> {
        let root = Self::root(home, run);
        Ok(Self {
            mission: open_private(&root.join("mission"))?,
            root,
            kept: AtomicBool::new(false),
        })
    }

    /// A new database numbers its runs from 1 again, and must not inherit an old run's files.
    pub(crate) fn root(home: &Path, run: &Run) -> PathBuf {
        home.join(format!("runs/{}-{}", run.id, run.started.as_microsecond()))
    }

    /// One of a member's own folders.
    pub(crate) fn own(&self, member: &str, kind: &str) -> Result<HostFolder> {
        open_private(
            &self.root.join("members").join(folder_name(&[member.as_bytes(), kind.as_bytes()])),
        )
    }

    /// A member's transcript for its hooks, emptied.
    pub(crate) fn transcript(&self, member: &str) -> Result<File> {
        let path = self.own(member, "session")?.path().join("transcript.jsonl");
        File::create(&path).map_err(Error::file("write", &path))
    }

    /// Whether the members' folders stay for a later resume.
    pub(crate) fn keep(&self, kept: bool) {
        self.kept.store(kept, Relaxed);
    }
}

/// The scratchpad is kept if anything was left in it.
impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.kept.load(Relaxed) {
            drop(fs::remove_dir_all(self.root.join("members")));
            drop(fs::remove_dir(self.mission.path()).and_then(|()| fs::remove_dir(&self.root)));
        }
    }
}

/// Names from a model never become a path.
pub(crate) fn folder_name(parts: &[&[u8]]) -> String {
    Sha256::digest(parts.join(&0))[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn open_private(path: &Path) -> Result<HostFolder> {
    ambient::create_private(path)
        .and_then(|()| ambient::open_folder(path))
        .map_err(Error::file("create", path))
}
