//! A package's files from a zip, a tarball or another folder, and back into a zip.

use std::ffi::OsStr;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;

use cap_std::fs::{Dir, MetadataExt};
use zip::write::SimpleFileOptions;

use crate::files::{DEEPEST, MOST_ENTRIES};
use crate::manifest::PARTS;
use crate::tree::{MOST_BYTES, Tree, refused, too_large};
use crate::{Package, PackageError, zip_names};

const SPECIAL: &str = "it is a device, a FIFO, a socket or a hard link";
const LONGEST_TARGET: u64 = 4096;
/// What tools leave in an author's folder.
const LITTER: [&str; 4] = [".git", ".DS_Store", "__pycache__", "__MACOSX"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Zip,
    Tar,
    TarGz,
}

impl Format {
    /// By a file's name, which is given back without its extension.
    pub fn of(name: &str) -> Option<(Self, &str)> {
        let formats = [
            (".zip", Self::Zip),
            (".tar", Self::Tar),
            (".tar.gz", Self::TarGz),
            (".tgz", Self::TarGz),
        ];
        let (extension, format) =
            formats.into_iter().find(|(it, _)| name.to_ascii_lowercase().ends_with(it))?;
        Some((format, &name[..name.len() - extension.len()]))
    }
}

/// Unpacks into the empty folder `into`, and returns the package's root there: the one folder
/// that holds everything, if there is such a folder.
pub fn unpack(
    format: Format,
    archive: impl Read + Seek,
    into: &Dir,
) -> Result<PathBuf, PackageError> {
    let mut tree = Tree::new(into);
    let unpacked = match format {
        Format::Zip => unzip(archive, &mut tree),
        Format::Tar => untar(archive, &mut tree),
        Format::TarGz => untar(flate2::read::MultiGzDecoder::new(archive), &mut tree),
    };
    unpacked.and_then(|()| tree.finish()).and_then(|()| root(into)).map_err(PackageError::archive)
}

/// Copies a package into the empty folder `into`, under the rules for an archive.
pub fn copy(from: &Dir, into: &Dir) -> Result<(), PackageError> {
    let mut tree = Tree::new(into);
    let copied = walk(from, "", &mut |path, item| match item {
        Item::Folder => tree.folder(path),
        Item::File(file, executable) => tree.file(path, executable, file),
        Item::Link(target) => tree.link(path, &target),
    });
    copied.and_then(|()| tree.finish()).map_err(PackageError::archive)
}

impl Package {
    /// The paths of its executable files, which its digest does not tell.
    pub fn executables(&self) -> Result<Vec<String>, PackageError> {
        let mut paths = Vec::new();
        let walked = walk(&self.files.0, "", &mut |path, item| {
            paths.extend(matches!(item, Item::File(_, true)).then(|| path.into()));
            Ok(())
        });
        walked.map(|()| paths).map_err(PackageError::archive)
    }

    /// Writes a zip that depends on nothing but the files' names, contents and executable bits.
    pub fn pack(&self, into: impl Write + Seek) -> Result<(), PackageError> {
        let mut zip = zip::ZipWriter::new(into);
        let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
        let written = walk(&self.files.0, "", &mut |path, item| {
            let name = format!("{}/{path}", self.name());
            match item {
                Item::Folder => Ok(zip.add_directory(name, options.unix_permissions(0o755))?),
                Item::Link(target) => crate::tree::check_link(&self.files.0, path)
                    .and_then(|()| Ok(zip.add_symlink(name, target, options)?)),
                Item::File(mut file, executable) => {
                    zip.start_file(
                        name,
                        options.unix_permissions(if executable { 0o755 } else { 0o644 }),
                    )?;
                    io::copy(&mut file, &mut zip).map(drop)
                }
            }
        });
        written.and_then(|()| Ok(zip.finish().map(drop)?)).map_err(PackageError::archive)
    }
}

pub(crate) fn is_litter(folder: &Dir, name: &OsStr) -> bool {
    LITTER.iter().any(|it| name == *it)
        || name.as_encoded_bytes().starts_with(b"._")
        // cargo marks the folder that it builds in.
        || folder.exists(PathBuf::from(name).join("CACHEDIR.TAG"))
}

enum Item {
    Folder,
    /// With whether it is executable.
    File(cap_std::fs::File, bool),
    Link(String),
}

/// In the order of the names.
fn walk(
    folder: &Dir,
    prefix: &str,
    visit: &mut dyn FnMut(&str, Item) -> io::Result<()>,
) -> io::Result<()> {
    let mut entries = folder.entries()?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    entries.retain(|entry| !is_litter(folder, &entry.file_name()));
    for entry in entries {
        let (path, kind) =
            (format!("{prefix}{}", text(entry.file_name().as_encoded_bytes())), entry.file_type()?);
        if kind.is_dir() && path.matches('/').count() <= DEEPEST {
            visit(&path, Item::Folder)?;
            walk(&entry.open_dir()?, &format!("{path}/"), visit)?;
        } else if kind.is_file() {
            visit(&path, Item::File(entry.open()?, entry.metadata()?.mode() & 0o100 != 0))?;
        } else if kind.is_symlink() {
            visit(
                &path,
                Item::Link(folder.read_link_contents(entry.file_name())?.to_string_lossy().into()),
            )?;
        } else {
            return Err(refused(&path, &format!("{SPECIAL}, or more than {DEEPEST} folders deep")));
        }
    }
    Ok(())
}

fn unzip(zip: impl Read + Seek, tree: &mut Tree<'_>) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(zip)?;
    if archive.len() > MOST_ENTRIES
        || archive.decompressed_size().is_some_and(|size| size > MOST_BYTES.into())
    {
        return Err(too_large());
    }
    let raw = (0..archive.len()).map(|index| Ok(archive.by_index_raw(index)?.name_raw().to_vec()));
    let (raw, start) = (raw.collect::<io::Result<Vec<_>>>()?, archive.central_directory_start());
    let mut zip = archive.into_inner();
    let names = zip_names::decode(&mut zip, start, &raw)?;
    let mut archive = zip::ZipArchive::new(zip)?;
    for (index, name) in names.into_iter().enumerate() {
        let entry = archive.by_index(index)?;
        let mode = entry.unix_mode().unwrap_or(0);
        match mode >> 12 {
            _ if name.ends_with(['/', '\\']) => tree.folder(&name)?,
            0 | 0o10 => tree.file(&name, mode & 0o100 != 0, entry)?,
            0o12 => tree.link(&name, &io::read_to_string(entry.take(LONGEST_TARGET))?)?,
            _ => return Err(refused(&name, &SPECIAL)),
        }
    }
    Ok(())
}

fn untar(tar: impl Read, tree: &mut Tree<'_>) -> io::Result<()> {
    // Headers and entries that are passed over are decompressed too.
    for entry in tar::Archive::new(tar.take(2 * MOST_BYTES)).entries()? {
        let entry = entry?;
        let (name, header) = (text(&entry.path_bytes()), entry.header());
        match header.entry_type() {
            _ if entry.size() > MOST_BYTES => return Err(too_large()),
            tar::EntryType::Directory => tree.folder(&name)?,
            tar::EntryType::Regular => tree.file(&name, header.mode()? & 0o100 != 0, entry)?,
            tar::EntryType::Symlink => {
                tree.link(&name, &text(&entry.link_name_bytes().unwrap_or_default()))?
            }
            tar::EntryType::XGlobalHeader => {}
            _ => return Err(refused(&name, &SPECIAL)),
        }
    }
    Ok(())
}

fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into()
}

fn root(folder: &Dir) -> io::Result<PathBuf> {
    let names =
        folder.entries()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    let is_part = |name: &str| name.starts_with('.') || PARTS.contains(&name);
    Ok(match names.as_slice() {
        [only] if folder.is_dir(only) && !is_part(&only.to_string_lossy()) => only.into(),
        _ => PathBuf::new(),
    })
}
