//! Compiled components. They are native code, so a file is mapped only if it has the checksum that
//! was recorded when it was compiled.
//!
//! Hashing takes longer than a whole command. The record therefore also holds the stamp that the
//! file had when it was last hashed, and a file with that stamp is not hashed again.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use guildhall_access::ambient;
use guildhall_fs::{FileStamp, LockMode, LockWait};
use log::Level;
use wasmtime::Engine;
use wasmtime::component::Component;

use super::Cache;
use crate::HostError;
use crate::digests::digest;

const RECORD_EXTENSION: &str = "sum";
/// Damage by the storage device leaves a stamp as it was, so a file is hashed again after this long.
const MAX_RECORD_AGE: Duration = Duration::from_hours(24);

pub(crate) struct CachedComponent {
    pub(crate) component: Component,
    pub(crate) code_file: CodeFile,
}

/// A verified file. A later write to it shows in its mapping, so each use checks the stamp again.
pub(crate) struct CodeFile {
    file: File,
    stamp: FileStamp,
}

impl CodeFile {
    pub(crate) fn is_unchanged(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| FileStamp::from(&metadata) == self.stamp)
    }
}

impl Cache {
    /// The component with this digest, if this engine's compiler has made it and it is intact.
    pub(crate) fn find(&self, engine: &Engine, digest: &str) -> Option<CachedComponent> {
        let path = self.entry(engine, digest);
        let code_file = self.open_verified(&path)?;
        #[expect(unsafe_code)]
        // SAFETY: the file has the checksum of what our own compiler gave to `publish`, which never
        // changes one in place. No view shows this directory.
        let component = unsafe { Component::deserialize_file(engine, &path) }.ok()?;
        code_file.is_unchanged().then_some(CachedComponent { component, code_file })
    }

    /// Waits until nobody else is making this entry. The claim lasts until the file is dropped.
    pub(crate) async fn claim(&self, engine: &Engine, digest: &str) -> Result<File, HostError> {
        let path = self.entry(engine, digest).with_extension("lock");
        let acquire = async {
            ambient::create_private(&self.0)?;
            let file = guildhall_fs::open_lock_file(&path)?;
            let mut wait = LockWait::new(&path, Level::Info);
            while !guildhall_fs::try_lock(&file, LockMode::Exclusive)? {
                tokio::time::sleep(wait.record_retry()).await;
            }
            Ok(file)
        };
        acquire.await.map_err(|error| self.describe_error(error))
    }

    /// Keeps what our own compiler has made. This replaces a damaged entry.
    pub(crate) fn publish(
        &self,
        engine: &Engine,
        digest: &str,
        code: &[u8],
    ) -> Result<CachedComponent, HostError> {
        let path = self.entry(engine, digest);
        if path.with_extension(RECORD_EXTENSION).exists() {
            log::info!("replacing damaged or missing compiled code at {}", path.display());
        }
        self.write(&path, code)?;
        // With no stamp in the record, `find` hashes the file as it was written.
        self.write(
            &path.with_extension(RECORD_EXTENSION),
            compute_checksum(&path, code).as_bytes(),
        )?;
        // Mapped from its file, a component's memory is shared by all instances until they write.
        self.find(engine, digest)
            .ok_or_else(|| self.describe_error(io::Error::other("compiled code does not load")))
    }

    fn open_verified(&self, path: &Path) -> Option<CodeFile> {
        let record_path = path.with_extension(RECORD_EXTENSION);
        let record_file = File::open(&record_path).ok()?;
        let record_metadata = record_file.metadata().ok().filter(has_trusted_owner)?;
        let record = io::read_to_string(record_file).ok()?;
        let (checksum, recorded_stamp) = record.split_once(' ').unwrap_or((&record, ""));
        let record_age = record_metadata.modified().ok()?.elapsed().unwrap_or_default();

        let mut file = File::open(path).ok()?;
        let stamp = FileStamp::from(&file.metadata().ok().filter(has_trusted_owner)?);
        if recorded_stamp != stamp.to_string() || record_age > MAX_RECORD_AGE {
            let mut code = Vec::new();
            file.read_to_end(&mut code).ok()?;
            if compute_checksum(path, &code) != checksum {
                return None;
            }
            // A read-only cache stays usable, at the cost of hashing at each start.
            if let Err(error) = self.write(&record_path, format!("{checksum} {stamp}").as_bytes()) {
                log::info!("{error}");
            }
        }
        Some(CodeFile { file, stamp })
    }

    fn entry(&self, engine: &Engine, digest: &str) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        self.0.join(format!("{digest}-{:016x}.cwasm", hasher.finish()))
    }
}

/// Covers the file's name, so that the code of one entry is not valid as another's.
fn compute_checksum(path: &Path, code: &[u8]) -> String {
    digest(&[path.file_name().unwrap_or_default().as_bytes(), code])
}

/// Another user who can write to the directory could supply both the code and its checksum.
fn has_trusted_owner(metadata: &fs::Metadata) -> bool {
    [0, rustix::process::geteuid().as_raw()].contains(&metadata.uid())
}
