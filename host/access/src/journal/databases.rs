//! SQLite databases, whose files are only consistent together.

use std::io::Read;

use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::state::Target;
use super::{JournalPath, Location};

const HEADER: &[u8; 16] = b"SQLite format 3\0";
/// The suffixes of the files that hold committed or uncommitted pages of a database.
const LOG_SUFFIXES: [&str; 2] = ["-wal", "-journal"];

/// A database file and its logs.
pub(super) struct Database {
    main_file: JournalPath,
}

impl Database {
    /// Returns the database that `path` is the main file or a log of, if it has a log.
    pub(super) fn find(path: &JournalPath) -> Option<Self> {
        let name = &path.location.path;
        let main_name = LOG_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
        let database = Self { main_file: JournalPath::new(&path.root, main_name.unwrap_or(name)) };
        let has_log = main_name.is_some() || database.list_logs().any(|(_, size)| size.is_some());
        (has_log && has_header(&database.main_file)).then_some(database)
    }

    pub(super) fn get_location(&self) -> &Location {
        &self.main_file.location
    }

    /// Returns the location of each log, with its size if it exists.
    pub(super) fn list_logs(&self) -> impl Iterator<Item = (Location, Option<u64>)> {
        LOG_SUFFIXES.iter().map(|suffix| {
            let path = format!("{}{suffix}", self.get_location().path);
            let target = Target::find(&self.main_file.root, &path).ok();
            let size = target.and_then(|target| target.get_metadata().map(|found| found.len()));
            (self.get_location().with_path(path), size)
        })
    }

    /// Returns whether another program holds one of SQLite's locks. In WAL mode, every open
    /// connection does.
    pub(super) fn is_in_use(&self) -> bool {
        let file = self.main_file.find_target().and_then(|target| target.open());
        file.is_ok_and(|file| {
            matches!(fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)), Ok(Some(_)))
        })
    }
}

/// Returns whether `path` is the `-shm` file of a database. SQLite rebuilds that index from the log,
/// and readers write to it too, so it is not journalled.
pub(crate) fn is_shared_memory_file(path: &JournalPath) -> bool {
    let main_name = path.location.path.strip_suffix("-shm");
    main_name.is_some_and(|name| has_header(&JournalPath::new(&path.root, name)))
}

fn has_header(path: &JournalPath) -> bool {
    let mut header = [0; HEADER.len()];
    let read = path.find_target().and_then(|target| target.open()?.read_exact(&mut header));
    read.is_ok() && header == *HEADER
}
