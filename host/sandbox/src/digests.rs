//! The digests of packages' components. Hashing one takes longer than calling it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};

use guildhall_access::Identity;
use sha2::{Digest, Sha256};

const LARGEST_COMPONENT: u64 = 128 << 20;

/// A file's length, and when its inode last changed. Any write sets that time, and no call can.
type Stamp = (u64, i64, i64);

#[derive(Default)]
pub(crate) struct Digests(Mutex<HashMap<Identity, (Stamp, String)>>);

impl Digests {
    /// Reads the file only if it has changed since it was last read.
    pub(crate) fn of(&self, file: &File) -> io::Result<String> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = file.metadata()?;
        let identity = Identity { device: found.dev(), inode: found.ino() };
        let stamp = (found.len(), found.ctime(), found.ctime_nsec());
        if let Some((_, digest)) = known().get(&identity).filter(|(then, _)| *then == stamp) {
            return Ok(digest.clone());
        }
        let digest = digest(&[&contents(file)?]);
        known().insert(identity, (stamp, digest.clone()));
        Ok(digest)
    }
}

/// The component in `file`, if it is still the one with this digest.
pub(crate) fn read(file: &File, expected: &str) -> io::Result<Vec<u8>> {
    let wasm = Some(contents(file)?).filter(|wasm| digest(&[wasm]) == expected);
    wasm.ok_or_else(|| io::Error::other("it changed while it was being read"))
}

/// The SHA-256 of `parts` together, in hexadecimal.
pub(crate) fn digest(parts: &[&[u8]]) -> String {
    let digest = parts.iter().fold(Sha256::new(), Digest::chain_update).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut wasm = Vec::new();
    file.rewind()?;
    if file.take(LARGEST_COMPONENT + 1).read_to_end(&mut wasm)? as u64 > LARGEST_COMPONENT {
        return Err(io::Error::other(format!("larger than {} MiB", LARGEST_COMPONENT >> 20)));
    }
    Ok(wasm)
}
