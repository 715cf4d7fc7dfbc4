//! Compiled code and unpacked libraries, made once for all of a user's processes.
//!
//! An entry is made under its own lock and published by a rename. Each is verified before it is
//! used, and made again if it is damaged.

mod code;
mod system;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use guildhall_access::ambient;

pub(crate) use self::code::{CachedComponent, CodeFile};
pub(crate) use self::system::SystemDirectory;
use crate::HostError;
use crate::digests::digest;

const BYTECODE: &str = "bytecode";
/// The length of a SHA-256 in hexadecimal.
const CHECKSUM_BYTES: usize = 64;

/// A guest that is built into the binary.
#[derive(Clone, Copy)]
pub struct Embedded {
    /// Names the content, so that a warm start need not read it.
    pub digest: &'static str,
    pub zstd: &'static [u8],
}

impl Embedded {
    /// Unpacks a tar archive into `folder`.
    pub fn unpack(&self, folder: &Path) -> io::Result<()> {
        self.open_archive()?.unpack(folder)
    }

    fn open_archive(&self) -> io::Result<tar::Archive<impl io::Read + use<>>> {
        Ok(tar::Archive::new(zstd::Decoder::new(self.zstd)?))
    }
}

#[derive(Clone)]
pub(crate) struct Cache(PathBuf);

impl Cache {
    pub(crate) fn open(folder: PathBuf) -> Result<Self, HostError> {
        let cache = Self(folder);
        ambient::create_private(&cache.0).map_err(|error| cache.describe_error(error))?;
        guildhall_fs::restrict_entries(&cache.0, is_cache_entry);
        Ok(cache)
    }

    /// Returns the entry without its trailing checksum, if that matches.
    pub(crate) fn find_bytecode(&self, key: &str) -> Option<Vec<u8>> {
        let mut bytecode = fs::read(self.0.join(BYTECODE).join(key)).ok()?;
        let checksum = bytecode.split_off(bytecode.len().checked_sub(CHECKSUM_BYTES)?);
        (checksum == digest(&[key.as_bytes(), &bytecode]).as_bytes()).then_some(bytecode)
    }

    /// Takes no lock: whoever makes the same entry at the same time makes the same code.
    pub(crate) fn publish_bytecode(&self, key: &str, bytecode: &[u8]) -> Result<(), HostError> {
        let checksum = digest(&[key.as_bytes(), bytecode]);
        self.write(&self.0.join(BYTECODE).join(key), &[bytecode, checksum.as_bytes()].concat())
    }

    /// Replaces whatever is at `entry`.
    fn write(&self, entry: &Path, bytes: &[u8]) -> Result<(), HostError> {
        let write = || {
            ambient::create_private(&entry.with_file_name(""))?;
            if entry.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                fs::remove_dir_all(entry)?;
            }
            guildhall_fs::write_atomic(entry, bytes)
        };
        write().map_err(|error| self.describe_error(error))
    }

    fn describe_error(&self, source: io::Error) -> HostError {
        HostError::Cache { directory: self.0.clone(), source }
    }
}

/// `GUILDHALL_CACHE` may name a directory that holds other files too.
fn is_cache_entry(name: &str) -> bool {
    let is_digest = |part: &str| {
        part.len() == CHECKSUM_BYTES && part.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let name = name.strip_prefix(system::NAME_PREFIX).unwrap_or(name);
    name == BYTECODE || name.split(['-', '.']).next().is_some_and(is_digest)
}
