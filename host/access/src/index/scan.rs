//! Walking the user's directories for links and repositories. No file's contents reach a member.

use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use guildhall_policy::{GuestPath, NameClass, classify_name};

use super::marks::{Mark, MarkedPaths};
use super::{HardLinks, git_config};
use crate::view::{MAX_DEPTH, MAX_LINKS};
use crate::{Identity, Mounts};

/// Installed dependencies are most of a project's entries, and their links are package managers' own.
const UNSCANNED_DIRECTORIES: [&str; 4] = [".git", "node_modules", "site-packages", "__pycache__"];
const KERNEL_DIRECTORIES: [&str; 3] = ["/dev", "/proc", "/sys"];
/// How deep the listed names outside the mounts are searched: `.config/gh/hosts.yml`.
const MAX_EXTERNAL_DEPTH: usize = 3;
const SECRET_FILE_REASON: &str = "a policy has read a secret from it";

struct Scan<'a> {
    mounts: &'a Mounts,
    marks: Vec<MarkedPaths>,
    work_trees: Vec<PathBuf>,
}

pub(super) fn find_marks(mounts: &Mounts) -> Vec<MarkedPaths> {
    let mut scan = Scan { mounts, marks: Vec::new(), work_trees: Vec::new() };
    for root in list_roots(mounts) {
        scan.add_surroundings(root);
        walk_directory(root, 0, &mut |entry| scan.add_entry(entry));
    }
    let user_files = &mounts.user_files;
    for (path, mark) in git_config::list_marked_paths(&scan.work_trees, user_files) {
        scan.add_path(&path, mark);
    }
    for (path, reason) in &mounts.protected {
        scan.add_path(path, Mark::Protected((*reason).into()));
    }
    for path in &user_files.policy_files {
        scan.add_path(path, Mark::Protected("it has been used as a policy".into()));
    }
    for path in &user_files.secret_files {
        scan.add_path(path, Mark::Hidden(SECRET_FILE_REASON.into()));
    }
    if let Some(home) = &user_files.home {
        scan.add_external_links(home, "~");
    }
    scan.marks
}

impl Scan<'_> {
    fn add_entry(&mut self, entry: &DirEntry) {
        let name = entry.file_name();
        if name == ".git" {
            self.work_trees.push(entry.path().with_file_name(""));
        }
        if is_link(entry) {
            self.add_link(entry, |_| true);
        } else if name == "node_modules" {
            // A command of one of the project's own packages is ordinary source.
            let is_installed = |path: &GuestPath| path.as_str().contains("/node_modules/");
            let commands = read_entries(&entry.path().join(".bin")).filter(is_link);
            commands.for_each(|link| self.add_link(&link, is_installed));
        } else if name == "site-packages" {
            // So is a package that is installed by a link.
            let is_start_up_module = |link: &DirEntry| {
                classify_name(&link.file_name().to_string_lossy()) == NameClass::Protected
            };
            let links = read_entries(&entry.path()).filter(is_link).filter(is_start_up_module);
            links.for_each(|link| self.add_link(&link, |_| true));
        }
    }

    /// Marks the paths that `link` leads through, if `is_included`, with the link's own path.
    fn add_link(&mut self, link: &DirEntry, is_included: impl Fn(&GuestPath) -> bool) {
        let host_path = link.path();
        let Some(alias) = self.mounts.find_guest_path(&host_path) else { return };
        let mut paths = self.list_guest_paths(&host_path, &host_path.with_file_name(""));
        paths.retain(|path| *path != alias && is_included(path));
        self.marks
            .extend((!paths.is_empty()).then_some(MarkedPaths { paths, mark: Mark::Alias(alias) }));
    }

    fn add_path(&mut self, host_path: &Path, mark: Mark) {
        let paths = self.list_guest_paths(host_path, Path::new("/"));
        self.marks.extend((!paths.is_empty()).then_some(MarkedPaths { paths, mark }));
    }

    /// Adds what the name of `root`, and the repository around it, say about the files in it.
    fn add_surroundings(&mut self, root: &Path) {
        let name = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // The user has chosen this directory, so its name alone does not hide all of it.
        if matches!(classify_name(&name), NameClass::Parent | NameClass::Protected) {
            self.add_path(root, Mark::ExternalName { directory: "..", name });
        }
        let parents = || root.ancestors().skip(1);
        if let Some(work_tree) = parents().find(|parent| parent.join(".git").exists()) {
            self.work_trees.push(work_tree.into());
            for parent in parents().take_while(|parent| parent.starts_with(work_tree)) {
                self.add_external_links(parent, "..");
            }
        }
    }

    fn add_external_links(&mut self, host_directory: &Path, directory: &'static str) {
        walk_listed_names(host_directory, &mut |entry, name| {
            if is_link(entry) {
                self.add_path(&entry.path(), Mark::ExternalName { directory, name: name.into() });
            }
        });
    }

    fn list_guest_paths(&self, host_path: &Path, link_free_directory: &Path) -> Vec<GuestPath> {
        let spellings = list_spellings(host_path, link_free_directory).into_iter();
        let paths = spellings.filter_map(|spelling| self.mounts.find_guest_path(&spelling));
        // What is in `.git` is hidden already, and with no marks a look-up costs nothing.
        paths.filter(|path| !path.as_str().contains("/.git/")).collect()
    }
}

pub(super) fn find_hard_links(mounts: &Mounts) -> HardLinks {
    let mut hard_links = HardLinks::new();
    let mut add = |path: &Path, create_mark: &dyn Fn() -> Option<Mark>| {
        if let Ok(metadata) = path.metadata()
            && metadata.is_file()
            && metadata.nlink() > 1
        {
            let identity = Identity { device: metadata.dev(), inode: metadata.ino() };
            hard_links.entry(identity).or_default().extend(create_mark());
        }
    };
    for root in list_roots(mounts) {
        walk_directory(root, 0, &mut |entry| {
            let inner = (entry.file_name() == ".git").then(|| read_entries(&entry.path()));
            for path in inner.into_iter().flatten().map(|inner| inner.path()).chain([entry.path()])
            {
                add(&path, &|| mounts.find_guest_path(&path).map(Mark::Alias));
            }
        });
    }
    for path in &mounts.user_files.secret_files {
        add(path, &|| Some(Mark::Hidden(SECRET_FILE_REASON.into())));
    }
    if let Some(home) = &mounts.user_files.home {
        walk_listed_names(home, &mut |entry, name| {
            if classify_name(name) == NameClass::Hidden {
                add(&entry.path(), &|| Some(Mark::Hidden(format!("it is also ~/{name}"))));
            }
        });
    }
    hard_links
}

/// Returns the host path and size of each regular file beneath `directory` that `is_included`.
pub(crate) fn list_files(
    mounts: &Mounts,
    directory: &Path,
    is_included: impl Fn(&GuestPath) -> bool,
) -> Vec<(PathBuf, u64)> {
    let mut files = Vec::new();
    walk_directory(directory, 0, &mut |entry| {
        let path = entry.path();
        if entry.file_type().is_ok_and(|file_type| file_type.is_file())
            && mounts.find_guest_path(&path).is_some_and(|path| is_included(&path))
            && let Ok(metadata) = entry.metadata()
        {
            files.push((path, metadata.len()));
        }
    });
    files
}

/// Returns the absolute `path` after each step of expanding its links, from first to last. What it
/// names need not exist. `link_free_directory` and its ancestors are known not to be links.
fn list_spellings(path: &Path, link_free_directory: &Path) -> Vec<PathBuf> {
    let mut spellings = Vec::new();
    let mut unresolved = Some(path.to_owned());
    while let Some(path) = unresolved.take().filter(|_| spellings.len() <= MAX_LINKS) {
        let mut spelling = PathBuf::new();
        let mut components = path.components();
        while let Some(component) = components.next() {
            match component {
                Component::ParentDir => _ = spelling.pop(),
                _ => spelling.push(component),
            }
            if unresolved.is_none()
                && !link_free_directory.starts_with(&spelling)
                && let Ok(target) = spelling.read_link()
            {
                unresolved = Some(spelling.with_file_name(target).join(components.as_path()));
            }
        }
        spellings.push(spelling);
    }
    spellings
}

fn list_roots(mounts: &Mounts) -> impl Iterator<Item = &Path> {
    mounts.list.iter().filter(|mount| mount.journalled).map(|mount| mount.folder.path())
}

/// Calls `visit` for each entry beneath `directory`. It follows no link.
fn walk_directory(directory: &Path, depth: usize, visit: &mut impl FnMut(&DirEntry)) {
    if depth > MAX_DEPTH || KERNEL_DIRECTORIES.iter().any(|path| directory == *path) {
        return;
    }
    for entry in read_entries(directory) {
        visit(&entry);
        if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) {
            let name = entry.file_name();
            if !UNSCANNED_DIRECTORIES.iter().any(|skipped| name == *skipped) {
                walk_directory(&entry.path(), depth + 1, visit);
            }
        }
    }
}

/// Calls `visit` for each entry near the top of `directory` that the built-in lists name, with its
/// relative path.
fn walk_listed_names(directory: &Path, visit: &mut dyn FnMut(&DirEntry, &str)) {
    let mut prefixes = vec![String::new()];
    while let Some(prefix) = prefixes.pop() {
        for entry in read_entries(&directory.join(&prefix)) {
            let name = format!("{prefix}{}", entry.file_name().display());
            if name == ".git" || classify_name(&name) == NameClass::Ordinary {
                continue;
            }
            visit(&entry, &name);
            if name.starts_with('.')
                && name.split('/').count() < MAX_EXTERNAL_DEPTH
                && entry.file_type().is_ok_and(|file_type| !file_type.is_file())
            {
                prefixes.push(name + "/");
            }
        }
    }
}

/// A member cannot list what this cannot, so a failure gives no entries.
pub(super) fn read_entries(directory: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

pub(super) fn is_link(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|file_type| file_type.is_symlink())
}
