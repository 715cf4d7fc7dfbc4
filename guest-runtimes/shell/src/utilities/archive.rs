//! Walking a tree, matching its names and writing files into one, for the archivers above all.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader};
use std::path::{Component, Path, PathBuf};
use std::str::Utf8Chunk;
use std::time::SystemTime;

use super::diagnostics::Diagnostics;
use crate::guildhall::expert::system::{self, ErrorCode};
use crate::{create, files};

/// Stands for the unknown name of an unlisted entry. Only a pattern for every name matches it.
const UNLISTED_NAME: &str = "\0unlisted\0";

pub struct Found {
    /// The name in the archive. A folder's ends with a slash.
    pub name: String,
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Found {
    pub fn open_file(&self) -> io::Result<BufReader<File>> {
        match self.metadata.is_file() {
            true => create::open_source(&self.path),
            false => Err(io::Error::other("this sandbox cannot copy a FIFO, socket or device")),
        }
    }

    pub fn remove(&self) -> io::Result<()> {
        match self.metadata.is_dir() {
            true => fs::remove_dir(&self.path),
            false => fs::remove_file(&self.path),
        }
    }
}

pub struct Walk<'a> {
    pub recursive: bool,
    pub follows_links: bool,
    pub skips: &'a (dyn Fn(&str) -> bool + Sync),
}

impl Walk<'_> {
    /// Returns `path`, and then what is in it, in the order of their names. Every entry that it
    /// cannot return is an error in `diagnostics`.
    pub fn collect(&self, name: &str, path: PathBuf, diagnostics: &mut Diagnostics) -> Vec<Found> {
        let mut found = Vec::new();
        self.visit_entry(name, path, &mut Vec::new(), &mut found, diagnostics);
        found
    }

    fn visit_entry(
        &self,
        name: &str,
        path: PathBuf,
        ancestor_inodes: &mut Vec<Option<u64>>,
        found: &mut Vec<Found>,
        diagnostics: &mut Diagnostics,
    ) {
        if (self.skips)(name) {
            return;
        }
        let metadata = if self.follows_links { path.metadata() } else { path.symlink_metadata() };
        let metadata = match metadata {
            Ok(metadata) if metadata.is_dir() => metadata,
            Ok(metadata) => return found.push(Found { name: name.into(), path, metadata }),
            Err(error) => return diagnostics.add_error(name, format!("Cannot stat: {error}")),
        };
        let inode = self.follows_links.then(|| Some(files::get_inode(&path)?.0)).flatten();
        if inode.is_some() && ancestor_inodes.contains(&inode) {
            return diagnostics.add_error(name, "symbolic link cycle: it is its own ancestor");
        }
        let name = format!("{}/", name.trim_end_matches('/'));
        found.push(Found { name: name.clone(), path: path.clone(), metadata });
        if !self.recursive || (self.skips)(&format!("{name}{UNLISTED_NAME}")) {
            return;
        }
        let Some(children) = diagnostics.check_result(&name, sorted_names(&path)) else { return };
        diagnostics.check_result(&name, ensure_fully_listed(&path));
        ancestor_inodes.push(inode);
        for child in children {
            let child_name = format!("{name}{child}");
            self.visit_entry(&child_name, path.join(child), ancestor_inodes, found, diagnostics);
        }
        ancestor_inodes.pop();
    }
}

fn ensure_fully_listed(directory: &Path) -> io::Result<()> {
    match system::report_unlisted(&directory.to_string_lossy()).map_err(files::failure)? {
        0 => Ok(()),
        count => Err(io::Error::other(format!(
            "cannot read {count} of its entries: hidden by policy, or the name is not UTF-8"
        ))),
    }
}

/// The first name of each file that has several hard links, by inode number.
#[derive(Default)]
pub struct HardLinks(HashMap<u64, String>);

impl HardLinks {
    /// Returns the different name under which `entry` was seen first, or else records `name`.
    pub fn find_first_name(&mut self, entry: &Found, name: &str) -> Option<&str> {
        let (inode, link_count) =
            entry.metadata.is_file().then(|| files::get_inode(&entry.path))??;
        let first_name = (link_count > 1).then(|| self.0.entry(inode).or_insert(name.into()))?;
        (first_name != name).then_some(first_name.as_str())
    }
}

pub fn describe_hard_link_copy(target: &str) -> String {
    format!("cannot create a hard link to '{target}' in this sandbox; it is a separate copy")
}

pub fn sorted_names(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
    let mut names = names.collect::<io::Result<Vec<String>>>()?;
    names.sort();
    Ok(names)
}

/// Whether a wildcard pattern matches all of `name`. A `*` matches slashes too.
pub fn matches(pattern: &str, name: &str) -> bool {
    let mut pattern = pattern.to_owned();
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    pattern == name || glob::Pattern::new(&pattern).is_ok_and(|pattern| pattern.matches(name))
}

/// Formats a member's name for a message, with `\xNN` for each byte that is not UTF-8.
pub fn escape_name(name: &[u8]) -> String {
    let escape_chunk =
        |chunk: Utf8Chunk<'_>| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    name.utf8_chunks().map(escape_chunk).collect()
}

/// Where a member goes. It may not leave the folder.
pub fn place(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let name = Path::new(name.trim_start_matches('/'));
    if name.components().any(|part| part == Component::ParentDir) {
        return Err(io::Error::other("Member name contains '..'"));
    }
    Ok(folder.join(name).components().collect())
}

/// Sets the mode of an existing directory. The root of a mount keeps its mode, which is a warning
/// if `mode` is more private.
pub fn restore_directory_mode(path: &Path, mode: u32, diagnostics: &mut Diagnostics) {
    let name = path.to_string_lossy();
    match system::set_mode(&name, mode & 0o777) {
        Err(ErrorCode::NotPermitted) => {
            if files::mode(path).is_ok_and(|current_mode| current_mode & !mode & 0o055 != 0) {
                let message = format!("cannot change mode to {mode:o}: Operation not permitted");
                diagnostics.add_warning(&name, message);
            }
        }
        Err(code) => diagnostics.add_error(&name, files::failure(code)),
        Ok(()) => {}
    }
}

/// Sets the modification times of directories, once nothing more is created in them.
pub fn restore_directory_times(times: Vec<(PathBuf, SystemTime)>, diagnostics: &mut Diagnostics) {
    for (path, time) in times {
        let result = File::open(&path).and_then(|directory| directory.set_modified(time));
        diagnostics.check_result(&path.to_string_lossy(), result);
    }
}
