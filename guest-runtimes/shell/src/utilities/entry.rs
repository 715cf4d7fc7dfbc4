//! A file's facts, as `ls`, `stat` and `du` show them.

use std::fs::Metadata;
use std::io;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::files;

/// WASI has no owners. These are what `whoami` and `id` say.
pub const OWNER: &str = "sandbox";
pub const OWNER_ID: &str = "1000";

/// Nor does it tell what a file takes on the disk, so this is the usual block.
pub const BLOCK: u64 = 4096;

pub struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Entry {
    pub fn new(name: &str, path: PathBuf, follows_links: bool) -> io::Result<Self> {
        let metadata = if follows_links { path.metadata() } else { path.symlink_metadata() }?;
        Ok(Self { name: name.into(), path, metadata })
    }

    pub fn mode(&self) -> u32 {
        match &self.metadata {
            it if it.is_symlink() => 0o777,
            _ => files::mode(&self.path).unwrap_or(0o666),
        }
    }

    /// Such as `-rwxr-xr-x`.
    pub fn mode_letters(&self) -> String {
        let kind = match &self.metadata {
            it if it.is_symlink() => 'l',
            it if it.is_dir() => 'd',
            it if it.is_file() => '-',
            _ => 'c',
        };
        letters(kind, self.mode())
    }

    pub fn links(&self) -> u8 {
        1 + u8::from(self.metadata.is_dir())
    }

    pub fn modified(&self) -> SystemTime {
        self.metadata.modified().unwrap_or(UNIX_EPOCH)
    }

    pub fn on_disk(&self) -> u64 {
        if self.metadata.is_symlink() { 0 } else { self.metadata.len().next_multiple_of(BLOCK) }
    }
}

pub fn letters(kind: char, mode: u32) -> String {
    let letter = |(at, letter): (usize, char)| if mode & (0o400 >> at) == 0 { '-' } else { letter };
    [kind].into_iter().chain("rwxrwxrwx".char_indices().map(letter)).collect()
}

/// Such as `3.9K` or `12M`, rounded up.
pub fn human(size: u64) -> String {
    let mut units = "KMGT".chars().zip((1..).map(|power| 1024_u64.pow(power)));
    match units.find(|(_, unit)| size.div_ceil(*unit) < 1024).filter(|_| size >= 1024) {
        None => size.to_string(),
        Some((letter, unit)) => match (size * 10).div_ceil(unit) {
            tenths @ ..100 => format!("{}.{}{letter}", tenths / 10, tenths % 10),
            _ => format!("{}{letter}", size.div_ceil(unit)),
        },
    }
}
