//! The directory that guests see as `/usr`, unpacked from the binary and verified on demand.
//!
//! It has thousands of files, so nothing is scanned at start-up. A record holds the time at which
//! the directory last equalled the archive. A write, a removal or a rename gives the file or its
//! parent a later status change time, so one `stat` shows whether a path can be trusted.

use std::collections::HashSet;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use guildhall_access::ambient;
use guildhall_fs::LockMode;
use guildhall_policy::GuestPath;
use log::Level;

use super::{Cache, Embedded};
use crate::HostError;

pub(super) const NAME_PREFIX: &str = "system-";
/// The view refuses a longer path, whose ancestors would take long to examine.
const MAX_PATH_BYTES: usize = 4096;
/// How far a network file system's clock may be ahead. A record from later than that is not valid.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(10);
/// The coarsest timestamp granularity of a supported file system.
const MAX_CLOCK_TICK: Duration = Duration::from_secs(2);

pub(crate) struct SystemDirectory {
    cache: Cache,
    archive: Embedded,
    path: PathBuf,
    /// Nanoseconds since 1970. Whatever last changed before this time equals the archive.
    verified_time: AtomicI64,
}

impl SystemDirectory {
    pub(crate) fn open(cache: Cache, archive: Embedded) -> Result<Self, HostError> {
        let path = cache.0.join(format!("{NAME_PREFIX}{}", archive.digest));
        let directory = Self { cache, archive, path, verified_time: AtomicI64::new(0) };
        directory.load_record();
        directory.verify_mount_points()?;
        Ok(directory)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn verify_mount_points(&self) -> Result<(), HostError> {
        ["", "bin"].into_iter().try_for_each(|name| self.verify_entry(&self.path.join(name)))
    }

    /// Repairs the directory if `path`, relative to `base`, is in `/usr` or `/bin` and has changed.
    pub(crate) fn verify_path(&self, base: &GuestPath, path: &str) -> Result<(), HostError> {
        if path.len() > MAX_PATH_BYTES {
            return Ok(());
        }
        let path = base.join(path);
        match path.as_str()[1..].split_once('/').unwrap_or((&path.as_str()[1..], "")) {
            ("usr", relative_path) => self.verify_entry(&self.path.join(relative_path)),
            ("bin", relative_path) => self.verify_entry(&self.path.join("bin").join(relative_path)),
            _ => Ok(()),
        }
    }

    fn verify_entry(&self, path: &Path) -> Result<(), HostError> {
        if self.is_unchanged(path) {
            return Ok(());
        }
        let lock_path = self.path.with_extension("lock");
        let lock = ambient::create_private(&self.cache.0).and_then(|()| {
            guildhall_fs::acquire_lock(&lock_path, LockMode::Exclusive, Level::Info)
        });
        // Another thread or process may have repaired it.
        self.load_record();
        if self.is_unchanged(path) {
            return Ok(());
        }
        match lock {
            Ok(_lock) => self.repair(),
            // A read-only cache is usable while it is intact.
            Err(error) => {
                let start_time = to_nanoseconds(SystemTime::now());
                self.synchronize(|| Err(error.kind().into()))
                    .map_err(|_| self.cache.describe_error(error))?;
                self.verified_time.fetch_max(start_time, Relaxed);
                Ok(())
            }
        }
    }

    /// A path that does not exist is as trustworthy as its nearest ancestor that does.
    fn is_unchanged(&self, path: &Path) -> bool {
        let mut ancestors = path.ancestors().take_while(|path| path.starts_with(&self.path));
        let metadata = ancestors.find_map(|path| path.symlink_metadata().ok());
        metadata.is_some_and(|metadata| get_ctime(&metadata) < self.verified_time.load(Relaxed))
    }

    fn load_record(&self) {
        let record = fs::read_to_string(self.path.with_extension("verified")).unwrap_or_default();
        let latest_time = to_nanoseconds(SystemTime::now() + MAX_CLOCK_SKEW);
        if let Some(time) = record.parse().ok().filter(|time| *time <= latest_time) {
            self.verified_time.fetch_max(time, Relaxed);
        }
    }

    fn repair(&self) -> Result<(), HostError> {
        let was_unpacked = self.path.exists();
        let repair = || {
            let mut has_changes = false;
            self.synchronize(|| {
                has_changes = true;
                Ok(())
            })?;
            if has_changes {
                sync_all_in(&self.path)?;
            }
            if has_changes && was_unpacked {
                log::info!("repaired the runtimes' libraries in {}", self.path.display());
            }
            Ok(())
        };
        repair().map_err(|error| self.cache.describe_error(error))?;
        // Without a record the directory is still usable, and the next process verifies it again.
        let time = self.write_record().inspect_err(|error| log::info!("{error}"));
        let time = time.unwrap_or_else(|_| to_nanoseconds(SystemTime::now()));
        self.verified_time.fetch_max(time, Relaxed);
        Ok(())
    }

    fn write_record(&self) -> Result<i64, HostError> {
        let time = wait_for_clock_tick(&self.cache.0);
        let time = time.map_err(|error| self.cache.describe_error(error))?;
        self.cache.write(&self.path.with_extension("verified"), time.to_string().as_bytes())?;
        Ok(time)
    }

    /// Makes the directory equal the archive, and calls `before_change` before each correction.
    /// Intact directories are kept, because running guests have handles to them.
    fn synchronize(&self, mut before_change: impl FnMut() -> io::Result<()>) -> io::Result<()> {
        let mut expected_paths = HashSet::new();
        let mut directories = Vec::new();
        let mut contents = Vec::new();
        for entry in self.archive.open_archive()?.entries()? {
            let mut entry = entry?;
            let path: PathBuf = self.path.join(entry.path()?).components().collect();
            let metadata = path.symlink_metadata().ok();
            let mode = if path == self.path { 0o700 } else { entry.header().mode()? };
            let is_directory = entry.header().entry_type().is_dir();
            contents.clear();
            entry.read_to_end(&mut contents)?;
            let is_intact = metadata.as_ref().is_some_and(|metadata| match is_directory {
                true => metadata.is_dir(),
                false => has_contents(&path, metadata, &contents),
            });
            if !is_intact {
                before_change()?;
                metadata.iter().try_for_each(|metadata| remove_entry(&path, metadata))?;
                if is_directory {
                    fs::create_dir(&path)?;
                } else {
                    fs::write(&path, &contents)?;
                    let time = UNIX_EPOCH + Duration::from_secs(entry.header().mtime()?);
                    File::open(&path)?.set_modified(time)?;
                }
                fs::set_permissions(&path, Permissions::from_mode(mode))?;
            }
            if is_directory {
                directories.push(path.clone());
            }
            expected_paths.insert(path);
        }
        for directory in directories {
            for entry in fs::read_dir(directory)? {
                let entry = entry?;
                if !expected_paths.contains(&entry.path()) {
                    before_change()?;
                    remove_entry(&entry.path(), &entry.metadata()?)?;
                }
            }
        }
        Ok(())
    }
}

fn has_contents(path: &Path, metadata: &Metadata, expected: &[u8]) -> bool {
    metadata.is_file()
        && metadata.len() == expected.len() as u64
        && fs::read(path).is_ok_and(|contents| contents == expected)
}

fn remove_entry(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

/// Returns a time of the file system's own clock, later than that of every change so far.
fn wait_for_clock_tick(directory: &Path) -> io::Result<i64> {
    let read_clock = || io::Result::Ok(get_ctime(&tempfile::tempfile_in(directory)?.metadata()?));
    let start_time = read_clock()?;
    for _ in 0..=MAX_CLOCK_TICK.as_millis() {
        thread::sleep(Duration::from_millis(1));
        let time = read_clock()?;
        if time > start_time {
            return Ok(time);
        }
    }
    Err(io::Error::new(ErrorKind::Unsupported, "its file system keeps no change times"))
}

fn get_ctime(metadata: &Metadata) -> i64 {
    metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec())
}

fn to_nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().try_into().unwrap_or(i64::MAX)
}

/// One call for a thousand small files, where a call for each would take seconds.
fn sync_all_in(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&folder)?;
    folder.sync_all()
}
