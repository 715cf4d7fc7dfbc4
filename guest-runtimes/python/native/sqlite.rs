//! SQLite's VFS, on the host's `guildhall:expert/sqlite` interface.

mod file;
mod host;
mod vfs;
mod wal_index;

use core::ffi::{c_char, c_int};

use crate::cpython::{self, Object};

const OK: c_int = 0;
const BUSY: c_int = 5;
const READONLY: c_int = 8;
const IOERR: c_int = 10;
const NOTFOUND: c_int = 12;
const FULL: c_int = 13;
const CANTOPEN: c_int = 14;
const BUSY_SNAPSHOT: c_int = BUSY | (2 << 8);
const READONLY_ROLLBACK: c_int = READONLY | (3 << 8);
const READONLY_DBMOVED: c_int = READONLY | (4 << 8);
const IOERR_SHORT_READ: c_int = IOERR | (2 << 8);
const IOERR_DELETE_NOENT: c_int = IOERR | (23 << 8);

/// By default, the error is one of SQLite's result codes.
type Result<T = (), E = c_int> = core::result::Result<T, E>;

unsafe extern "C" {
    safe fn sqlite3_libversion() -> *const c_char;
    fn sqlite3_randomness(length: c_int, buffer: *mut u8);
}

pub unsafe extern "C" fn get_version(_: *mut Object, _: *mut Object) -> *mut Object {
    // SAFETY: the version is a static C string.
    unsafe { cpython::PyUnicode_FromString(sqlite3_libversion()) }
}

fn to_result_code(result: Result<(), impl Into<c_int>>) -> c_int {
    result.err().map_or(OK, Into::into)
}

fn generate_random_bytes<const LENGTH: usize>() -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    // SAFETY: the buffer has that length.
    unsafe { sqlite3_randomness(LENGTH as c_int, bytes.as_mut_ptr()) };
    bytes
}
