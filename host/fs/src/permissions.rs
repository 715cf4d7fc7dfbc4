//! Keeping Guildhall's files private in a directory that other users can enter.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const GROUP_AND_OTHER_BITS: u32 = 0o077;

/// Removes group and other access from each entry of `directory` whose name satisfies
/// `is_own_entry`. The directory and its other entries belong to the user, and keep their modes.
///
/// A failure is logged as a warning, because some file systems have no modes.
pub fn restrict_entries(directory: &Path, is_own_entry: impl Fn(&str) -> bool) {
    let restrict_all = || {
        if directory.metadata()?.permissions().mode() & GROUP_AND_OTHER_BITS == 0 {
            return Ok(());
        }
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            // The target of a link is not Guildhall's to change.
            if entry.file_name().to_str().is_some_and(&is_own_entry)
                && !entry.file_type()?.is_symlink()
            {
                warn_on_failure(&entry.path(), restrict_path(&entry.path()));
            }
        }
        Ok(())
    };
    warn_on_failure(directory, restrict_all());
}

fn restrict_path(path: &Path) -> io::Result<()> {
    let mode = path.metadata()?.permissions().mode();
    if mode & GROUP_AND_OTHER_BITS == 0 {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode & !GROUP_AND_OTHER_BITS))
}

fn warn_on_failure(path: &Path, result: io::Result<()>) {
    if let Err(error) = result
        && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
    {
        log::warn!("cannot make {} private to this user: {error}", path.display());
    }
}
