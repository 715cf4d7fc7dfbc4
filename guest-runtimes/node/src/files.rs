//! `guildhall:files`: `wasi:filesystem`, with Node's error codes. Paths are absolute.
//!
//! This goes around libc, which has no permission bits, and blurs the reasons for a failure.

use rquickjs::{Ctx, Error, Object, Result};

use crate::guildhall::expert::system;
use crate::handles::Handle;
use crate::wasi::clocks::wall_clock::Datetime;
use crate::wasi::filesystem::preopens;
use crate::wasi::filesystem::types::{
    Descriptor, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
    PathFlags,
};

type Outcome<T> = std::result::Result<T, ErrorCode>;

thread_local! {
    static ROOT: Descriptor = preopens::get_directories().swap_remove(0).0;
}

/// Throws the error that libuv would report.
pub(crate) fn failed(ctx: &Ctx, error: ErrorCode) -> Error {
    let (code, message) = match error {
        ErrorCode::Access => ("EACCES", "permission denied"),
        ErrorCode::BadDescriptor => ("EBADF", "bad file descriptor"),
        ErrorCode::Busy => ("EBUSY", "resource busy or locked"),
        ErrorCode::CrossDevice => ("EXDEV", "cross-device link not permitted"),
        ErrorCode::Exist => ("EEXIST", "file already exists"),
        ErrorCode::FileTooLarge => ("EFBIG", "file too large"),
        ErrorCode::InsufficientMemory => ("ENOMEM", "not enough memory"),
        ErrorCode::InsufficientSpace => ("ENOSPC", "no space left on device"),
        ErrorCode::Invalid => ("EINVAL", "invalid argument"),
        ErrorCode::IsDirectory => ("EISDIR", "illegal operation on a directory"),
        ErrorCode::Loop => ("ELOOP", "too many symbolic links encountered"),
        ErrorCode::NameTooLong => ("ENAMETOOLONG", "name too long"),
        ErrorCode::NoEntry => ("ENOENT", "no such file or directory"),
        ErrorCode::NotDirectory => ("ENOTDIR", "not a directory"),
        ErrorCode::NotEmpty => ("ENOTEMPTY", "directory not empty"),
        ErrorCode::NotPermitted => ("EPERM", "operation not permitted"),
        ErrorCode::Quota => ("EDQUOT", "disk quota or limit on open files exceeded"),
        ErrorCode::ReadOnly => ("EROFS", "read-only file system"),
        ErrorCode::Unsupported => ("ENOTSUP", "operation not supported"),
        _ => ("EIO", "i/o error"),
    };
    crate::throw(ctx, code, message)
}

fn at<T>(ctx: &Ctx, path: &str, work: impl FnOnce(&Descriptor, &str) -> Outcome<T>) -> Result<T> {
    ROOT.with(|root| work(root, relative(path))).map_err(|error| failed(ctx, error))
}

fn relative(path: &str) -> &str {
    match path.trim_start_matches('/') {
        "" => ".",
        path => path,
    }
}

fn on<T>(ctx: &Ctx, file: u32, work: impl FnOnce(&Descriptor) -> Outcome<T>) -> Result<T> {
    let outcome = Handle::with(file, |handle| match handle {
        Handle::File(file) => Some(work(file)),
        _ => None,
    });
    outcome.unwrap_or(Err(ErrorCode::BadDescriptor)).map_err(|error| failed(ctx, error))
}

/// Calls `create` under a umask that also excludes the bits that `mode` lacks.
fn restrict_mode<T>(mode: u32, create: impl FnOnce() -> T) -> T {
    let mask = system::set_umask(0o777);
    system::set_umask(mask | !mode);
    let result = create();
    system::set_umask(mask);
    result
}

fn following(follow: bool) -> PathFlags {
    if follow { PathFlags::SYMLINK_FOLLOW } else { PathFlags::empty() }
}

/// The `S_IFMT` bits of a mode.
fn format(kind: DescriptorType) -> u32 {
    match kind {
        DescriptorType::RegularFile => 0o100000,
        DescriptorType::Directory => 0o040000,
        DescriptorType::SymbolicLink => 0o120000,
        DescriptorType::CharacterDevice => 0o020000,
        DescriptorType::BlockDevice => 0o060000,
        DescriptorType::Fifo => 0o010000,
        DescriptorType::Socket => 0o140000,
        DescriptorType::Unknown => 0,
    }
}

fn describe(ctx: Ctx, (stat, identity): (DescriptorStat, MetadataHashValue)) -> Result<Object> {
    let milliseconds = |time: Option<Datetime>| {
        time.map_or(0.0, |time| time.seconds as f64 * 1e3 + f64::from(time.nanoseconds) / 1e6)
    };
    let object = Object::new(ctx)?;
    object.set("format", format(stat.type_))?;
    object.set("ino", ((identity.lower ^ identity.upper.rotate_left(32)) % (1 << 53)) as f64)?;
    object.set("nlink", stat.link_count as f64)?;
    object.set("size", stat.size as f64)?;
    object.set("atimeMs", milliseconds(stat.data_access_timestamp))?;
    object.set("mtimeMs", milliseconds(stat.data_modification_timestamp))?;
    object.set("ctimeMs", milliseconds(stat.status_change_timestamp))?;
    Ok(object)
}

fn timestamp(seconds: f64) -> NewTimestamp {
    // A double holds today's time only to a fraction of a microsecond.
    let nanoseconds = ((seconds.fract() * 1e6).round() as u32).min(999_999) * 1000;
    NewTimestamp::Timestamp(Datetime { seconds: seconds as u64, nanoseconds })
}

#[rquickjs::module]
pub(crate) mod native {
    use rquickjs::convert::List;
    use rquickjs::{Ctx, Object, Result};

    use super::{Handle, at, describe, failed, following, on, relative, restrict_mode, timestamp};
    use crate::guildhall::expert::system;
    use crate::wasi::filesystem::types::{DescriptorFlags, OpenFlags};

    /// `flags` are Linux's. A new file gets `mode` under the umask, without its execute bits.
    #[rquickjs::function]
    pub fn open(ctx: Ctx<'_>, path: String, flags: u32, mode: u32) -> Result<u32> {
        let mut how = OpenFlags::empty();
        how.set(OpenFlags::CREATE, flags & 0o100 != 0);
        how.set(OpenFlags::EXCLUSIVE, flags & 0o200 != 0);
        how.set(OpenFlags::TRUNCATE, flags & 0o1000 != 0);
        how.set(OpenFlags::DIRECTORY, flags & 0o200000 != 0);
        let mut access = DescriptorFlags::empty();
        access.set(DescriptorFlags::READ, flags & 3 != 1);
        access.set(DescriptorFlags::WRITE, flags & 3 != 0);
        let follow = following(flags & 0o400000 == 0);
        let open_file = || at(&ctx, &path, |root, path| root.open_at(follow, path, how, access));
        let may_create = how.contains(OpenFlags::CREATE);
        let file = if may_create { restrict_mode(mode, open_file) } else { open_file() }?;
        Ok(Handle::File(file).keep())
    }

    #[rquickjs::function]
    pub fn reader(ctx: Ctx<'_>, file: u32, offset: f64) -> Result<u32> {
        let stream = on(&ctx, file, |file| file.read_via_stream(offset as u64))?;
        Ok(Handle::Input(stream, None).keep())
    }

    /// Without an offset, the stream appends.
    #[rquickjs::function]
    pub fn writer(ctx: Ctx<'_>, file: u32, offset: Option<f64>) -> Result<u32> {
        let stream = on(&ctx, file, |file| match offset {
            Some(offset) => file.write_via_stream(offset as u64),
            None => file.append_via_stream(),
        })?;
        Ok(Handle::Output(stream, None).keep())
    }

    #[rquickjs::function]
    pub fn truncate(ctx: Ctx<'_>, file: u32, size: f64) -> Result<()> {
        on(&ctx, file, |file| file.set_size(size as u64))
    }

    #[rquickjs::function]
    pub fn sync(ctx: Ctx<'_>, file: u32) -> Result<()> {
        on(&ctx, file, |file| file.sync())
    }

    #[rquickjs::function]
    pub fn fstat(ctx: Ctx<'_>, file: u32) -> Result<Object<'_>> {
        describe(ctx.clone(), on(&ctx, file, |file| Ok((file.stat()?, file.metadata_hash()?)))?)
    }

    #[rquickjs::function]
    pub fn stat(ctx: Ctx<'_>, path: String, follow: bool) -> Result<Object<'_>> {
        let flags = following(follow);
        let found = at(&ctx, &path, |root, path| {
            Ok((root.stat_at(flags, path)?, root.metadata_hash_at(flags, path)?))
        })?;
        describe(ctx, found)
    }

    /// Each entry's name and format.
    #[rquickjs::function]
    pub fn list(ctx: Ctx<'_>, path: String) -> Result<Vec<List<(String, u32)>>> {
        at(&ctx, &path, |root, path| {
            let folder =
                root.open_at(following(true), path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
            let entries = folder.read_directory()?;
            std::iter::from_fn(|| entries.read_directory_entry().transpose())
                .map(|entry| entry.map(|entry| List((entry.name, super::format(entry.type_)))))
                .collect()
        })
    }

    #[rquickjs::function]
    pub fn mkdir(ctx: Ctx<'_>, path: String, mode: u32) -> Result<()> {
        restrict_mode(mode, || at(&ctx, &path, |root, path| root.create_directory_at(path)))
    }

    #[rquickjs::function]
    pub fn rmdir(ctx: Ctx<'_>, path: String) -> Result<()> {
        at(&ctx, &path, |root, path| root.remove_directory_at(path))
    }

    #[rquickjs::function]
    pub fn unlink(ctx: Ctx<'_>, path: String) -> Result<()> {
        at(&ctx, &path, |root, path| root.unlink_file_at(path))
    }

    #[rquickjs::function]
    pub fn rename(ctx: Ctx<'_>, from: String, to: String) -> Result<()> {
        at(&ctx, &from, |root, from| root.rename_at(from, root, relative(&to)))
    }

    #[rquickjs::function]
    pub fn link(ctx: Ctx<'_>, from: String, to: String) -> Result<()> {
        at(&ctx, &from, |root, from| root.link_at(following(false), from, root, relative(&to)))
    }

    #[rquickjs::function]
    pub fn symlink(ctx: Ctx<'_>, target: String, path: String) -> Result<()> {
        at(&ctx, &path, |root, path| root.symlink_at(&target, path))
    }

    #[rquickjs::function]
    pub fn readlink(ctx: Ctx<'_>, path: String) -> Result<String> {
        at(&ctx, &path, |root, path| root.readlink_at(path))
    }

    /// `times` are the seconds of the last access and of the last change.
    #[rquickjs::function]
    pub fn set_times(
        ctx: Ctx<'_>,
        path: String,
        follow: bool,
        times: List<(f64, f64)>,
    ) -> Result<()> {
        let (accessed, modified) = (timestamp(times.0.0), timestamp(times.0.1));
        at(&ctx, &path, |root, path| root.set_times_at(following(follow), path, accessed, modified))
    }

    #[rquickjs::function]
    pub fn mode(path: String) -> Option<u32> {
        system::mode(&path).ok()
    }

    #[rquickjs::function]
    pub fn set_mode(ctx: Ctx<'_>, path: String, mode: u32) -> Result<()> {
        system::set_mode(&path, mode).map_err(|error| failed(&ctx, error))
    }

    #[rquickjs::function]
    pub fn set_umask(mask: u32) -> u32 {
        system::set_umask(mask)
    }

    #[rquickjs::function]
    pub fn report_unlisted(ctx: Ctx<'_>, path: String) -> Result<u32> {
        system::report_unlisted(&path).map_err(|error| failed(&ctx, error))
    }
}
