//! Finding the repository that a folder is in, for the sandbox's `git`.
//!
//! No guest can make or change a `.git`, so each is the user's own. Its contents stay hidden: whoever
//! is given its place must judge every path that it holds.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use guildhall_policy::{Action, GuestPath, Verdict};

use super::View;
use super::walk::{Purpose, Spot};
use crate::AccessResult;
use crate::index::list_files;

const LONGEST_POINTER: u64 = 4096;
const MAX_POINTER_LIST_BYTES: u64 = 64 << 10;
/// git itself follows five levels of alternates.
const MAX_INDIRECTIONS: usize = 6;
/// The sandbox's `git` reads nothing in these directories of a repository.
const UNREAD_DIRECTORIES: [&str; 5] = ["annex", "hooks", "lfs", "modules", "worktrees"];

pub struct WorkTree {
    pub root: GuestPath,
    /// The host's path of its repository.
    pub repository: PathBuf,
    /// The root of the work tree whose repository it shares, if that is in the view too. What is
    /// denied there is denied here.
    pub main: Option<GuestPath>,
}

/// The files of a work tree that a member may not read, by size. It gives out no contents.
pub struct HiddenFiles(HashMap<u64, Vec<PathBuf>>);

impl HiddenFiles {
    /// Returns whether one of the files has exactly these `contents`.
    pub fn contains(&self, contents: &[u8]) -> bool {
        let mut paths = self.0.get(&(contents.len() as u64)).into_iter().flatten();
        paths.any(|path| fs::read(path).is_ok_and(|hidden| hidden == contents))
    }
}

impl View {
    /// Finds the files beneath `root` that are hidden or denied. A repository may hold their contents
    /// under the names that they once had.
    pub fn find_hidden_files(&self, root: &GuestPath) -> HiddenFiles {
        let mut by_size: HashMap<_, Vec<_>> = HashMap::new();
        if let Some((mount, relative)) = self.find_journalled_mount(root) {
            let directory = mount.folder.path.join(relative);
            for (path, size) in
                list_files(&self.shared.mounts, &directory, |path| !self.reveals(path))
            {
                by_size.entry(size).or_default().push(path);
            }
        }
        HiddenFiles(by_size)
    }

    /// Whether policy lets the member read `path` unasked. Nothing is recorded.
    pub fn may_read(&self, path: &GuestPath) -> bool {
        self.verdict(&Action::Read(path.clone())) == Verdict::Allow
    }

    /// The work tree that holds `folder`. The search ends at the root of the user's folder.
    pub fn repository(&self, folder: &GuestPath) -> AccessResult<Option<WorkTree>> {
        let mut root = folder.clone();
        while let Some((mount, below)) =
            self.shared.mounts.holding(&root).filter(|it| it.0.journalled)
        {
            let (own, dot_git) = (mount.folder.path.join(below).join(".git"), root.join(".git"));
            let found = mount.folder.dir.symlink_metadata(Path::new(below).join(".git"));
            let Ok(found) = found else {
                root = root.join("..");
                continue;
            };
            // Commit messages have no path, so they are for those who read any of the files.
            if self.rights().denies_reading(&dot_git) || !self.rights().reads_within(&root) {
                self.check(&Action::Read(dot_git.clone()))?;
            }
            let place = match found.is_file() && found.len() <= LONGEST_POINTER {
                true => pointed_to(&own, &mount.folder.path),
                false => found.is_dir().then_some(own),
            };
            let elsewhere = || {
                self.forbid(
                    Action::Read(dot_git),
                    "it leads to a repository that is not this folder's",
                )
            };
            let repository = place.ok_or_else(elsewhere)?;
            self.check_external_data(&repository, &root.join(".git"), 0)?;
            let main = self.main_tree(&repository);
            if let Some(dot_git) = main.as_ref().map(|main| main.join(".git"))
                && self.rights().denies_reading(&dot_git)
            {
                self.check(&Action::Read(dot_git))?;
            }
            return Ok(Some(WorkTree { root, repository, main }));
        }
        Ok(None)
    }

    /// Refuses a repository that takes data from a directory which the member may not read, through
    /// `commondir`, `objects/info/alternates` or a symbolic link. An unpacked archive can have any.
    fn check_external_data(
        &self,
        directory: &Path,
        dot_git: &GuestPath,
        depth: usize,
    ) -> AccessResult<()> {
        let refuse = |how: &str| {
            let rule = format!("its {how} leads to a repository that the member may not read");
            self.forbid(Action::Read(dot_git.clone()), &rule)
        };
        let follow = |how: &str, target: PathBuf, is_own: &dyn Fn(&Path) -> bool| {
            let target = match target.canonicalize() {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
                target => target?,
            };
            if depth >= MAX_INDIRECTIONS || !(is_own(&target) || self.may_read_repository(&target))
            {
                return Err(refuse(how));
            }
            self.check_external_data(&target, dot_git, depth + 1)
        };
        for link in list_links(directory) {
            let is_internal = link.canonicalize().is_ok_and(|target| target.starts_with(directory));
            if !is_internal {
                follow("symbolic link", link, &|_| false)?;
            }
        }
        if let Some(text) = read_pointers(&directory.join("commondir"))? {
            let is_own = |common: &Path| directory.parent() == Some(&common.join("worktrees"));
            // Implementations differ in what they trim.
            for spelling in
                HashSet::from([text.trim_end_matches('\n'), text.trim_end(), text.trim()])
            {
                follow("`commondir`", directory.join(spelling), &is_own)?;
            }
        }
        // `directory` is a repository, or the object directory that another's alternates name.
        for objects in [directory.join("objects"), directory.into()] {
            let text = read_pointers(&objects.join("info/alternates"))?.unwrap_or_default();
            let lines = text.split('\n').filter(|line| !line.is_empty() && !line.starts_with('#'));
            for line in lines {
                // A path that does not resolve as it is written may be quoted or padded.
                let target = objects.join(line).canonicalize();
                let target = target.map_err(|_| refuse("`objects/info/alternates`"))?;
                follow("`objects/info/alternates`", target, &|_| false)?;
            }
        }
        Ok(())
    }

    /// Returns whether `path` is in a repository of the user's directories that the member may read
    /// whole. Its files are shown under another work tree's paths, where no `deny` would match.
    fn may_read_repository(&self, path: &Path) -> bool {
        let is_repository = |path: &&Path| path.as_os_str().as_encoded_bytes().ends_with(b".git");
        let owner = path.ancestors().find(is_repository).and_then(|repository| {
            if repository.ends_with(".git") { repository.parent() } else { Some(repository) }
        });
        let owner = owner.and_then(|owner| self.shared.mounts.find_guest_path(owner));
        owner.is_some_and(|owner| self.may_read(&owner) && !self.rights().restricts_reading())
    }

    /// A linked work tree's repository is `MAIN/.git/worktrees/NAME`.
    fn main_tree(&self, repository: &Path) -> Option<GuestPath> {
        let linked = repository.parent().filter(|it| it.ends_with(".git/worktrees"))?;
        let main = linked.ancestors().nth(2)?;
        let mut mounts = self.shared.mounts.list.iter();
        mounts.find_map(|it| Some(it.at.join(main.strip_prefix(&it.folder.path).ok()?.to_str()?)))
    }

    /// A link's target just as it is stored.
    pub fn link_text(&self, base: &GuestPath, path: &str) -> AccessResult<Vec<u8>> {
        let place = self.walk(base, path, Purpose::Probe, false)?;
        let Spot::Named { parent, .. } = place.spot else {
            return Err(rustix::io::Errno::INVAL.into());
        };
        Ok(parent.read_link_contents(place.path.name())?.into_os_string().into_encoded_bytes())
    }
}

/// Returns the symbolic links beneath `directory`, a repository or a part of one.
fn list_links(directory: &Path) -> Vec<PathBuf> {
    let mut links = Vec::new();
    let mut directories = vec![directory.to_owned()];
    while let Some(current) = directories.pop() {
        for entry in fs::read_dir(&current).into_iter().flatten().flatten() {
            if current == directory
                && UNREAD_DIRECTORIES.iter().any(|name| entry.file_name() == *name)
            {
                continue;
            }
            match entry.file_type() {
                Ok(file_type) if file_type.is_symlink() => links.push(entry.path()),
                Ok(file_type) if file_type.is_dir() => directories.push(entry.path()),
                _ => {}
            }
        }
    }
    links
}

/// Reads a file that lists paths. Returns `None` if there is none.
fn read_pointers(file: &Path) -> io::Result<Option<String>> {
    match file.metadata() {
        Err(_) => Ok(None),
        Ok(metadata) if metadata.is_file() && metadata.len() <= MAX_POINTER_LIST_BYTES => {
            fs::read_to_string(file).map(Some)
        }
        Ok(_) => Err(io::Error::other("the repository's list of other repositories is not valid")),
    }
}

/// The repository of a submodule, which is in a `.git` of the same `mount`, or of a linked work tree,
/// which points back. An unpacked archive's `.git` file could name any other.
fn pointed_to(file: &Path, mount: &Path) -> Option<PathBuf> {
    let follow = |file: &Path, start: &str| {
        let text = std::fs::read_to_string(file).ok()?;
        file.with_file_name(text.strip_prefix(start)?.trim()).canonicalize().ok()
    };
    let place = follow(file, "gitdir:")?;
    let is_own = match place.strip_prefix(mount) {
        Ok(inside) => {
            inside.iter().any(|name| name == ".git")
                && place.iter().any(|name| name == "modules" || name == "worktrees")
        }
        Err(_) => follow(&place.join("gitdir"), "").as_deref() == Some(file),
    };
    is_own.then_some(place)
}
