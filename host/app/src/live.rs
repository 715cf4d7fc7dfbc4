//! Which runs are at work, and where. Each holds a lock on a file of its own, which outlives the
//! run only if that is killed. So does the file of its stamps, until its records have been closed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use guildhall_access::{Journal, Originals, StampLog, ambient};
use guildhall_store::{NewRun, Run, RunId, Store};

use crate::scratch::open_private;
use crate::{Environment, Error, Result};

const STAMPS_EXTENSION: &str = "stamps";

/// A run that has begun.
pub(crate) struct Live {
    pub(crate) journal: Arc<Journal>,
    path: PathBuf,
    /// The locked file, which names the folders that the run is at work in.
    roots: File,
}

/// The right to begin a run. While it is held exclusively, no other process has it.
pub(crate) struct Gate<'a> {
    environment: &'a Environment,
    _lock: File,
}

impl Environment {
    pub(crate) fn gate(&self, exclusive: bool) -> Result<Gate<'_>> {
        use guildhall_fs::LockMode::{Exclusive, Shared};
        let open = || {
            ambient::create_private(&self.live())?;
            let mode = if exclusive { Exclusive } else { Shared };
            guildhall_fs::acquire_lock(&self.home.join("live.lock"), mode, log::Level::Warn)
        };
        Ok(Gate { environment: self, _lock: open().map_err(Error::file("write in", &self.home))? })
    }

    pub(crate) fn originals(&self) -> Result<Originals> {
        open_private(&self.home.join("originals")).map(Originals)
    }

    /// Returns what is known of the changes whose records `run` has not closed.
    pub(crate) fn read_stamp_log(&self, run: &Run) -> Result<StampLog> {
        let lease_path = self.live().join(run.id.to_string());
        let path = lease_path.with_extension(STAMPS_EXTENSION);
        match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                // In format 2 of the database, a run set this file's time whenever it wrote.
                let modified = lease_path.metadata().and_then(|metadata| metadata.modified());
                let ended =
                    UNIX_EPOCH + run.ended.unwrap_or(run.started).as_duration().unsigned_abs();
                Ok(StampLog::from_last_write(modified.unwrap_or(ended)))
            }
            file => file.and_then(StampLog::read).map_err(Error::file("read", &path)),
        }
    }

    fn live(&self) -> PathBuf {
        self.home.join("live")
    }
}

impl Gate<'_> {
    /// `roots` are the user's folders that the run may change.
    pub(crate) fn begin(
        &self,
        store: &Arc<Store>,
        new: &NewRun<'_>,
        roots: &[&Path],
    ) -> Result<(Run, Live)> {
        let run = store.begin(new)?;
        self.claim(store, run.id, roots).map(|live| (run, live))
    }

    /// For the holder of an exclusive gate.
    pub(crate) fn take_over(&self, store: &Arc<Store>, run: &Run, roots: &[&Path]) -> Result<Live> {
        if self.is_live(run.id) {
            return Err(Error::Usage(format!(
                "another process owns run {}. `guildhall cancel {0}` stops it",
                run.id
            )));
        }
        // The stamps of the records that a kill left open are about to be overwritten.
        if store.has_open_records(run.id)? {
            store.close_records(self.environment.history(store, run)?.get_recovered_ends())?;
        }
        store.reopen(run.id)?;
        self.claim(store, run.id, roots)
    }

    pub(crate) fn is_live(&self, run: RunId) -> bool {
        is_held(&self.environment.live().join(run.to_string()))
    }

    fn claim(&self, store: &Arc<Store>, run: RunId, roots: &[&Path]) -> Result<Live> {
        let path = self.environment.live().join(run.to_string());
        let roots_file = File::create(&path).and_then(|file| file.lock().map(|()| file));
        let stamps_path = path.with_extension(STAMPS_EXTENSION);
        let stamps = File::create(&stamps_path).map_err(Error::file("write", &stamps_path))?;
        let live = Live {
            roots: roots_file.map_err(Error::file("write", &path))?,
            journal: Journal::new(store.ledger(run), self.environment.originals()?, stamps),
            path,
        };
        self.set_roots(&live, roots).map(|()| live)
    }

    pub(crate) fn set_roots(&self, live: &Live, roots: &[&Path]) -> Result<()> {
        let roots: Vec<_> = roots.iter().map(|root| root.as_os_str().as_bytes()).collect();
        let (file, bytes) = (&live.roots, roots.join(&0));
        let written = file.write_all_at(&bytes, 0).and_then(|()| file.set_len(bytes.len() as u64));
        written.map_err(Error::file("write", &live.path))
    }

    /// Fails if a run is at work in a folder that `concerns` the caller. One that rests has the empty path.
    pub(crate) fn ensure_idle(&self, concerns: impl Fn(&Path) -> bool) -> Result<()> {
        let folder = self.environment.live();
        let at_work = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok().filter(|entry| is_held(&entry.path()))?;
            let roots = fs::read(entry.path()).ok()?;
            let mut roots =
                roots.split(|byte| *byte == 0).map(|root| Path::new(OsStr::from_bytes(root)));
            let (root, run) = (roots.find(|root| concerns(root))?, entry.file_name());
            let doing = if root.is_empty() {
                "open".into()
            } else {
                format!("at work in {}", root.display())
            };
            Some(format!("run {} is still {doing}. Let it end, or stop it", run.display()))
        };
        let mut entries = fs::read_dir(&folder).map_err(Error::file("read", &folder))?;
        entries.find_map(at_work).map_or(Ok(()), |message| Err(Error::Usage(message)))
    }
}

pub(crate) fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

impl Drop for Live {
    fn drop(&mut self) {
        if self.journal.close_records().is_ok() {
            drop(fs::remove_file(self.path.with_extension(STAMPS_EXTENSION)));
        }
        drop(fs::remove_file(&self.path));
    }
}
