//! The view's errors as WASI's codes. A guest's mistake is a code; only a broken handle traps.

use std::io;

use guildhall_access::AccessError;
use rustix::io::Errno;
use wasmtime::component::ResourceTableError;

use crate::bindings::imports::wasi::filesystem::types::ErrorCode;

pub(super) type FsResult<T> = Result<T, FsError>;

pub enum FsError {
    Code(ErrorCode),
    Trap(wasmtime::Error),
}

impl From<ErrorCode> for FsError {
    fn from(code: ErrorCode) -> Self {
        Self::Code(code)
    }
}

impl From<ResourceTableError> for FsError {
    fn from(error: ResourceTableError) -> Self {
        match error {
            ResourceTableError::Full => Self::Code(ErrorCode::Quota),
            _ => Self::Trap(error.into()),
        }
    }
}

impl From<AccessError> for FsError {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Denied(_) | AccessError::Ask(_) => Self::Code(ErrorCode::Access),
            AccessError::Io(error) => error.into(),
        }
    }
}

impl From<io::Error> for FsError {
    fn from(error: io::Error) -> Self {
        Self::Code(code(&error))
    }
}

pub(super) fn code(error: &io::Error) -> ErrorCode {
    match Errno::from_io_error(error) {
        Some(Errno::ACCESS) => ErrorCode::Access,
        Some(Errno::BADF) => ErrorCode::BadDescriptor,
        Some(Errno::BUSY) => ErrorCode::Busy,
        Some(Errno::DQUOT | Errno::MFILE | Errno::NFILE) => ErrorCode::Quota,
        Some(Errno::EXIST) => ErrorCode::Exist,
        Some(Errno::FBIG) => ErrorCode::FileTooLarge,
        Some(Errno::ILSEQ) => ErrorCode::IllegalByteSequence,
        Some(Errno::INVAL) => ErrorCode::Invalid,
        Some(Errno::ISDIR) => ErrorCode::IsDirectory,
        Some(Errno::LOOP) => ErrorCode::Loop,
        Some(Errno::NAMETOOLONG) => ErrorCode::NameTooLong,
        Some(Errno::NOENT) => ErrorCode::NoEntry,
        Some(Errno::NOMEM) => ErrorCode::InsufficientMemory,
        Some(Errno::NOSPC) => ErrorCode::InsufficientSpace,
        Some(Errno::NOTDIR) => ErrorCode::NotDirectory,
        Some(Errno::NOTEMPTY) => ErrorCode::NotEmpty,
        Some(Errno::NOTSUP) => ErrorCode::Unsupported,
        Some(Errno::PERM) => ErrorCode::NotPermitted,
        Some(Errno::PIPE) => ErrorCode::Pipe,
        Some(Errno::ROFS) => ErrorCode::ReadOnly,
        Some(Errno::TXTBSY) => ErrorCode::TextFileBusy,
        Some(Errno::XDEV) => ErrorCode::CrossDevice,
        None if error.kind() == io::ErrorKind::InvalidInput => ErrorCode::Invalid,
        _ => ErrorCode::Io,
    }
}
