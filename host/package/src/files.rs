//! Reads a package's files, inside its folder and within limits.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;
use serde::de::DeserializeOwned;

use crate::PackageError;

const LARGEST_TEXT: u64 = 8 << 20;
pub(crate) const MOST_ENTRIES: usize = 100_000;
pub(crate) const DEEPEST: usize = 64;

/// Folders that hold other people's code or history, never the package's own definitions.
const FOREIGN: [&str; 4] = [".git", ".venv", "__MACOSX", "node_modules"];

pub(crate) struct Files(pub(crate) Arc<Dir>);

impl Files {
    /// The path as it is spelt on disk, whatever the case of its last name.
    pub(crate) fn find(&self, path: &str) -> Option<String> {
        if self.0.is_file(path) {
            return Some(path.into());
        }
        let (folder, name) = split(path);
        let mut names = self.0.read_dir(Path::new(".").join(folder)).ok()?.flatten();
        let found = names.find(|entry| entry.file_name().eq_ignore_ascii_case(name))?;
        Some(join(folder, found.file_name().to_str()?)).filter(|path| self.0.is_file(path))
    }

    /// A text file with Unix line ends and no byte-order mark.
    pub(crate) fn text(&self, path: &str) -> Result<String, PackageError> {
        let broken = |problem: &dyn ToString| PackageError::broken(path, problem.to_string());
        // A package may be the workspace too, and `agents/a.md -> ../.env` must not reach a model.
        let target = self.0.canonicalize(path).map_err(|error| broken(&error))?;
        if target.extension() != Path::new(path).extension() || !self.0.is_file(&target) {
            return Err(broken(&"it is not a regular file, or a link to one of its own kind"));
        }
        let mut bytes = Vec::new();
        let read = self
            .0
            .open(target)
            .and_then(|file| file.take(LARGEST_TEXT + 1).read_to_end(&mut bytes));
        if read.map_err(|error| broken(&error))? as u64 > LARGEST_TEXT {
            return Err(broken(&format!("it is larger than {} MiB", LARGEST_TEXT >> 20)));
        }
        let text = String::from_utf8(bytes).map_err(|_| broken(&"it is not saved as UTF-8"))?;
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T, PackageError> {
        serde_json::from_str(&self.text(path)?).map_err(|error| PackageError::broken(path, error))
    }

    /// Every file's path, in order. Links to folders are not followed.
    pub(crate) fn all(&self) -> Result<Vec<String>, PackageError> {
        let (mut files, mut folders, mut seen) = (Vec::new(), vec![String::new()], 0);
        while let Some(folder) = folders.pop() {
            let broken = |error| PackageError::broken(&join(&folder, ""), error);
            for entry in self.0.read_dir(Path::new(".").join(&folder)).map_err(broken)? {
                let entry = entry.map_err(broken)?;
                let Ok(name) = entry.file_name().into_string() else { continue };
                let path = join(&folder, &name);
                seen += 1;
                if seen > MOST_ENTRIES || path.matches('/').count() > DEEPEST {
                    let limit = format!(
                        "a package has at most {MOST_ENTRIES} files, {DEEPEST} folders deep"
                    );
                    return Err(PackageError::broken(&path, limit));
                }
                match entry.file_type().map_err(broken)?.is_dir() {
                    true if FOREIGN.contains(&name.as_str()) => {}
                    true => folders.push(path),
                    // macOS leaves a binary `._NAME` beside each file that it archives.
                    false if name.starts_with("._") => {}
                    false => files.push(path),
                }
            }
        }
        files.sort();
        Ok(files)
    }
}

/// A path from a manifest, without `.` or a trailing slash. It must stay inside the package.
pub(crate) fn declared(path: &str) -> Result<String, String> {
    let names: Vec<_> = path.split(['/', '\\']).filter(|name| !["", "."].contains(name)).collect();
    if path.starts_with('/') || names.contains(&"..") {
        return Err(format!("the path `{path}` leads outside the package"));
    }
    Ok(names.join("/"))
}

/// The folder and the last name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}
