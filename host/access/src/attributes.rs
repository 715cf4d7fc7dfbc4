//! Extended attributes, which hold access control lists, tags and resource forks.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::buffer::spare_capacity;
use rustix::fs::{XattrFlags, fgetxattr, fgetxattr_query, flistxattr, flistxattr_query, fsetxattr};
use rustix::io::Errno;

/// Values are in base64.
pub(crate) type Attributes = BTreeMap<String, String>;

/// The system assigns these to each new file, and an ordinary user cannot set them.
const SYSTEM_PREFIXES: [&str; 3] = ["security.", "trusted.", "com.apple.provenance"];

pub(crate) fn read_attributes(file: &File) -> io::Result<Attributes> {
    let mut names = match flistxattr_query(file) {
        Ok(0) | Err(Errno::NOTSUP) => return Ok(Attributes::new()),
        length => Vec::with_capacity(length?),
    };
    flistxattr(file, spare_capacity(&mut names))?;
    let is_copied = |name: &&str| !SYSTEM_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let read_value = |name: &str| {
        let mut value = Vec::with_capacity(fgetxattr_query(file, name)?);
        fgetxattr(file, name, spare_capacity(&mut value))?;
        Ok((name.to_owned(), BASE64_STANDARD.encode(value)))
    };
    let names = String::from_utf8_lossy(&names);
    names.split_terminator('\0').filter(is_copied).map(read_value).collect()
}

pub(crate) fn write_attributes(file: &File, attributes: &Attributes) -> io::Result<()> {
    attributes.iter().try_for_each(|(name, value)| {
        let value = BASE64_STANDARD.decode(value).map_err(io::Error::other)?;
        Ok(fsetxattr(file, name, &value, XattrFlags::empty())?)
    })
}
