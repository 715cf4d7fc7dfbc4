//! Looking at files and folders.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::sync::Arc;

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use guildhall_policy::{Action, GuestPath};
use rustix::io::Errno;

use super::walk::{PRIVATE, Place, Purpose, Spot};
use super::{Device, Entry, Kind, Node, OpenOptions, Stat, View};
use crate::{AccessResult, AuditEvent, Identity};

impl View {
    pub fn stat(&self, base: &GuestPath, path: &str, follow: bool) -> AccessResult<Stat> {
        let place = self.walk(base, path, Purpose::Probe, follow)?;
        Ok(match place.spot {
            Spot::Imaginary => {
                let mut hasher = DefaultHasher::new();
                place.path.hash(&mut hasher);
                Stat::imaginary(Kind::Folder, hasher.finish())
            }
            Spot::Device(device) => Stat::of_device(device),
            Spot::Folder(folder) => Stat::from(&folder.dir_metadata()?),
            Spot::Named { found, .. } => Stat::from(&found.ok_or(Errno::NOENT)?),
        })
    }

    /// The path with every link expanded. What it names need not exist.
    pub fn resolve(&self, base: &GuestPath, path: &str) -> AccessResult<GuestPath> {
        Ok(self.walk(base, path, Purpose::Probe, true)?.path)
    }

    /// A link's target. One that is absolute on the host is given as the guest would write it.
    pub fn read_link(&self, base: &GuestPath, path: &str) -> AccessResult<String> {
        let place = self.walk(base, path, Purpose::Probe, false)?;
        let Spot::Named { parent, .. } = place.spot else { return Err(Errno::INVAL.into()) };
        let target = parent.read_link_contents(place.path.name())?;
        if target.is_absolute() {
            return Ok(self.resolve(base, path)?.to_string());
        }
        Ok(target.into_os_string().into_string().map_err(|_| Errno::ILSEQ)?)
    }

    /// A whole regular file, of at most `limit` bytes.
    pub fn read(&self, base: &GuestPath, path: &str, limit: u64) -> AccessResult<Vec<u8>> {
        let file = match self.open(base, path, OpenOptions::READ)? {
            Node::File { file, .. } => file,
            Node::Folder(_) => return Err(Errno::ISDIR.into()),
            Node::Device(_) => return Err(Errno::INVAL.into()),
        };
        let (file, mut bytes) = (file.file(), Vec::new());
        if file.metadata()?.len() > limit
            || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
        {
            return Err(Errno::FBIG.into());
        }
        Ok(bytes)
    }

    /// What the member may see in a folder, by name.
    pub fn list(&self, base: &GuestPath, path: &str) -> AccessResult<Vec<Entry>> {
        let place = self.walk(base, path, Purpose::Read, true)?;
        if let Some(folder) = self.enter(&place)? {
            return self.entries(&folder, &place.path);
        }
        let entry = |name: String, kind| Entry { name, kind, identity: None };
        Ok(if place.path == GuestPath::dev() {
            Device::NAMES.iter().map(|(name, _)| entry((*name).into(), Kind::Device)).collect()
        } else {
            let names = self.shared.mounts.names_in(&place.path);
            names.into_iter().map(|name| entry(name, Kind::Folder)).collect()
        })
    }

    /// Returns how many entries of a directory [`Self::list`] omits, and adds an audit event if
    /// there are any.
    pub fn report_unlisted(&self, base: &GuestPath, path: &str) -> AccessResult<u32> {
        let resolved = self.walk(base, path, Purpose::Read, true)?;
        let Some(directory) = self.enter(&resolved)? else { return Ok(0) };
        let mut unlisted_count = 0;
        self.read_entries(&directory, &resolved.path, || unlisted_count += 1)?;
        if unlisted_count > 0 {
            let message = format!(
                "{}: omitted {unlisted_count} of its entries, which are hidden by policy or have \
                 names that are not UTF-8",
                resolved.path
            );
            self.trail().push(AuditEvent::Fault { message });
        }
        Ok(unlisted_count)
    }

    /// Opens the folder at a place, unless it exists only in the view.
    pub(super) fn enter(&self, place: &Place) -> AccessResult<Option<Arc<Dir>>> {
        match &place.spot {
            Spot::Imaginary => Ok(None),
            Spot::Device(_) => Err(Errno::NOTDIR.into()),
            Spot::Folder(folder) => Ok(Some(folder.clone())),
            Spot::Named { parent, .. } => Ok(Some(Arc::new(self.subfolder(parent, &place.path)?))),
        }
    }

    pub(super) fn subfolder(&self, parent: &Dir, path: &GuestPath) -> AccessResult<Dir> {
        let folder = parent.open_dir_nofollow(path.name())?;
        if self.is_private(&folder.dir_metadata()?) {
            return Err(self.forbid(Action::Read(path.clone()), PRIVATE));
        }
        Ok(folder)
    }

    pub(super) fn entries(&self, folder: &Dir, path: &GuestPath) -> AccessResult<Vec<Entry>> {
        self.read_entries(folder, path, || {})
    }

    /// Calls `on_omitted` for each entry that the result does not include.
    fn read_entries(
        &self,
        folder: &Dir,
        path: &GuestPath,
        mut on_omitted: impl FnMut(),
    ) -> AccessResult<Vec<Entry>> {
        let private = &self.shared.mounts.private;
        let (device, mut entries) = (Identity::of(&folder.dir_metadata()?).device, Vec::new());
        for entry in folder.entries()? {
            let entry = entry?;
            // WASI paths are Unicode, so a guest could do nothing with any other name.
            let Ok(name) = entry.file_name().into_string() else {
                on_omitted();
                continue;
            };
            let kind = match Kind::from(entry.file_type()?) {
                // Some network file systems give no kinds in a listing.
                Kind::Special => entry.metadata().map_or(Kind::Special, |it| it.file_type().into()),
                kind => kind,
            };
            // A listing gives the inode of a file for free, but not that of a mount point.
            let inode = rustix::fs::DirEntryExt::ino(&entry);
            let suspect = kind == Kind::Folder || private.iter().any(|own| own.inode == inode);
            let is_private = suspect && entry.metadata().is_ok_and(|found| self.is_private(&found));
            if !is_private && self.reveals(&path.join(&name)) {
                entries.push(Entry { name, kind, identity: Some(Identity { device, inode }) });
            } else {
                on_omitted();
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }
}
