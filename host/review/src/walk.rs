//! Lists and opens a package's regular files, and follows no link.

use std::io;
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, OpenOptions};

use crate::file;
use crate::kind::Kind;
use crate::rule::UNREVIEWED;
use crate::text::{among, name_of};

const MOST_ENTRIES: usize = 100_000;
const DEEPEST: usize = 64;
/// Other people's code, which would bury the package's own findings.
const VENDORED: &str = ".venv node_modules";

/// The regular files in order, and a stand-in for everything else that could hold code.
pub(crate) fn walk(root: &Dir) -> io::Result<(Vec<String>, Vec<file::File>)> {
    let (mut paths, mut others) = (Vec::new(), Vec::new());
    let mut skip = |path: &str, why| others.push(unread(root, path, why));
    let (mut folders, mut seen) = (vec![String::new()], 0);
    while let Some(folder) = folders.pop() {
        let entries = match root.read_dir(Path::new(".").join(&folder)) {
            Ok(entries) => entries,
            Err(error) if folder.is_empty() => return Err(error),
            Err(_) => {
                skip(&folder, "unreadable");
                continue;
            }
        };
        for entry in entries {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let path = format!("{folder}{}", name.to_string_lossy());
            seen += 1;
            if seen > MOST_ENTRIES {
                return Err(io::Error::other(format!("it has more than {MOST_ENTRIES} files")));
            }
            match name.to_str() {
                None => skip(&path, "a name that is not UTF-8"),
                Some(_) if kind.is_file() => paths.push(path),
                Some(_) if !kind.is_dir() => skip(&path, "a link or special file"),
                // A checkout's history, which is not part of the package.
                Some(".git") if folder.is_empty() => {}
                Some(name) if among(VENDORED, name) => skip(&path, "vendored packages"),
                Some(_) if path.matches('/').count() >= DEEPEST => skip(&path, "too deep"),
                Some(_) => folders.push(path + "/"),
            }
        }
    }
    paths.sort();
    Ok((paths, others))
}

/// Its digest is of what it holds or leads to, so that accepting it accepts no replacement.
fn unread(root: &Dir, path: &str, why: &'static str) -> file::File {
    let mut file = file::File::new(path, Kind::Opaque(why));
    if let Ok(target) = root.read_link_contents(path) {
        (file.kind, file.digest) = (Kind::Link, target.to_string_lossy().into());
    } else if let Ok(folder) = root.open_dir(path) {
        file.digest = guildhall_package::digest(&folder).unwrap_or_default();
    } else {
        file.kind = Kind::Data;
    }
    file.give_up(&UNREVIEWED, why);
    // The file that it leads to is read under its own name.
    if let (Kind::Link, Ok(target)) = (file.kind, root.canonicalize(path)) {
        let target = target.to_string_lossy();
        let vendored = target.split('/').find(|name| among(VENDORED, name));
        file.outline.runs.add(vendored.unwrap_or(name_of(&target)), 1);
        file.is_unreviewed = false;
    }
    file
}

/// Neither follows a link nor waits on a FIFO that took the file's place after the walk.
pub(crate) fn open(root: &Dir, path: &str) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let file = root.open_with(path, &options)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
}
