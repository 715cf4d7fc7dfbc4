//! What every recipe shares: the cache, its key and its lock.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::tree;

/// zstd's level. Beyond it, the build slows much more than the binary shrinks.
const COMPRESSION: i32 = 12;

/// How to make one guest.
pub(crate) struct Recipe {
    pub(crate) name: &'static str,
    /// Paths in the checkout that decide the result, the recipe's own source among them.
    pub(crate) inputs: &'static [&'static str],
    /// Makes the guest's bytes, given an empty folder to work in.
    pub(crate) build: fn(&Path) -> Result<Vec<u8>>,
}

/// A finished guest in the cache.
pub struct Artifact {
    pub name: &'static str,
    /// The guest, compressed with zstd.
    pub path: PathBuf,
    /// The SHA-256 of that file, in hexadecimal.
    pub digest: String,
}

impl Recipe {
    /// Returns the cached result for the present inputs, and builds it first if there is none.
    pub(crate) fn artifact(&self) -> Result<Artifact> {
        let _lock = lock()?;
        let path = cache()?.join(format!("{}-{}.zst", self.name, &self.key()?[..16]));
        if !path.exists() {
            let work = cache()?.join("work");
            tree::make_empty(&work)?;
            let bytes = (self.build)(&work).with_context(|| format!("building {}", self.name))?;
            let draft = work.join("artifact");
            fs::write(&draft, zstd::encode_all(bytes.as_slice(), COMPRESSION)?)?;
            fs::rename(draft, &path)?;
        }
        let digest = sha256(&fs::read(&path)?);
        Ok(Artifact { name: self.name, path, digest })
    }

    /// Nothing of the host's profile or flags is in the key, so all host builds share a guest.
    fn key(&self) -> Result<String> {
        let mut key = run(Command::new("rustc").arg("-V"))?;
        let inputs = self.inputs.iter().map(|input| checkout().join(input));
        for input in inputs.chain(iter::once(guildhall_wit::DIR.into())) {
            for (name, path) in tree::files(&input)? {
                key += &format!("{} {}\n", name.display(), sha256(&fs::read(path)?));
            }
        }
        Ok(sha256(key.as_bytes()))
    }
}

/// It is found at run time, since one build folder can serve several checkouts.
pub(crate) fn checkout() -> PathBuf {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs this"));
    let root = package.ancestors().find(|folder| folder.join("Cargo.lock").exists());
    root.unwrap_or(&package).into()
}

pub(crate) fn cache() -> Result<PathBuf> {
    let default = || Some(dirs::cache_dir()?.join("guildhall-build/guests"));
    let cache = env::var_os("GUILDHALL_BUILD_CACHE").map(PathBuf::from).or_else(default);
    let cache = cache.context("there is no cache folder: set GUILDHALL_BUILD_CACHE to one")?;
    fs::create_dir_all(&cache)?;
    Ok(std::path::absolute(cache)?)
}

/// Keeps other builds out of the cache until the file is dropped.
pub(crate) fn lock() -> Result<File> {
    let file = File::create(cache()?.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Runs a build tool and returns its standard output.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output =
        command.output().with_context(|| format!("the build needs `{program}` on PATH"))?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    Ok(stdout.into_owned())
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
