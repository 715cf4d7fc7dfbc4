//! `sqlite3_file` and its `sqlite3_io_methods`.

use alloc::collections::BTreeSet;
use alloc::ffi::CString;
use alloc::rc::Rc;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null;
use core::slice;

use super::host::{self, FileKind, LockLevel};
use super::wal_index::WalIndex;
use super::{IOERR, IOERR_SHORT_READ, NOTFOUND, OK, Result, to_result_code};

/// By SQLite's number for each.
const LOCK_LEVELS: [LockLevel; 5] = [
    LockLevel::None,
    LockLevel::Shared,
    LockLevel::Reserved,
    LockLevel::Pending,
    LockLevel::Exclusive,
];
const SHM_UNLOCK: c_int = 1;
const SHM_EXCLUSIVE: c_int = 8;
const FCNTL_HAS_MOVED: c_int = 20;
const IOCAP_POWERSAFE_OVERWRITE: c_int = 0x1000;
const IOCAP_SUBPAGE_READ: c_int = 0x8000;
const SECTOR_BYTES: c_int = 4096;

#[repr(C)]
pub struct File {
    methods: &'static Methods,
    handle: Rc<host::File>,
    kind: FileKind,
    name: *const c_char,
    /// For a write-ahead log, its database. Otherwise null.
    database: *const File,
    index: Option<WalIndex>,
}

/// The second version of `sqlite3_io_methods`.
#[repr(C)]
struct Methods {
    version: c_int,
    close: unsafe extern "C" fn(*mut File) -> c_int,
    read: unsafe extern "C" fn(&File, *mut u8, c_int, u64) -> c_int,
    write: unsafe extern "C" fn(&File, *const u8, c_int, u64) -> c_int,
    truncate: extern "C" fn(&File, u64) -> c_int,
    sync: extern "C" fn(&File, c_int) -> c_int,
    get_size: extern "C" fn(&File, &mut u64) -> c_int,
    lock: extern "C" fn(&mut File, c_int) -> c_int,
    unlock: extern "C" fn(&mut File, c_int) -> c_int,
    check_reserved_lock: extern "C" fn(&File, &mut c_int) -> c_int,
    control_file: unsafe extern "C" fn(&File, c_int, *mut c_void) -> c_int,
    get_sector_size: extern "C" fn(&File) -> c_int,
    get_device_characteristics: extern "C" fn(&File) -> c_int,
    map_index: extern "C" fn(&mut File, c_int, c_int, c_int, &mut *mut u8) -> c_int,
    lock_index: extern "C" fn(&mut File, c_int, c_int, c_int) -> c_int,
    order_index_writes: extern "C" fn(&mut File),
    unmap_index: extern "C" fn(&mut File, c_int) -> c_int,
}

static METHODS: Methods = Methods {
    version: 2,
    close,
    read,
    write,
    truncate,
    sync,
    get_size,
    lock,
    unlock,
    check_reserved_lock,
    control_file,
    get_sector_size,
    get_device_characteristics,
    map_index,
    lock_index,
    order_index_writes,
    unmap_index,
};

/// The paths of the WAL databases that this program has written through a closed connection.
static mut WRITTEN_DATABASES: BTreeSet<CString> = BTreeSet::new();

unsafe extern "C" {
    fn sqlite3_database_file_object(name: *const c_char) -> *const c_void;
}

impl File {
    /// `name` is the pointer that SQLite passed to `xOpen`.
    pub unsafe fn new(handle: host::File, kind: FileKind, name: *const c_char) -> Self {
        let database = match kind {
            // SAFETY: SQLite defines this call for the name of a write-ahead log.
            FileKind::WriteAheadLog => unsafe { sqlite3_database_file_object(name) }.cast(),
            _ => null(),
        };
        Self { methods: &METHODS, handle: Rc::new(handle), kind, name, database, index: None }
    }

    fn get_database_path(&self) -> &CStr {
        // SAFETY: only a database has a wal-index, and its name outlives it.
        unsafe { CStr::from_ptr(self.name) }
    }

    /// The last connection to close a WAL database runs a checkpoint, unless the file has moved.
    /// A program that has only read reports that it has, and so leaves the user's files unchanged.
    fn has_moved(&self) -> Result<bool> {
        let has_only_read = self.index.as_ref().is_some_and(|index| {
            !index.is_writable() && !get_written_databases().contains(self.get_database_path())
        });
        Ok(has_only_read || self.handle.has_moved()?)
    }
}

fn get_written_databases() -> &'static mut BTreeSet<CString> {
    // SAFETY: there is one thread, and no caller keeps the reference.
    unsafe { (&raw mut WRITTEN_DATABASES).as_mut_unchecked() }
}

unsafe extern "C" fn close(file: *mut File) -> c_int {
    // SAFETY: SQLite closes an open file once.
    unsafe { file.drop_in_place() };
    OK
}

unsafe extern "C" fn read(file: &File, buffer: *mut u8, length: c_int, offset: u64) -> c_int {
    let read_checked = || {
        let bytes = file.handle.read(offset, length as u32)?;
        // SAFETY: a database stays open for as long as its write-ahead log.
        let database = unsafe { file.database.as_ref() }.unwrap_or(file);
        database.index.as_ref().map_or(Ok(()), WalIndex::check_snapshot)?;
        let missing_length = length as usize - bytes.len();
        // SAFETY: SQLite passes a buffer of `length` bytes.
        unsafe {
            buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            buffer.add(bytes.len()).write_bytes(0, missing_length);
        }
        if missing_length == 0 { Ok(()) } else { Err(IOERR_SHORT_READ) }
    };
    to_result_code(read_checked())
}

unsafe extern "C" fn write(file: &File, bytes: *const u8, length: c_int, offset: u64) -> c_int {
    // SAFETY: SQLite passes a buffer of `length` bytes.
    let bytes = unsafe { slice::from_raw_parts(bytes, length as usize) };
    to_result_code(file.handle.write(offset, bytes))
}

extern "C" fn truncate(file: &File, size: u64) -> c_int {
    to_result_code(file.handle.truncate(size))
}

extern "C" fn sync(file: &File, _flags: c_int) -> c_int {
    to_result_code(file.handle.sync())
}

extern "C" fn get_size(file: &File, output: &mut u64) -> c_int {
    to_result_code(file.handle.get_size().map(|size| *output = size))
}

extern "C" fn lock(file: &mut File, level: c_int) -> c_int {
    if file.kind != FileKind::Database {
        return OK;
    }
    let level = LOCK_LEVELS[level as usize];
    if let Err(error) = file.handle.lock(level) {
        return error.into();
    }
    if level == LockLevel::Exclusive
        && let Some(Err(code)) = file.index.as_mut().map(WalIndex::begin_exclusive_mode)
    {
        return file.handle.unlock(LockLevel::Shared).map_or_else(c_int::from, |()| code);
    }
    OK
}

extern "C" fn unlock(file: &mut File, level: c_int) -> c_int {
    if file.kind != FileKind::Database {
        return OK;
    }
    let flushed = file.index.as_mut().map_or(Ok(()), WalIndex::end_exclusive_mode);
    to_result_code(
        file.handle.unlock(LOCK_LEVELS[level as usize]).map_err(c_int::from).and(flushed),
    )
}

extern "C" fn check_reserved_lock(file: &File, output: &mut c_int) -> c_int {
    to_result_code(file.handle.is_reserved().map(|is_reserved| *output = is_reserved.into()))
}

unsafe extern "C" fn control_file(file: &File, operation: c_int, argument: *mut c_void) -> c_int {
    if operation != FCNTL_HAS_MOVED || file.kind != FileKind::Database {
        return NOTFOUND;
    }
    // SAFETY: the argument of this operation points to an `int`.
    let store = |has_moved: bool| unsafe { argument.cast::<c_int>().write(has_moved.into()) };
    to_result_code(file.has_moved().map(store))
}

extern "C" fn get_sector_size(_: &File) -> c_int {
    SECTOR_BYTES
}

extern "C" fn get_device_characteristics(_: &File) -> c_int {
    IOCAP_POWERSAFE_OVERWRITE | IOCAP_SUBPAGE_READ
}

extern "C" fn map_index(
    file: &mut File,
    region_index: c_int,
    _region_size: c_int,
    should_extend: c_int,
    output: &mut *mut u8,
) -> c_int {
    let index = file.index.get_or_insert_with(|| WalIndex::new(file.handle.clone()));
    let region = index.map_region(region_index as usize, should_extend != 0);
    to_result_code(region.map(|address| *output = address))
}

extern "C" fn lock_index(file: &mut File, first: c_int, count: c_int, flags: c_int) -> c_int {
    let Some(index) = &mut file.index else { return IOERR };
    to_result_code(match flags & SHM_UNLOCK {
        0 => index.lock(first as u8, count as u8, flags & SHM_EXCLUSIVE != 0),
        _ => index.unlock(first as u8, count as u8),
    })
}

extern "C" fn order_index_writes(file: &mut File) {
    if let Some(index) = &mut file.index {
        // The index keeps the error, and the next lock returns it.
        let _ = index.flush();
    }
}

extern "C" fn unmap_index(file: &mut File, should_delete: c_int) -> c_int {
    let Some(index) = &mut file.index else { return OK };
    let flushed = index.flush();
    if index.is_writable() {
        get_written_databases().insert(file.get_database_path().into());
    }
    file.index = None;
    to_result_code(file.handle.close_index(should_delete != 0).map_err(c_int::from).and(flushed))
}
