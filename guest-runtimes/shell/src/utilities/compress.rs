//! `gzip` and `bzip2`, under each of their names.

use std::fs;
use std::io::{self, ErrorKind, Read};

use anyhow::Result;

use crate::call::Call;
use crate::options::Options;
use crate::{create, files};

const OPTIONS: &str = "1|fast 2 3 4 5 6 7 8 9|best c|stdout|to-stdout d|decompress|uncompress \
    f|force k|keep n|no-name q|quiet t|test v|verbose z|compress";

pub const USUAL_LEVEL: u32 = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Gzip,
    Bzip2,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    pub fn pack(self, bytes: &[u8], level: u32) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip => {
                all(flate2::bufread::GzEncoder::new(bytes, flate2::Compression::new(level)))
            }
            Self::Bzip2 => {
                all(bzip2::bufread::BzEncoder::new(bytes, bzip2::Compression::new(level)))
            }
        }
    }

    pub fn unpack(self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip => all(flate2::bufread::MultiGzDecoder::new(bytes)),
            Self::Bzip2 => all(bzip2::bufread::MultiBzDecoder::new(bytes)),
        }
    }
}

pub fn all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let (options, mut status) = (call.options(OPTIONS)?, 0);
    for name in options.inputs() {
        if let Err(error) = convert(call, &options, name).await {
            status = call.fail(name, error).await?;
        }
    }
    Ok(status)
}

async fn convert(call: &Call<'_>, options: &Options<'_>, name: &str) -> io::Result<()> {
    let (format, suffix) =
        if call.name.starts_with('b') { (Format::Bzip2, ".bz2") } else { (Format::Gzip, ".gz") };
    let is_cat = call.name.ends_with("cat");
    let unpacks = is_cat || call.name.contains("un") || options.has("d t");
    let prints = is_cat || options.has("c") || name == "-";
    if !prints && !options.has("f t") && call.path(name).is_symlink() {
        return Err(io::Error::other("is a symbolic link; -f replaces it with its target's data"));
    }
    let bytes = call.open(name)?.read_to_end().await?;
    let bytes = if !unpacks {
        let level = options.last("1 2 3 4 5 6 7 8 9").and_then(|(level, _)| level.parse().ok());
        format.pack(&bytes, level.unwrap_or(USUAL_LEVEL))?
    } else if prints && options.has("f") && Format::of(&bytes) != Some(format) {
        bytes
    } else {
        format.unpack(&bytes)?
    };
    if options.has("t") {
        return Ok(());
    } else if prints {
        return call.print(bytes).await;
    }
    let target = match (name.strip_suffix(suffix), name.strip_suffix(".tgz")) {
        _ if !unpacks => format!("{name}{suffix}"),
        (Some(stem), _) => stem.into(),
        (_, Some(stem)) => format!("{stem}.tar"),
        _ => return Err(io::Error::other("unknown suffix")),
    };
    let (from, to) = (call.path(name), call.path(&target));
    if to.symlink_metadata().is_ok() && !options.has("f") {
        return Err(io::Error::new(ErrorKind::AlreadyExists, format!("{target} already exists")));
    }
    create::replace_file(&to, &*bytes, files::mode(&from)?, Some(from.metadata()?.modified()?))?;
    if options.has("k") { Ok(()) } else { fs::remove_file(from) }
}
