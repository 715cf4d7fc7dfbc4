//! Opens files and devices by name, for redirections and for operands alike.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bashkit::Descriptors;
use bashkit::parser::RedirectKind;

use crate::guildhall::expert::system;
use crate::stream::{Kind, Stream};
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Append,
    Update,
}

/// An empty name stays empty: it names nothing, where joining would name the folder.
pub fn resolve(cwd: &Path, name: &str) -> PathBuf {
    if name.is_empty() { PathBuf::new() } else { cwd.join(name) }
}

/// The descriptor that a path such as `/dev/stderr` stands for.
pub fn descriptor(path: &Path) -> Option<i32> {
    match path.to_str()? {
        "/dev/stdin" => Some(0),
        "/dev/stdout" => Some(1),
        "/dev/stderr" => Some(2),
        path => path.strip_prefix("/dev/fd/").or(path.strip_prefix("/proc/self/fd/"))?.parse().ok(),
    }
}

pub fn open(table: &Descriptors, path: &Path, access: Access) -> io::Result<Arc<Stream>> {
    if let Some(fd) = descriptor(path) {
        return Stream::at(table, fd);
    }
    let path = match path.to_str().unwrap_or_default() {
        "" => return Err(io::Error::new(ErrorKind::NotFound, "No such file or directory")),
        "/dev/null" => return Ok(Stream::new(Kind::Null)),
        "/dev/zero" => return Ok(Stream::new(Kind::Zero)),
        "/dev/tty" => return Err(io::Error::other("No such device or address")),
        "/dev/random" => Path::new("/dev/urandom"),
        _ if path.starts_with("/dev/tcp") || path.starts_with("/dev/udp") => {
            system::missing("sockets");
            return Err(io::Error::other("this sandbox has no sockets; use curl for HTTP"));
        }
        _ => path,
    };
    let file = File::options()
        .read(matches!(access, Access::Read | Access::Update))
        .write(access != Access::Read)
        .create(access != Access::Read)
        .append(access == Access::Append)
        .truncate(access == Access::Write)
        .open(path)?;
    Ok(Stream::new(Kind::File { file, path: path.into(), lock: Mutex::default() }))
}

pub fn apply(
    table: &mut Descriptors,
    fd: Option<i32>,
    kind: RedirectKind,
    target: &str,
    cwd: &Path,
) -> io::Result<()> {
    use RedirectKind::*;
    let writes = matches!(kind, Output | Clobber | Append | DupOutput | OutputBoth);
    let number = fd.unwrap_or(writes.into());
    let file = |access| open(table, &resolve(cwd, target), access);
    let mut both = kind == OutputBoth;
    let stream = match kind {
        Output | Clobber | OutputBoth => file(Access::Write)?,
        Append => file(Access::Append)?,
        Input => file(Access::Read)?,
        ReadWrite => file(Access::Update)?,
        HereDoc | HereDocStrip | HereString => {
            let mut bytes = text::encode(target.as_bytes()).into_owned();
            bytes.extend((kind == HereString).then_some(b'\n'));
            let stream = Stream::new(Kind::Null);
            stream.unread(bytes.into());
            stream
        }
        DupOutput | DupInput if target == "-" => {
            table.remove(&number);
            return Ok(());
        }
        DupOutput | DupInput => match target.strip_suffix('-').unwrap_or(target).parse() {
            Ok(source) => {
                let stream = Stream::at(table, source)?;
                if target.ends_with('-') {
                    table.remove(&source);
                }
                stream
            }
            Err(_) if writes && number == 1 => {
                both = true;
                file(Access::Write)?
            }
            Err(_) => return Err(io::Error::other("ambiguous redirect")),
        },
    };
    if both {
        table.insert(2, stream.clone());
    }
    table.insert(number, stream);
    Ok(())
}
