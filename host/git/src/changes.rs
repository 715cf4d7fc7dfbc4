//! Which files differ between two trees. Nothing that is kept from the member leaves this module.

use std::collections::BTreeMap;

use gix::ObjectId;

use crate::error::{Result, fatal};
use crate::repository::{LARGEST, MOST_LINES, Repository};
use crate::scope::Scope;

pub(crate) const FOLDER: u32 = 0o040_000;
pub(crate) const LINK: u32 = 0o120_000;
pub(crate) const SUBMODULE: u32 = 0o160_000;
const KIND: u32 = 0o170_000;
const DEEPEST: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Version {
    pub(crate) mode: u32,
    pub(crate) id: ObjectId,
    /// Whether its contents are in the work tree, and not in the repository.
    pub(crate) on_disk: bool,
}

pub(crate) type Files = BTreeMap<String, Version>;

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) old: Option<Version>,
    pub(crate) new: Option<Version>,
    /// Its old path, and how alike the two are, in percent.
    pub(crate) renamed: Option<(String, usize)>,
}

/// A file's contents, unless it is too large to hold.
pub(crate) struct Contents {
    pub(crate) size: u64,
    pub(crate) bytes: Option<Vec<u8>>,
    /// Whether `bytes` is `None` because the member may not read them.
    pub(crate) is_hidden: bool,
}

impl Version {
    pub(crate) fn stored(mode: u32, id: ObjectId) -> Self {
        Self { mode, id, on_disk: false }
    }

    pub(crate) fn kind(&self) -> u32 {
        self.mode & KIND
    }

    pub(crate) fn is_file(&self) -> bool {
        self.kind() == 0o100_000
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        (self.mode, self.id) == (other.mode, other.id)
    }
}

impl Change {
    pub(crate) fn between(path: &str, old: Option<Version>, new: Option<Version>) -> Option<Self> {
        (old != new).then(|| Self { path: path.into(), old, new, renamed: None })
    }

    /// A path in conflict has neither side.
    pub(crate) fn unmerged(path: &str) -> Self {
        Self { path: path.into(), old: None, new: None, renamed: None }
    }

    pub(crate) fn old_path(&self) -> &str {
        self.renamed.as_ref().map_or(&self.path, |(path, _)| path)
    }

    pub(crate) fn letter(&self) -> char {
        match (self.old, self.new) {
            _ if self.renamed.is_some() => 'R',
            (None, None) => 'U',
            (None, _) => 'A',
            (_, None) => 'D',
            (Some(old), Some(new)) if old.kind() != new.kind() => 'T',
            _ => 'M',
        }
    }
}

impl Contents {
    pub(crate) fn omit(size: u64, is_hidden: bool) -> Self {
        Self { size, bytes: None, is_hidden }
    }

    /// Returns the bytes of the file at `path`, or an error that says why there are none.
    pub(crate) fn into_bytes(self, path: &str) -> Result<Vec<u8>> {
        match self.bytes {
            Some(bytes) => Ok(bytes),
            None if self.is_hidden => {
                fatal(format!("{path} holds a credential or a hidden file's contents"))
            }
            None => {
                fatal(format!("{path} has more than {} MiB or {MOST_LINES} lines", LARGEST >> 20))
            }
        }
    }

    pub(crate) fn new(bytes: Vec<u8>) -> Self {
        let is_held = gix::bstr::ByteSlice::find_iter(&bytes[..], "\n").nth(MOST_LINES).is_none();
        Self { size: bytes.len() as u64, bytes: is_held.then_some(bytes), is_hidden: false }
    }

    /// There is none for a binary file.
    pub(crate) fn text(&self) -> Option<&[u8]> {
        self.bytes.as_deref().filter(|bytes| !bytes[..bytes.len().min(8000)].contains(&0))
    }
}

impl Repository<'_> {
    /// From a commit, or from nothing, to another. They are in the order of their paths.
    pub(crate) fn changes(
        &self,
        old: Option<ObjectId>,
        new: ObjectId,
        scope: &Scope,
    ) -> Result<Vec<Change>> {
        let (old, mut changes) = (old.map(|commit| self.tree(commit)).transpose()?, Vec::new());
        self.compare("", [old, Some(self.tree(new)?)], scope, &mut changes)?;
        changes.retain(|change| self.shows(&change.path));
        Ok(changes)
    }

    /// From a commit to `files`, which the member may see.
    pub(crate) fn changes_to(
        &self,
        old: Option<ObjectId>,
        mut files: Files,
        scope: &Scope,
    ) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (path, version) in
            self.flatten("", old.map(|commit| self.tree(commit)).transpose()?, scope)?
        {
            let new = files.remove(&path);
            changes.extend(
                Change::between(&path, Some(version), new)
                    .filter(|_| new.is_some() || self.shows(&path)),
            );
        }
        let added = files.into_iter().filter(|(path, _)| scope.has(path, false));
        changes.extend(added.filter_map(|(path, new)| Change::between(&path, None, Some(new))));
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// Every file of the tree at `folder`. The caller judges them.
    pub(crate) fn flatten(
        &self,
        folder: &str,
        tree: Option<ObjectId>,
        scope: &Scope,
    ) -> Result<Files> {
        let mut all = Vec::new();
        self.compare(folder, [None, tree], scope, &mut all)?;
        Ok(all.into_iter().filter_map(|change| Some((change.path, change.new?))).collect())
    }

    /// A folder's name has a slash at its end, so they sort as git's do. The caller judges them.
    pub(crate) fn children(&self, tree: ObjectId) -> Result<Files> {
        let tree = self.git.find_tree(tree)?;
        let entries = tree.decode()?.entries.into_iter().filter_map(|entry| {
            let (name, mode) = (self.name(entry.filename)?, entry.mode.kind() as u32);
            let name = if mode == FOLDER { format!("{name}/") } else { name.into() };
            Some((name, Version::stored(mode, entry.oid.into())))
        });
        Ok(entries.collect())
    }

    fn compare(
        &self,
        folder: &str,
        trees: [Option<ObjectId>; 2],
        scope: &Scope,
        found: &mut Vec<Change>,
    ) -> Result<()> {
        self.go_on()?;
        if folder.matches('/').count() > DEEPEST {
            return fatal(format!("a tree is more than {DEEPEST} folders deep"));
        }
        let mut pairs = BTreeMap::<_, [Option<Version>; 2]>::new();
        for (side, tree) in trees.into_iter().enumerate() {
            for (name, version) in
                tree.map(|tree| self.children(tree)).transpose()?.into_iter().flatten()
            {
                pairs.entry(name).or_default()[side] = Some(version);
            }
        }
        for (name, [old, new]) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
            let path = format!("{folder}{name}");
            match path.strip_suffix('/') {
                Some(inner) if scope.reaches_into(inner) => {
                    self.compare(&path, [old, new].map(|side| side.map(|it| it.id)), scope, found)?;
                }
                None if scope.has(&path, false) => found.extend(Change::between(&path, old, new)),
                _ => {}
            }
        }
        Ok(())
    }

    /// What is absent is empty.
    pub(crate) fn contents(&self, path: &str, version: Option<Version>) -> Result<Contents> {
        self.go_on()?;
        let bytes = match version {
            None => Vec::new(),
            Some(Version { mode: SUBMODULE, id, .. }) => format!("Subproject commit {id}\n").into(),
            Some(Version { on_disk: true, mode, .. }) => return self.read_disk(path, mode),
            Some(Version { id, .. }) => match self.git.find_header(id)?.size() {
                size if size > LARGEST => return Ok(Contents::omit(size, false)),
                _ => self.git.find_blob(id)?.take_data(),
            },
        };
        if self.hides_contents(path, &bytes) {
            return Ok(Contents::omit(bytes.len() as u64, true));
        }
        Ok(Contents::new(bytes))
    }
}
