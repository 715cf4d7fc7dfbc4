//! Opening the user's folders: the workspace, and the policy's mounts.

use std::path::{Path, PathBuf};

use guildhall_access::{HostFolder, ambient};
use guildhall_policy::{Action, Mount, PolicyError, Rights};

use crate::{Error, Result};

pub(super) fn workspace(given: Option<&Path>, own: [&PathBuf; 2]) -> Result<HostFolder> {
    let path = given.unwrap_or(Path::new("."));
    let folder = ambient::open_folder(path).map_err(Error::file("open the workspace", path))?;
    let (path, shown) = (folder.path(), folder.path().display());
    let user_home = dirs::home_dir().and_then(|home| home.canonicalize().ok());
    if given.is_none()
        && (path.parent().is_none() || user_home.is_some_and(|home| home.starts_with(path)))
    {
        return Err(Error::Usage(format!(
            "the expert would see all of {shown}. Change to a project's folder, or give --workspace {shown} if you mean it"
        )));
    }
    if is_within(path, own) {
        return Err(Error::Usage(format!(
            "{shown} is one of Guildhall's own folders. Give --workspace another"
        )));
    }
    if is_in_git(path) {
        return Err(Error::Usage(format!(
            "{shown} is inside .git. Give --workspace the repository's folder"
        )));
    }
    Ok(folder)
}

/// Opens a member's mounts. Rules name guest paths, so no file may have two: a mount has nothing in
/// common with another, nor with the folders that are `taken`.
pub(super) fn mounts(
    rights: &Rights,
    taken: [&Path; 2],
    own: [&PathBuf; 2],
) -> Result<Vec<HostFolder>> {
    let mut opened: Vec<HostFolder> = Vec::new();
    for mount in rights.mounts() {
        let refuse = |why: &dyn std::fmt::Display| invalid(rights, mount, why);
        let folder = ambient::open_folder(&mount.host).map_err(|error| refuse(&error))?;
        let path = folder.path();
        let overlaps = |other: &&Path| other.starts_with(path) || path.starts_with(other);
        if let Some(other) =
            opened.iter().map(HostFolder::path).find(overlaps).or(taken.into_iter().find(overlaps))
        {
            return Err(refuse(&format!(
                "it overlaps {}, which is in the sandbox already",
                other.display()
            )));
        }
        if is_within(path, own) || is_in_git(path) {
            return Err(refuse(&"it is inside .git, or one of Guildhall's own folders"));
        }
        opened.push(folder);
    }
    Ok(opened)
}

fn invalid(rights: &Rights, mount: &Mount, why: &dyn std::fmt::Display) -> Error {
    let at = mount.at().cloned().unwrap_or_else(guildhall_policy::GuestPath::root);
    let origin = rights.granting_rule(&Action::Read(at)).origin;
    PolicyError { origin, message: format!("cannot mount {}: {why}", mount.host.display()) }.into()
}

fn is_within(path: &Path, folders: [&PathBuf; 2]) -> bool {
    folders
        .iter()
        .filter_map(|folder| folder.canonicalize().ok())
        .any(|folder| path.starts_with(folder))
}

fn is_in_git(path: &Path) -> bool {
    path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
}
