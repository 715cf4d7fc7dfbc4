//! bashkit's file system over the member's view.

use std::collections::HashMap;
use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use bashkit::{CommandCall, Descriptors, DirEntry, FileSystem, FileSystemExt, FileType, Metadata};
use bashkit::{Result, async_trait};

use crate::guildhall::expert::system::{self, ErrorCode};
use crate::reactor::lock;
use crate::redirect::{self, Access};
use crate::stream::{Kind, Stream};
use crate::umask::run_with_umask;
use crate::{create, is_among, stdin, text};

/// How much a caller needs to know of a file. Each step costs a call to the host for each file.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Detail {
    Kind,
    SizeAndTime,
    Mode,
    /// The mode of a directory as well.
    EveryMode,
}

/// The tests and actions of `find` that need nothing but a file's name and kind.
const FIND_BY_NAME: &str = "-H -L -P -a -and -delete -depth -exec -execdir -false -iname -ipath \
    -iregex -maxdepth -mindepth -name -not -o -or -path -print -print0 -prune -quit -regex \
    -regextype -true -type -wholename";

/// How the names start of the temporary files of `sed -i` and `yq -i`. bashkit sets their mode only
/// after it has written them.
const TEMPORARY_PREFIX: &str = ".bashkit-";

pub struct Files {
    descriptors: Descriptors,
    umask: Option<u32>,
    /// The utility, if it works on text.
    as_text: Option<String>,
    /// How much of a file the caller will use, if an option says so. `/dev/urandom` has no end.
    wanted: Option<u64>,
    of_stat: Detail,
    of_listing: Detail,
    /// What listings have told, if that is all that `lstat` is asked for.
    listed: Mutex<HashMap<PathBuf, Metadata>>,
}

impl Files {
    pub fn for_interpreter() -> Self {
        let (descriptors, listed) = Default::default();
        Self {
            descriptors,
            umask: None,
            as_text: None,
            wanted: None,
            of_stat: Detail::Mode,
            of_listing: Detail::Kind,
            listed,
        }
    }

    pub fn for_builtin(builtin: &CommandCall<'_>) -> Self {
        let has = |words| builtin.args.iter().any(|arg| is_among(arg, words));
        let by_name = |arg: &String| !arg.starts_with('-') || is_among(arg, FIND_BY_NAME);
        let (of_stat, of_listing) = match builtin.name {
            "find" if builtin.args.iter().all(by_name) => (Detail::Kind, Detail::Kind),
            "find" if has("-executable -ls -perm -printf -readable -writable") => {
                (Detail::EveryMode, Detail::Kind)
            }
            "egrep" | "fgrep" | "find" | "grep" => (Detail::SizeAndTime, Detail::Kind),
            "rg" | "tree" => (Detail::SizeAndTime, Detail::SizeAndTime),
            _ => (Detail::Mode, Detail::Mode),
        };
        // The interpreter decodes a script itself.
        let as_text = text::is_used_by(builtin.name) && !is_among(builtin.name, ". bash sh source");
        let as_text = as_text.then(|| builtin.name.to_owned());
        let descriptors = builtin.descriptors.clone();
        Self {
            descriptors,
            umask: builtin.umask,
            as_text,
            wanted: stdin::wanted_by(builtin.name, builtin.args),
            of_stat,
            of_listing,
            listed: Mutex::default(),
        }
    }

    async fn write(&self, path: &Path, content: &[u8], access: Access) -> Result<()> {
        let content = if self.as_text.is_some() { text::encode(content) } else { content.into() };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let umask = if name.starts_with(TEMPORARY_PREFIX) { Some(0o077) } else { self.umask };
        let stream = run_with_umask(umask, || redirect::open(&self.descriptors, path, access))?;
        Ok(stream.write(&content).await?)
    }

    fn describe(
        &self,
        path: &Path,
        stat: fn(&Path) -> io::Result<fs::Metadata>,
    ) -> Result<Metadata> {
        if let Some(fd) = redirect::descriptor(path) {
            return match &Stream::at(&self.descriptors, fd)?.kind {
                Kind::File { path, .. } => self.describe(path, stat),
                _ => Ok(bare(FileType::Fifo)),
            };
        }
        // The host runs `/bin/sh` as `/usr/bin/sh`.
        let moved = path.strip_prefix("/bin").map(|name| Path::new("/usr/bin").join(name));
        let path = moved.as_deref().unwrap_or(path);
        Ok(describe(path, &stat(path)?, self.of_stat))
    }
}

impl FileSystemExt for Files {}

#[async_trait]
impl FileSystem for Files {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes =
            redirect::open(&self.descriptors, path, Access::Read)?.take(self.wanted).await?;
        Ok(match &self.as_text {
            Some(utility) => text::prepare(utility, bytes),
            None => bytes,
        })
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.write(path, content, Access::Write).await
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.write(path, content, Access::Append).await
    }

    async fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(run_with_umask(self.umask, || fs::DirBuilder::new().recursive(recursive).create(path))?)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(match (fs::symlink_metadata(path)?.is_dir(), recursive) {
            (true, true) => fs::remove_dir_all(path),
            (true, false) => fs::remove_dir(path),
            (false, _) => fs::remove_file(path),
        }?)
    }

    async fn stat(&self, path: &Path) -> Result<Metadata> {
        self.describe(path, |path| path.metadata())
    }

    async fn lstat(&self, path: &Path) -> Result<Metadata> {
        let listed = lock(&self.listed).remove(path);
        listed.map_or_else(|| self.describe(path, |path| path.symlink_metadata()), Ok)
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let metadata = match self.of_listing {
                Detail::Kind => bare(kind(entry.file_type()?)),
                detail => match entry.metadata() {
                    // Another process removed it since the listing.
                    Err(error) if error.kind() == ErrorKind::NotFound => continue,
                    metadata => describe(&entry.path(), &metadata?, detail),
                },
            };
            if self.of_stat == Detail::Kind {
                lock(&self.listed).insert(entry.path(), metadata.clone());
            }
            entries.push(DirEntry { name: entry.file_name().to_string_lossy().into(), metadata });
        }
        Ok(entries)
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        Ok(self.describe(path, |path| path.metadata()).is_ok())
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        Ok(fs::rename(from, to)?)
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        Ok(create::back_up_file(from, to)?)
    }

    async fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        Ok(symlink(target, link)?)
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        Ok(fs::read_link(path)?)
    }

    async fn chmod(&self, path: &Path, mode: u32) -> Result<()> {
        Ok(set_mode(path, mode)?)
    }

    async fn set_modified_time(&self, path: &Path, time: SystemTime) -> Result<()> {
        Ok(File::open(path)?.set_modified(time)?)
    }
}

pub fn mode(path: &Path) -> io::Result<u32> {
    if path.starts_with("/usr/bin") {
        return Ok(0o755);
    }
    system::mode(&path.to_string_lossy()).map_err(failure)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    system::set_mode(&path.to_string_lossy(), mode).map_err(failure)
}

/// Returns the inode number, which is unique across devices, and the count of hard links.
/// `std` has no stable accessor for them on WASI.
pub fn get_inode(path: &Path) -> Option<(u64, u64)> {
    // wasi-libc's `stat` follows a final symbolic link for every field except `st_ino`.
    let path = if path.is_symlink() { path.canonicalize().ok()? } else { path.to_owned() };
    let path = CString::new(path.to_str()?).ok()?;
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `path` ends with NUL, and `stat` initializes `status` if it returns 0.
    let status = unsafe {
        (libc::stat(path.as_ptr(), status.as_mut_ptr()) == 0).then(|| status.assume_init())?
    };
    Some((status.st_ino, status.st_nlink))
}

/// Whether both paths exist and lead to one file.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    get_inode(first).is_some_and(|inode| Some(inode) == get_inode(second))
}

/// The host refuses, and tells the model why.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[expect(deprecated, reason = "the only stable way to ask on WASI")]
    fs::soft_link(target, link)
}

pub fn failure(code: ErrorCode) -> io::Error {
    match code {
        ErrorCode::NoEntry => io::Error::new(ErrorKind::NotFound, "No such file or directory"),
        ErrorCode::Access | ErrorCode::NotPermitted | ErrorCode::ReadOnly => {
            io::Error::new(ErrorKind::PermissionDenied, "Permission denied")
        }
        other => io::Error::other(other.name()),
    }
}

fn kind(kind: fs::FileType) -> FileType {
    match kind {
        _ if kind.is_dir() => FileType::Directory,
        _ if kind.is_symlink() => FileType::Symlink,
        _ if kind.is_file() => FileType::File,
        _ => FileType::Fifo,
    }
}

fn bare(file_type: FileType) -> Metadata {
    let mode = match file_type {
        FileType::Directory => 0o755,
        FileType::Symlink => 0o777,
        _ => 0o644,
    };
    Metadata { file_type, size: 0, mode, modified: UNIX_EPOCH, created: UNIX_EPOCH }
}

fn describe(path: &Path, metadata: &fs::Metadata, detail: Detail) -> Metadata {
    let usual = bare(kind(metadata.file_type()));
    let needs_mode = detail >= Detail::Mode && metadata.is_file()
        || detail == Detail::EveryMode && metadata.is_dir();
    let asked = needs_mode.then(|| mode(path).ok()).flatten();
    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    let mode = asked.unwrap_or(usual.mode);
    Metadata { size: metadata.len(), mode, modified, created: modified, ..usual }
}
