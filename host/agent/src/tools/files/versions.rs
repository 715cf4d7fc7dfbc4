//! Which version of each file a member has read, so that Write and Edit can detect a change.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};

use encoding_rs::Encoding;
use guildhall_access::View;
use guildhall_policy::{GuestPath, fold};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A file as a member last read or wrote it. It is stored in transcripts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileVersion {
    /// The SHA-256 of the contents. A file that is too large to edit has none.
    pub(super) digest: Option<String>,
    /// Detection can give another result after an edit, so the first result is kept.
    encoding: String,
    /// The device and inode numbers.
    identity: Option<(u64, u64)>,
    /// The number of the first line that Read has not shown, if there is one.
    pub(super) unread_offset: Option<usize>,
    /// Whether Write has refused to drop unread text. The next Write confirms it.
    pub(super) is_omission_reported: bool,
}

impl FileVersion {
    pub(super) fn new(
        key: &FileKey,
        digest: Option<String>,
        encoding: &'static Encoding,
        unread_offset: Option<usize>,
    ) -> Self {
        Self {
            digest,
            encoding: encoding.name().into(),
            identity: key.identity,
            unread_offset,
            is_omission_reported: false,
        }
    }

    pub(super) fn get_encoding(&self) -> Option<&'static Encoding> {
        Encoding::for_label(self.encoding.as_bytes())
    }
}

/// Everything by which a file can be recognized.
pub(super) struct FileKey {
    resolved_path: GuestPath,
    /// The path before links are expanded, which recognizes a link that has been redirected.
    requested_path: GuestPath,
    identity: Option<(u64, u64)>,
    has_hard_links: bool,
}

impl FileKey {
    /// Never fails: the tool's own access to `file_path` reports any error or denial.
    pub(super) fn resolve(view: &View, file_path: &str) -> Self {
        let unaudited_view = view.for_call();
        let workspace = GuestPath::workspace();
        let requested_path = workspace.join(file_path);
        let resolved_path = unaudited_view.resolve(&workspace, file_path);
        let stat = unaudited_view.stat(&workspace, file_path, true).ok();
        Self {
            resolved_path: resolved_path.unwrap_or_else(|_| requested_path.clone()),
            requested_path,
            identity: stat.map(|stat| (stat.identity.device, stat.identity.inode)),
            has_hard_links: stat.is_some_and(|stat| stat.links > 1),
        }
    }
}

/// One member's versions, by path.
pub(crate) struct FileVersions(Mutex<State>);

struct State {
    versions: BTreeMap<GuestPath, FileVersion>,
    /// The updates that are not in the transcript yet.
    unsaved: BTreeMap<GuestPath, Option<FileVersion>>,
}

impl FileVersions {
    /// Starts from the stored `updates`, in which `None` is a file that no longer exists.
    pub(crate) fn new(updates: BTreeMap<GuestPath, Option<FileVersion>>) -> Self {
        let versions = updates.into_iter().filter_map(|(path, version)| Some((path, version?)));
        Self(Mutex::new(State { versions: versions.collect(), unsaved: BTreeMap::new() }))
    }

    pub(super) fn find(&self, key: &FileKey) -> Option<FileVersion> {
        let versions = &self.lock().versions;
        // Inode numbers are reused, so one counts only for a hard link, or for another spelling
        // of the name on a case-insensitive file system.
        let is_alias = |(path, version): &(&GuestPath, &FileVersion)| {
            key.identity.is_some()
                && version.identity == key.identity
                && (key.has_hard_links || fold(path.as_str()) == fold(key.resolved_path.as_str()))
        };
        (versions.get(&key.resolved_path))
            .or_else(|| versions.get(&key.requested_path))
            .or_else(|| versions.iter().find(is_alias).map(|(_, version)| version))
            .cloned()
    }

    /// Sets the version of a file, or removes it.
    pub(super) fn update(&self, key: &FileKey, version: Option<FileVersion>) {
        let State { versions, unsaved } = &mut *self.lock();
        for path in [&key.resolved_path, &key.requested_path] {
            let previous = match &version {
                Some(version) => versions.insert(path.clone(), version.clone()),
                None => versions.remove(path),
            };
            if previous != version {
                unsaved.insert(path.clone(), version.clone());
            }
        }
    }

    pub(super) fn take_unsaved(&self) -> BTreeMap<GuestPath, Option<FileVersion>> {
        std::mem::take(&mut self.lock().unsaved)
    }

    /// Returns the versions that a forked agent inherits with the conversation. Its `/home` and
    /// `/tmp` are other directories.
    pub(crate) fn list_inherited(&self) -> BTreeMap<GuestPath, Option<FileVersion>> {
        let private_directories = [GuestPath::home(), GuestPath::tmp()];
        (self.lock().versions.iter())
            .filter(|(path, _)| !private_directories.iter().any(|root| path.is_within(root)))
            .map(|(path, version)| (path.clone(), Some(version.clone())))
            .collect()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn compute_digest(mut reader: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = [0; 32 << 10];
    while let length @ 1.. = reader.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hasher.finalize().iter().fold(String::new(), |hex, byte| format!("{hex}{byte:02x}")))
}
