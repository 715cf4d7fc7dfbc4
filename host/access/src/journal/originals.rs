//! Copies of the user's files, each named by the SHA-256 of its contents.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use sha2::{Digest, Sha256};

use super::JournalError;
use crate::HostFolder;

/// A file up to this size is hashed in memory, so that no copy is made of known contents.
pub(super) const MAX_BUFFERED_BYTES: u64 = 1 << 20;
/// How much is copied or hashed between two checks for an interruption.
const CHUNK_BYTES: u64 = 32 << 20;
const DRAFT_SUFFIX: &str = ".draft";
/// File times come from a clock that lags the system clock by up to a scheduler tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);

/// Returns an error if the work should stop.
pub(super) type InterruptCheck<'a> = &'a dyn Fn() -> io::Result<()>;

#[derive(Clone)]
pub struct Originals(pub HostFolder);

/// The result of [`Originals::remove_expired`].
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Removal {
    pub freed_bytes: u64,
    /// The files that were left because the database does not account for them.
    pub unaccounted_count: usize,
}

impl Originals {
    /// Copies a file and returns its digest. The copy is not durable until [`Self::sync`].
    pub(super) fn store(
        &self,
        file: &File,
        size: u64,
        check_interrupt: InterruptCheck<'_>,
    ) -> Result<String, JournalError> {
        if size <= MAX_BUFFERED_BYTES {
            let mut contents = Vec::with_capacity(size as usize + 1);
            file.take(size).read_to_end(&mut contents).map_err(JournalError::Source)?;
            let digest = format_digest(Sha256::new_with_prefix(&contents));
            if self.open(&digest).is_ok() {
                return Ok(digest);
            }
            return self.publish(|copy| {
                copy.write_all(&contents).map(|()| digest).map_err(JournalError::Storage)
            });
        }
        self.publish(|copy| {
            // The kernel shares the blocks where the file system can.
            for _ in 0..size.div_ceil(CHUNK_BYTES) {
                check_interrupt().map_err(JournalError::Operation)?;
                io::copy(&mut file.take(CHUNK_BYTES), copy).map_err(JournalError::Storage)?;
            }
            copy.rewind().map_err(JournalError::Storage)?;
            compute_digest(copy, check_interrupt).map_err(JournalError::Operation)
        })
    }

    /// Stores a file as a hard link, which needs no disk space. The caller must then unlink `name`,
    /// or the original would change with the user's file.
    pub(super) fn adopt(&self, parent: &Dir, name: &str, digest: &str) -> io::Result<()> {
        match self.open(digest) {
            Ok(_) => Ok(()),
            Err(_) => parent.hard_link(name, &self.0.dir, digest),
        }
    }

    /// `fill` writes a draft and returns its digest.
    fn publish(
        &self,
        fill: impl FnOnce(&mut File) -> Result<String, JournalError>,
    ) -> Result<String, JournalError> {
        let directory = &self.0.dir;
        let draft_name = format!("{}{DRAFT_SUFFIX}", uuid::Uuid::new_v4());
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true).mode(0o600);
        let draft = directory.open_with(&draft_name, &options).map_err(JournalError::Storage)?;
        let mut draft = draft.into_std();
        let published = fill(&mut draft).and_then(|digest| {
            // An existing copy may be the durable one, and this draft is not synced yet.
            let renamed = match self.open(&digest) {
                Ok(_) => directory.remove_file(&draft_name),
                Err(_) => directory.rename(&draft_name, directory, &digest),
            };
            renamed.map(|()| digest).map_err(JournalError::Storage)
        });
        // This starts the write-back, so that the syncs of a batch overlap.
        #[cfg(target_os = "linux")]
        rustix::fs::fadvise(&draft, 0, None, rustix::fs::Advice::DontNeed).ok();
        published.inspect_err(|_| drop(directory.remove_file(&draft_name)))
    }

    /// Makes the originals with these digests durable.
    pub(super) fn sync(&self, digests: &HashSet<&str>) -> io::Result<()> {
        for digest in digests {
            rustix::fs::fsync(self.0.dir.open(digest)?)?;
        }
        // On macOS only this call flushes the drive's cache, so it comes last and once.
        self.0.dir.open(".")?.sync_all()
    }

    /// Opens the original with this digest, after verifying its contents.
    pub(super) fn open(&self, digest: &str) -> io::Result<File> {
        let describe = |condition| {
            let path = self.0.path.join(digest);
            io::Error::other(format!("its original is {condition}: {}", path.display()))
        };
        let mut file = match self.0.dir.open(digest) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(describe("missing")),
            file => file?.into_std(),
        };
        if hash_file(&file)? != digest {
            return Err(describe("damaged"));
        }
        file.rewind().map(|()| file)
    }

    /// Removes abandoned drafts, and the originals that are in `expired` and not in `referenced`. No
    /// run may be live.
    ///
    /// A file that is in neither set, or older than `database_created`, may be needed by a database
    /// that was moved away, and is left.
    pub fn remove_expired(
        &self,
        expired: &HashSet<String>,
        referenced: &HashSet<String>,
        database_created: SystemTime,
    ) -> io::Result<Removal> {
        let mut removal = Removal::default();
        for entry in self.0.dir.entries()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if referenced.contains(&name) {
                continue;
            }
            let metadata = entry.metadata()?;
            // A hard link keeps the modification time of the user's file, so it goes by this time.
            let stored = super::state::get_change_time(&metadata);
            let is_expired = expired.contains(&name) && stored + FILE_CLOCK_LAG >= database_created;
            if is_expired || name.ends_with(DRAFT_SUFFIX) {
                entry.remove_file()?;
                removal.freed_bytes += metadata.len();
            } else {
                removal.unaccounted_count += 1;
            }
        }
        Ok(removal)
    }
}

/// Returns the SHA-256 of the rest of `file`, in hexadecimal.
pub(super) fn hash_file(file: &File) -> io::Result<String> {
    compute_digest(file, &|| Ok(()))
}

pub(super) fn compute_digest(
    file: &File,
    check_interrupt: InterruptCheck<'_>,
) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = Vec::with_capacity(64 << 10);
    while file.take(64 << 10).read_to_end(&mut buffer)? > 0 {
        check_interrupt()?;
        hasher.update(&buffer);
        buffer.clear();
    }
    Ok(format_digest(hasher))
}

fn format_digest(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
