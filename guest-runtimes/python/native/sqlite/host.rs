//! Bindings for `wit/sqlite.wit`.

use core::ffi::c_int;

pub use self::guildhall::expert::sqlite::*;
use super::{BUSY, BUSY_SNAPSHOT, FULL, IOERR, IOERR_DELETE_NOENT};
use super::{READONLY, READONLY_DBMOVED, READONLY_ROLLBACK};

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "
        package guildhall:python-native;
        world native { import guildhall:expert/sqlite@0.1.0; }
    ",
    generate_all,
});

impl From<Error> for c_int {
    fn from(error: Error) -> Self {
        match error {
            Error::Busy => BUSY,
            Error::StaleSnapshot => BUSY_SNAPSHOT,
            Error::ReadOnly => READONLY,
            Error::ReadOnlyRollback => READONLY_ROLLBACK,
            Error::Moved => READONLY_DBMOVED,
            // Only `xDelete` has a code for a missing file.
            Error::NotFound => IOERR_DELETE_NOENT,
            Error::Full => FULL,
            Error::Io => IOERR,
        }
    }
}
