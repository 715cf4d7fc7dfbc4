//! Creates files and directories that are never more accessible than their requested mode.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;
use std::time::SystemTime;

use crate::files;
use crate::umask::run_with_umask;

const COPY_BUFFER_BYTES: usize = 1 << 20;

/// Opens a file with a buffer that suits `io::copy`.
pub fn open_source(path: &Path) -> io::Result<BufReader<File>> {
    Ok(BufReader::with_capacity(COPY_BUFFER_BYTES, File::open(path)?))
}

/// Creates a file with `mode`, whatever the umask. If a write fails, it removes the partial file.
pub fn create_file(
    path: &Path,
    mut contents: impl Read,
    mode: u32,
    modified: Option<SystemTime>,
) -> io::Result<()> {
    let mut file = run_with_umask(Some(!mode), || File::create_new(path))?;
    // The host creates no file with execute bits.
    files::set_mode(path, mode & 0o777)
        .and_then(|()| io::copy(&mut contents, &mut file))
        .and_then(|_| modified.map_or(Ok(()), |time| file.set_modified(time)))
        .inspect_err(|_| drop(fs::remove_file(path)))
}

/// Like [`create_file`], but first removes any file or symbolic link at `path`.
pub fn replace_file(
    path: &Path,
    contents: impl Read,
    mode: u32,
    modified: Option<SystemTime>,
) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => create_file(path, contents, mode, modified),
    }
}

/// Replaces `backup` with a copy of `source` that has its mode and modification time.
pub fn back_up_file(source: &Path, backup: &Path) -> io::Result<()> {
    let modified = source.metadata()?.modified()?;
    replace_file(backup, open_source(source)?, files::mode(source)?, Some(modified))
}

/// Creates a directory with `mode`, whatever the umask.
pub fn create_directory(path: &Path, mode: u32) -> io::Result<()> {
    run_with_umask(Some(!mode), || fs::create_dir(path))?;
    files::set_mode(path, mode & 0o777)
}

/// Creates the missing ancestors of `path`, under the umask.
pub fn create_parents(path: &Path) -> io::Result<()> {
    path.parent().filter(|parent| !parent.is_dir()).map_or(Ok(()), fs::create_dir_all)
}

/// Succeeds only if `path` is already a symbolic link to `target`, since the host creates none.
pub fn create_symlink(target: &Path, path: &Path) -> io::Result<()> {
    if fs::read_link(path).is_ok_and(|existing| existing == target) {
        return Ok(());
    }
    files::symlink(target, path).map_err(|error| {
        let message = format!("cannot create a symbolic link to '{}': {error}", target.display());
        io::Error::new(error.kind(), message)
    })
}
