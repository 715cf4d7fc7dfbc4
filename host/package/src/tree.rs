//! Builds a package's folder from entries that a stranger has named, whatever they come from.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Read};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use unicode_normalization::UnicodeNormalization;

use crate::files::{self, DEEPEST, MOST_ENTRIES};

pub(crate) const MOST_BYTES: u64 = 1 << 30;

/// After an error the folder is to be thrown away.
pub struct Tree<'a> {
    into: &'a Dir,
    /// Each path so far as a file system that ignores case would see it, with its spelling and
    /// whether it is a folder.
    taken: HashMap<String, (String, bool)>,
    bytes_left: u64,
    /// They are made last, so that nothing is written through one.
    links: Vec<(String, String)>,
}

impl<'a> Tree<'a> {
    pub fn new(into: &'a Dir) -> Self {
        Self { into, taken: HashMap::new(), bytes_left: MOST_BYTES, links: Vec::new() }
    }

    pub fn folder(&mut self, name: &str) -> io::Result<()> {
        self.claim(name, true).map(drop)
    }

    pub fn file(&mut self, name: &str, executable: bool, contents: impl Read) -> io::Result<()> {
        let Some(path) = self.claim(name, false)? else { return Ok(()) };
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(if executable { 0o755 } else { 0o644 });
        let mut file =
            self.into.open_with(path, &options).map_err(|error| refused(name, &error))?;
        // The sizes that an archive declares may be false.
        let written = io::copy(&mut contents.take(self.bytes_left + 1), &mut file)?;
        self.bytes_left = self.bytes_left.checked_sub(written).ok_or_else(too_large)?;
        Ok(())
    }

    pub fn link(&mut self, name: &str, target: &str) -> io::Result<()> {
        let path = self.claim(name, false)?;
        self.links.extend(path.map(|path| (path, target.into())));
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        self.links
            .iter()
            .try_for_each(|(path, target)| self.into.symlink_contents(target, path))?;
        self.links.iter().try_for_each(|(path, _)| check_link(self.into, path))
    }

    /// Makes the folders on the way. Gives no path for what macOS adds to its archives.
    fn claim(&mut self, name: &str, is_folder: bool) -> io::Result<Option<String>> {
        let path = files::declared(name).map_err(|why| refused(name, &why))?;
        if path.is_empty()
            || path
                .split('/')
                .any(|name| ["__MACOSX", ".DS_Store"].contains(&name) || name.starts_with("._"))
        {
            return Ok(None);
        }
        if path.matches('/').count() > DEEPEST {
            return Err(refused(name, &format!("it is more than {DEEPEST} folders deep")));
        }
        let folders = path.match_indices('/').map(|(end, _)| (&path[..end], true));
        for (part, is_folder) in folders.chain([(path.as_str(), is_folder)]) {
            match self
                .taken
                .insert(part.nfc().collect::<String>().to_lowercase(), (part.into(), is_folder))
            {
                None if is_folder => {
                    self.into.create_dir(part).map_err(|error| refused(name, &error))?
                }
                None => {}
                Some((other, true)) if is_folder && other == part => {}
                Some((other, _)) => {
                    return Err(refused(name, &format!("it collides with {other:?}")));
                }
            }
        }
        if self.taken.len() > MOST_ENTRIES { Err(too_large()) } else { Ok(Some(path)) }
    }
}

pub(crate) fn check_link(root: &Dir, path: &str) -> io::Result<()> {
    root.canonicalize(path)
        .map(drop)
        .map_err(|_| refused(path, &"it is a link to nothing in the package"))
}

pub(crate) fn refused(name: &str, why: &dyn Display) -> io::Error {
    io::Error::other(format!("{name:?}: {why}"))
}

pub(crate) fn too_large() -> io::Error {
    io::Error::other(format!("it holds more than {MOST_ENTRIES} files or {} GiB", MOST_BYTES >> 30))
}
