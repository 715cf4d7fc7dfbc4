//! The one place where a host path becomes authority. Only paths from the operator come here.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;

use crate::{HostFolder, Identity};

pub fn open_folder(path: &Path) -> io::Result<HostFolder> {
    let path = path.canonicalize()?;
    #[expect(clippy::disallowed_methods, reason = "this is the module that the lint points to")]
    let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
    Ok(HostFolder { dir: Arc::new(dir), path })
}

/// Creates a folder, and any above it, that only this user can enter.
pub fn create_private(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// What recognises a file or folder under any name, and each link on the way to it: whoever
/// could replace such a link could replace the file.
pub fn identify(path: &Path) -> io::Result<Vec<Identity>> {
    let identity = |found: Metadata| Identity { device: found.dev(), inode: found.ino() };
    // This fails on a loop of links, so the search below ends.
    let mut identities = vec![identity(path.metadata()?)];
    let mut paths = vec![path.components().collect::<PathBuf>()];
    while let Some(path) = paths.pop() {
        if let Some(link) = path.ancestors().filter(|name| name.is_symlink()).last() {
            identities.push(identity(link.symlink_metadata()?));
            let (target, rest) = (link.read_link()?, path.strip_prefix(link).unwrap_or(&path));
            paths.push(link.with_file_name("").join(target).join(rest).components().collect());
        }
    }
    Ok(identities)
}
