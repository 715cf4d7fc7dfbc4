//! The files that the user's own git runs or obeys because a configuration names them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use gix_config::file::Metadata;

use super::UserFiles;
use super::marks::Mark;
use super::scan::{is_link, read_entries};

const MAX_CONFIG_BYTES: u64 = 16 << 20;
/// The same as git's limit.
const MAX_INCLUDE_DEPTH: usize = 10;

const SHELL_SEPARATORS: &str = "\"'`;!=&|<>(){}";
/// The hooks that git runs in a work tree, from githooks(5).
const HOOK_NAMES: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit \
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push \
    reference-transaction pre-auto-gc post-rewrite sendemail-validate post-index-change";

/// The settings, in any subsection, whose value is a command line that git runs by itself.
const COMMAND_SETTINGS: [&str; 19] = [
    "core.askpass",
    "core.editor",
    "core.fsmonitor",
    "core.pager",
    "core.sshcommand",
    "credential.helper",
    "diff.command",
    "diff.external",
    "diff.textconv",
    "difftool.cmd",
    "filter.clean",
    "filter.process",
    "filter.smudge",
    "gpg.program",
    "hook.command",
    "interactive.difffilter",
    "merge.driver",
    "mergetool.cmd",
    "sequence.editor",
];

#[derive(Default)]
struct Config {
    /// Every file that was read or would be included.
    files: HashSet<PathBuf>,
    /// `section.key` in lower case, and the value.
    settings: Vec<(String, PathBuf)>,
}

/// Returns each path that git runs, obeys or stores credentials at in one of `work_trees`.
pub(super) fn list_marked_paths(
    work_trees: &[PathBuf],
    user_files: &UserFiles,
) -> Vec<(PathBuf, Mark)> {
    let home = user_files.home.as_deref();
    let mut global = Config::default();
    user_files.git_configs.iter().for_each(|path| global.read(path, home, 0));
    let protect = |path, reason: &str| (path, Mark::Protected(reason.into()));
    let mut paths = Vec::new();
    // With no repository, only the absolute paths of the global settings have a meaning.
    for work_tree in work_trees.iter().map(PathBuf::as_path).chain([Path::new("/")]) {
        let mut local = Config::default();
        let mut hook_directories = Vec::new();
        for directory in find_git_directories(work_tree) {
            local.read(&directory.join("config"), home, 0);
            local.read(&directory.join("config.worktree"), home, 0);
            hook_directories.push(directory.join("hooks"));
        }
        for (name, value) in global.settings.iter().chain(&local.settings) {
            if name == "core.hookspath" {
                hook_directories.push(expand_path(value, work_tree, home));
            } else {
                paths.extend(list_command_files(name, &value.to_string_lossy(), work_tree, home));
            }
        }
        for directory in hook_directories {
            // The root of the work tree also holds the project's source.
            let hooks: Vec<_> = if directory == work_tree {
                HOOK_NAMES.split(' ').map(|name| directory.join(name)).collect()
            } else {
                let links = read_entries(&directory).filter(is_link).map(|link| link.path());
                links.chain([directory]).collect()
            };
            paths.extend(
                hooks.into_iter().map(|path| protect(path, "git runs its hooks from there")),
            );
        }
        global.files.extend(local.files);
    }
    paths.extend(
        global.files.into_iter().map(|path| protect(path, "git reads it as configuration")),
    );
    paths
}

/// Returns the files that the words of `command` can name. It is the value of the setting `name`.
fn list_command_files(
    name: &str,
    command: &str,
    work_tree: &Path,
    home: Option<&Path>,
) -> Vec<(PathBuf, Mark)> {
    let words = command
        .split(|character: char| character.is_whitespace() || SHELL_SEPARATORS.contains(character));
    let mut files = Vec::new();
    let mut previous = "";
    for word in words.filter(|word| !word.is_empty()) {
        let path = expand_path(Path::new(word), work_tree, home);
        if name == "credential.helper" && previous == "--file" {
            files.push((path, Mark::Hidden("git stores credentials in it".into())));
        } else {
            let is_missing_script = word.contains('/') && !path.exists();
            // A variable or a command substitution before a slash usually stands for the work tree.
            let after_expansion =
                work_tree.join(word.split_once('/').map_or(word, |(_, rest)| rest));
            let python_module = work_tree.join(word.replace('.', "/") + ".py");
            let mut candidates = vec![path.clone()];
            candidates.extend(word.starts_with(['$', '/']).then_some(after_expansion));
            candidates.extend((previous == "-m").then_some(python_module));
            candidates.retain(|candidate| {
                candidate.is_file() || (is_missing_script && *candidate == path)
            });
            let mark = Mark::Protected(format!("git runs it for `{name}`"));
            files.extend(candidates.into_iter().map(|candidate| (candidate, mark.clone())));
        }
        previous = word;
    }
    files
}

impl Config {
    /// Follows every include, whatever its condition, since the branch or the remote can change.
    fn read(&mut self, path: &Path, home: Option<&Path>, depth: usize) {
        if depth > MAX_INCLUDE_DEPTH || !self.files.insert(path.into()) {
            return;
        }
        // git refuses to work with a file that it cannot parse.
        let parsed = read_file(path).and_then(|text| {
            gix_config::File::from_bytes_no_includes(&text, Metadata::api(), Default::default())
                .ok()
        });
        for section in parsed.iter().flat_map(gix_config::File::sections) {
            for key in section.value_names().collect::<HashSet<_>>() {
                let name = format!("{}.{key}", section.header().name()).to_ascii_lowercase();
                for value in section.values(&key).iter().filter(|value| !value.is_empty()) {
                    let value = Path::new(OsStr::from_bytes(value));
                    if name == "include.path" || name == "includeif.path" {
                        let included = expand_path(value, &path.with_file_name(""), home);
                        self.read(&included, home, depth + 1);
                    } else if name == "core.hookspath" || COMMAND_SETTINGS.contains(&name.as_str())
                    {
                        self.settings.push((name.clone(), value.into()));
                    }
                }
            }
        }
    }
}

/// Returns the repository directory of `work_tree`, and the common one if it is a linked work tree.
fn find_git_directories(work_tree: &Path) -> Vec<PathBuf> {
    let dot_git = work_tree.join(".git");
    let directory = read_pointer(&dot_git, "gitdir:").unwrap_or(dot_git);
    let common = read_pointer(&directory.join("commondir"), "");
    [directory].into_iter().chain(common).filter(|directory| directory.is_dir()).collect()
}

fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = read_file(file)?;
    Some(file.with_file_name(OsStr::from_bytes(text.strip_prefix(prefix.as_bytes())?.trim_ascii())))
}

/// Returns `None` for anything but a regular file, and does not block on a FIFO.
fn read_file(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then_some(())?;
    let flags = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path).ok()?;
    let mut contents = Vec::new();
    file.take(MAX_CONFIG_BYTES).read_to_end(&mut contents).ok()?;
    Some(contents)
}

fn expand_path(path: &Path, base: &Path, home: Option<&Path>) -> PathBuf {
    let in_home = path.strip_prefix("~").ok().zip(home);
    in_home.map_or_else(|| base.join(path), |(relative_path, home)| home.join(relative_path))
}
