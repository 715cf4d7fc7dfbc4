//! The index, and how the work tree differs from it.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::time::UNIX_EPOCH;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::index::entry::Flags;
use guildhall_access::{AccessError, Kind, Node, OpenOptions, Stat};

use crate::changes::{Change, Contents, FOLDER, Files, LINK, SUBMODULE, Version};
use crate::error::{Result, fatal};
use crate::repository::{Found, LARGEST, Repository};
use crate::scope::Scope;

/// The entries that the member may see.
#[derive(Default)]
pub(crate) struct Index {
    pub(crate) files: BTreeMap<String, Tracked>,
    /// The base's, our and their version of each path in conflict.
    pub(crate) conflicts: BTreeMap<String, [Option<Version>; 3]>,
}

pub(crate) struct Tracked {
    pub(crate) version: Version,
    /// From `git add -N`: the index has its name alone.
    is_intended: bool,
    /// Whether the file need not be read to know that it is the same.
    is_fresh: bool,
    found: Found,
}

impl Index {
    pub(crate) fn has(&self, path: &str) -> bool {
        self.files.contains_key(path) || self.conflicts.contains_key(path)
    }

    /// `folder` has a slash at its end.
    pub(crate) fn has_within(&self, folder: &str) -> bool {
        let next = [
            self.files.range(folder.to_owned()..).next().map(|it| it.0),
            self.conflicts.range(folder.to_owned()..).next().map(|it| it.0),
        ];
        next.into_iter().flatten().any(|path| path.starts_with(folder))
    }

    /// Puts each conflict in the place of whatever else is said of its path.
    fn with_conflicts(&self, mut changes: Vec<Change>, scope: &Scope) -> Vec<Change> {
        changes.retain(|change| !self.conflicts.contains_key(&change.path));
        let conflicts = self.conflicts.keys().filter(|path| scope.has(path, false));
        changes.extend(conflicts.map(|path| Change::unmerged(path)));
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }
}

impl Repository<'_> {
    pub(crate) fn index(&self) -> Result<Index> {
        let (stored, mut index) = (self.git.index_or_empty()?, Index::default());
        let written = (stored.timestamp().unix_seconds(), stored.timestamp().nanoseconds());
        for entry in stored.entries() {
            self.go_on()?;
            let Some(path) = self.name(entry.path(&stored)) else { continue };
            let version = Version::stored(entry.mode.bits(), entry.id);
            if version.mode == FOLDER {
                // A sparse index has one entry for a folder that is not checked out.
                let files = self.flatten(path, Some(entry.id), &Scope::default())?.into_iter();
                let away =
                    |version| Tracked { version, is_intended: false, is_fresh: true, found: None };
                index
                    .files
                    .extend(files.filter(|it| self.shows(&it.0)).map(|it| (it.0, away(it.1))));
                continue;
            }
            let Some(found) = self.look(path) else { continue };
            if let Some(side) = entry.stage_raw().checked_sub(1) {
                index.conflicts.entry(path.into()).or_default()[side as usize] = Some(version);
                continue;
            }
            let known = (i64::from(entry.stat.mtime.secs), entry.stat.mtime.nsecs);
            // A file that changed in the instant that the index was written may have the same time.
            let is_same = |stat: Stat| {
                let modified = stat.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
                (modified.as_secs().cast_signed(), modified.subsec_nanos()) == known
                    && known < written
                    && (stat.size as u32, stat.identity.inode as u32)
                        == (entry.stat.size, entry.stat.ino)
                    && self.mode(&stat, version.mode) == Some(version.mode)
            };
            let is_intended = entry.flags.contains(Flags::INTENT_TO_ADD);
            let is_fresh = entry.flags.intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID)
                || (!is_intended && found.is_some_and(is_same));
            index.files.insert(path.into(), Tracked { version, is_intended, is_fresh, found });
        }
        Ok(index)
    }

    /// From a commit to the index.
    pub(crate) fn staged(
        &self,
        index: &Index,
        commit: Option<ObjectId>,
        scope: &Scope,
    ) -> Result<Vec<Change>> {
        let files = index.files.iter().filter(|(_, it)| !it.is_intended);
        let files = files.map(|(path, it)| (path.clone(), it.version)).collect();
        Ok(index.with_conflicts(self.changes_to(commit, files, scope)?, scope))
    }

    /// From the index to the work tree.
    pub(crate) fn unstaged(&self, index: &Index, scope: &Scope) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (path, tracked) in
            index.files.iter().filter(|(path, it)| !it.is_fresh && scope.has(path, false))
        {
            let old = (!tracked.is_intended).then_some(tracked.version);
            changes.extend(Change::between(
                path,
                old,
                self.on_disk(path, tracked.version, tracked.found)?,
            ));
        }
        Ok(index.with_conflicts(changes, scope))
    }

    /// From a commit to the work tree.
    pub(crate) fn uncommitted(
        &self,
        index: &Index,
        commit: ObjectId,
        scope: &Scope,
    ) -> Result<Vec<Change>> {
        let mut files = Files::new();
        for (path, Tracked { version, is_fresh, found, .. }) in &index.files {
            let now =
                if *is_fresh { Some(*version) } else { self.on_disk(path, *version, *found)? };
            files.extend(now.map(|now| (path.clone(), now)));
        }
        for (path, sides) in &index.conflicts {
            let Some(version) = sides.iter().flatten().next() else { continue };
            files.extend(
                self.on_disk(path, *version, self.look(path).flatten())?
                    .map(|it| (path.clone(), it)),
            );
        }
        self.changes_to(Some(commit), files, scope)
    }

    fn mode(&self, stat: &Stat, known: u32) -> Option<u32> {
        let mode = match stat.kind {
            Kind::File if stat.mode & 0o100 == 0 => 0o100_644,
            Kind::File => 0o100_755,
            Kind::Link => return Some(LINK),
            Kind::Folder if known == SUBMODULE => return Some(known),
            _ => return None,
        };
        let ignores_bit = || self.git.config_snapshot().boolean("core.fileMode") == Some(false);
        Some(if mode ^ known == 0o111 && ignores_bit() { known } else { mode })
    }

    /// What adding the path would store.
    fn on_disk(&self, path: &str, known: Version, found: Found) -> Result<Option<Version>> {
        self.go_on()?;
        let Some((stat, mode)) = found.and_then(|it| Some((it, self.mode(&it, known.mode)?)))
        else {
            return Ok(None);
        };
        if mode == SUBMODULE {
            return Ok(Some(known));
        }
        let (hash, blob) = (self.git.object_hash(), gix::objs::Kind::Blob);
        let contents = self.read_disk(path, mode)?;
        if contents.is_hidden {
            return Ok(Some(known));
        }
        let id = match contents.bytes {
            Some(bytes) => gix::objs::compute_hash(hash, blob, &bytes)?,
            None => {
                let Node::File { file, .. } =
                    self.quiet.open(&self.root, path, OpenOptions::READ)?
                else {
                    return fatal(format!("{path} changed while it was read"));
                };
                let mut hasher = gix::hash::io::Write::new(io::sink(), hash);
                hasher.hash.update(&gix::objs::encode::loose_header(blob, stat.size));
                while io::copy(&mut file.file().take(16 << 20), &mut hasher)? > 0 {
                    self.go_on()?;
                }
                hasher.hash.try_finalize()?
            }
        };
        Ok(Some(Version { mode, id, on_disk: true }))
    }

    /// With the line ends that it would be stored with.
    pub(crate) fn read_disk(&self, path: &str, mode: u32) -> Result<Contents> {
        let size = self.quiet.stat(&self.root, path, false)?.size;
        let bytes = match mode {
            LINK => self.quiet.link_text(&self.root, path)?,
            _ => match self.quiet.read(&self.root, path, LARGEST) {
                Err(AccessError::Denied(_)) => return Ok(Contents::omit(size, true)),
                Err(AccessError::Io(_)) if size > LARGEST => {
                    return Ok(Contents::omit(size, false));
                }
                bytes => bytes?,
            },
        };
        let is_stored_so = || -> Result<bool> {
            let stored = self.git.index_or_empty()?.entry_by_path(path.into()).map(|it| it.id);
            let stored = self.contents(path, stored.map(|id| Version::stored(mode, id)))?;
            Ok(stored.bytes.is_some_and(|it| it.contains_str("\r\n")))
        };
        let normalises = bytes.contains_str("\r\n")
            && match self.treatment(path)?.normalises {
                Some(normalises) => normalises,
                None => !bytes.contains(&0) && !is_stored_so()?,
            };
        let bytes = if normalises { bytes.replace("\r\n", "\n") } else { bytes };
        Ok(Contents::new(bytes))
    }
}
