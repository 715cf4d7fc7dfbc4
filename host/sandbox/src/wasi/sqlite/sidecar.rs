//! A database's journal or write-ahead log, or a temporary file. None of them is locked.

use guildhall_access::{AccessResult, OpenFile, OpenOptions, View};
use guildhall_policy::GuestPath;

use super::{OpenMode, READ_WRITE, SqliteResult, open_existing, open_file, stat_existing};

const PRIVATE_UMASK: u32 = 0o077;

pub struct Sidecar {
    path: GuestPath,
    /// `None` for a write-ahead log that did not exist at the last attempt to open it.
    file: Option<OpenFile>,
    is_writable: bool,
}

impl Sidecar {
    pub(super) async fn open(view: &View, path: GuestPath, mode: OpenMode) -> SqliteResult<Self> {
        let file = open_sidecar(view, &path, mode).await?;
        Ok(Self { path, file: Some(file), is_writable: mode != OpenMode::ReadOnly })
    }

    /// Opens a write-ahead log for reading. The first write creates it or reopens it.
    pub(super) async fn open_log(view: &View, path: GuestPath) -> SqliteResult<Self> {
        Ok(Self { file: open_existing(view, &path).await?, path, is_writable: false })
    }

    pub(super) async fn open_for_reading(
        &mut self,
        view: &View,
    ) -> SqliteResult<Option<&OpenFile>> {
        if self.file.is_none() {
            self.file = open_existing(view, &self.path).await?;
        }
        Ok(self.file.as_ref())
    }

    pub(super) async fn open_for_writing(&mut self, view: &View) -> SqliteResult<&OpenFile> {
        let file = match self.file.take_if(|_| self.is_writable) {
            Some(file) => file,
            None => open_sidecar(view, &self.path, OpenMode::Create).await?,
        };
        self.is_writable = true;
        Ok(self.file.insert(file))
    }
}

/// Returns the path of the sidecar of `database` that ends in `suffix`, such as `-wal`.
pub(super) fn get_sidecar_path(database: &GuestPath, suffix: &str) -> GuestPath {
    GuestPath::root().join(&format!("{database}{suffix}"))
}

/// A sidecar holds its database's contents, so it is created with no more than that file's
/// permission bits. A temporary file is private.
pub(super) async fn open_sidecar(
    view: &View,
    path: &GuestPath,
    mode: OpenMode,
) -> AccessResult<OpenFile> {
    let options = match mode {
        OpenMode::ReadOnly => OpenOptions::READ,
        OpenMode::ReadWrite => READ_WRITE,
        OpenMode::Create | OpenMode::CreateNew => {
            let database = match path.name().rsplit_once('-') {
                Some((name, _)) => stat_existing(view, &path.join("..").join(name))?,
                None => None,
            };
            OpenOptions {
                create: true,
                exclusive: mode == OpenMode::CreateNew,
                umask: database.map_or(PRIVATE_UMASK, |stat| !stat.mode & 0o777),
                ..READ_WRITE
            }
        }
    };
    // As in native SQLite, a symbolic link cannot redirect a sidecar to another file.
    view.asking(|view| open_file(view, path, OpenOptions { follow: false, ..options })).await
}
