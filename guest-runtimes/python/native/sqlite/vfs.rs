//! `sqlite3_vfs`: paths, randomness and time.

use alloc::format;
use alloc::string::String;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::{null, null_mut};

use super::file::File;
use super::host::{self, FileKind, OpenMode};
use super::{CANTOPEN, OK, Result, generate_random_bytes, to_result_code, wal_index};

const OPEN_READWRITE: c_int = 0x2;
const OPEN_CREATE: c_int = 0x4;
const OPEN_DELETEONCLOSE: c_int = 0x8;
const OPEN_EXCLUSIVE: c_int = 0x10;
const OPEN_MAIN_DB: c_int = 0x100;
const OPEN_WAL: c_int = 0x8_0000;

const MAX_PATH_BYTES: usize = 4096;
/// The Unix epoch as a Julian day number, in milliseconds.
const UNIX_EPOCH_MILLISECONDS: i64 = 210_866_760_000_000;

/// The second version of `sqlite3_vfs`.
#[repr(C)]
struct Vfs {
    version: c_int,
    file_size: c_int,
    max_path_bytes: c_int,
    next: *mut Vfs,
    name: *const c_char,
    application_data: *mut c_void,
    open: unsafe extern "C" fn(*mut Vfs, *const c_char, *mut File, c_int, *mut c_int) -> c_int,
    delete: unsafe extern "C" fn(*mut Vfs, *const c_char, c_int) -> c_int,
    check_access: unsafe extern "C" fn(*mut Vfs, *const c_char, c_int, &mut c_int) -> c_int,
    resolve_path: unsafe extern "C" fn(*mut Vfs, *const c_char, c_int, *mut u8) -> c_int,
    /// From `xDlOpen` to `xDlClose`.
    extension_loading: [usize; 4],
    fill_random: unsafe extern "C" fn(*mut Vfs, c_int, *mut u8) -> c_int,
    sleep: extern "C" fn(*mut Vfs, c_int) -> c_int,
    /// `xCurrentTime` and `xGetLastError`, which are optional.
    before_get_time: [usize; 2],
    get_time: extern "C" fn(*mut Vfs, &mut i64) -> c_int,
}

static mut VFS: Vfs = Vfs {
    version: 2,
    file_size: size_of::<File>() as c_int,
    max_path_bytes: MAX_PATH_BYTES as c_int,
    next: null_mut(),
    // Scripts may select the native default by name.
    name: c"unix".as_ptr(),
    application_data: null_mut(),
    open,
    delete,
    check_access,
    resolve_path,
    extension_loading: [0; 4],
    fill_random,
    sleep,
    before_get_time: [0; 2],
    get_time,
};

#[derive(Default)]
#[repr(C)]
struct TimeValue {
    seconds: i64,
    microseconds: i64,
}

unsafe extern "C" {
    fn sqlite3_vfs_register(vfs: *mut Vfs, is_default: c_int) -> c_int;
    fn getcwd(buffer: *mut c_char, size: usize) -> *const c_char;
    fn getentropy(buffer: *mut u8, length: usize) -> c_int;
    fn gettimeofday(time: &mut TimeValue, zone: *const c_void) -> c_int;
    safe fn usleep(microseconds: u32) -> c_int;
}

#[unsafe(no_mangle)]
extern "C" fn sqlite3_os_init() -> c_int {
    // SAFETY: the structure is static, and only SQLite accesses it.
    unsafe { sqlite3_vfs_register(&raw mut VFS, 1) }
}

#[unsafe(no_mangle)]
extern "C" fn sqlite3_os_end() -> c_int {
    OK
}

/// Fails for a path that is not UTF-8, which would trap on its way to the host.
unsafe fn decode_path<'a>(path: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller passes a C string.
    unsafe { CStr::from_ptr(path) }.to_str().or(Err(CANTOPEN))
}

unsafe extern "C" fn open(
    _: *mut Vfs,
    name: *const c_char,
    file: *mut File,
    flags: c_int,
    granted_flags: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes space for a file, and a name that is null or outlives the file.
    unsafe {
        let Ok(opened) = open_file(name, flags) else {
            // A null method table tells SQLite that there is nothing to close.
            file.write_bytes(0, 1);
            return CANTOPEN;
        };
        file.write(opened);
        if !granted_flags.is_null() {
            *granted_flags = flags;
        }
    }
    OK
}

unsafe fn open_file(name: *const c_char, flags: c_int) -> Result<File> {
    let has_flag = |flag| flags & flag != 0;
    let path = if name.is_null() {
        format!("/tmp/etilqs_{:016x}", u64::from_le_bytes(generate_random_bytes()))
    } else {
        // SAFETY: the caller passes a C string.
        String::from(unsafe { decode_path(name) }?)
    };
    let kind = match flags & (OPEN_MAIN_DB | OPEN_WAL | OPEN_DELETEONCLOSE) {
        OPEN_MAIN_DB => FileKind::Database,
        OPEN_WAL => FileKind::WriteAheadLog,
        _ => FileKind::Other,
    };
    let mode = match (has_flag(OPEN_READWRITE), has_flag(OPEN_CREATE), has_flag(OPEN_EXCLUSIVE)) {
        (false, ..) => OpenMode::ReadOnly,
        (true, false, _) => OpenMode::ReadWrite,
        (true, true, false) => OpenMode::Create,
        (true, true, true) => OpenMode::CreateNew,
    };
    let handle = host::open(&path, kind, mode)?;
    if has_flag(OPEN_DELETEONCLOSE) {
        host::delete(&path)?;
    }
    // SAFETY: the name is the one that SQLite passed to `xOpen`.
    Ok(unsafe { File::new(handle, kind, name) })
}

unsafe extern "C" fn delete(_: *mut Vfs, path: *const c_char, _sync_directory: c_int) -> c_int {
    // SAFETY: SQLite passes a C string.
    to_result_code(unsafe { decode_path(path) }.and_then(|path| Ok(host::delete(path)?)))
}

/// Checks only for existence. SQLite asks about permissions only for `temp_store_directory`.
unsafe extern "C" fn check_access(
    _: *mut Vfs,
    path: *const c_char,
    _access: c_int,
    answer: &mut c_int,
) -> c_int {
    // SAFETY: SQLite passes a C string.
    let result = unsafe { decode_path(path) }.and_then(|path| Ok(host::exists(path)?));
    *answer = (result == Ok(true)).into();
    to_result_code(result.map(drop))
}

unsafe extern "C" fn resolve_path(
    _: *mut Vfs,
    path: *const c_char,
    capacity: c_int,
    output: *mut u8,
) -> c_int {
    // SAFETY: SQLite passes a C string.
    let absolute_path = unsafe { decode_path(path) }.and_then(make_absolute);
    match absolute_path.and_then(|path| Ok(host::resolve_path(&path)?)) {
        Ok(resolved) if resolved.len() < capacity as usize => {
            // SAFETY: the path and its terminator fit in SQLite's buffer.
            unsafe {
                output.copy_from_nonoverlapping(resolved.as_ptr(), resolved.len());
                output.add(resolved.len()).write(0);
            }
            OK
        }
        _ => CANTOPEN,
    }
}

fn make_absolute(path: &str) -> Result<String> {
    if path.starts_with('/') {
        return Ok(path.into());
    }
    let mut buffer = [0; MAX_PATH_BYTES];
    // SAFETY: the buffer has that size, and holds a C string if `getcwd` succeeds.
    unsafe {
        let directory = getcwd(buffer.as_mut_ptr(), buffer.len());
        if directory.is_null() {
            return Err(CANTOPEN);
        }
        Ok(format!("{}/{path}", decode_path(directory)?))
    }
}

unsafe extern "C" fn fill_random(_: *mut Vfs, length: c_int, buffer: *mut u8) -> c_int {
    // SAFETY: SQLite passes a buffer of that length, which is 44.
    if unsafe { getentropy(buffer, length as usize) } == 0 { length } else { 0 }
}

extern "C" fn sleep(_: *mut Vfs, microseconds: c_int) -> c_int {
    usleep(microseconds as u32);
    wal_index::refresh_after_sleep();
    microseconds
}

extern "C" fn get_time(_: *mut Vfs, milliseconds: &mut i64) -> c_int {
    let mut now = TimeValue::default();
    // SAFETY: `TimeValue` is WASI's `timeval`, and the zone is optional.
    unsafe { gettimeofday(&mut now, null()) };
    *milliseconds = UNIX_EPOCH_MILLISECONDS + now.seconds * 1000 + now.microseconds / 1000;
    OK
}
