//! `tar`.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use tar::{Archive, Builder, Entry, EntryType, Header};

use super::archive::{self, Found, HardLinks, Walk};
use super::compress::{self, Format};
use super::diagnostics::Diagnostics;
use super::{date, entry};
use crate::call::Call;
use crate::options::Options;
use crate::umask::get_umask;
use crate::{create, files, is_among, text};

const OPTIONS: &str = "a|auto-compress C|directory= c|create exclude= f|file= h|dereference \
    j|bzip2 k|keep-old-files m|touch no-recursion no-same-owner no-same-permissions O|to-stdout \
    overwrite p|preserve-permissions|same-permissions skip-old-files sort= strip-components|strip= \
    T|files-from= t|list v|verbose warning= wildcards x|extract|get z|gzip|gunzip";

/// The suffixes for which `-a` selects a compressor that the sandbox lacks.
const UNSUPPORTED_SUFFIXES: &str = "lz lzma lzo tlz txz tzst xz Z zst";

const ERROR_STATUS: i32 = 2;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let args = modernise(call.args);
    let options = call.options_in(&args, OPTIONS)?;
    let name = options.value("f").unwrap_or("-");
    let mut diagnostics = Diagnostics::default();
    let result = match ["c", "t", "x"].map(|operation| options.has(operation)) {
        [true, false, false] => create(call, &args, &options, name, &mut diagnostics).await,
        [false, true, false] | [false, false, true] => {
            read(call, &options, name, &mut diagnostics).await
        }
        _ => bail!("You must specify exactly one of the '-ctx' options"),
    };
    let status = diagnostics.report_all(call, ERROR_STATUS).await;
    result.map(|()| status)
}

/// Rewrites `czf FILE` as `-c -z -f FILE`.
fn modernise(args: &[String]) -> Vec<String> {
    let mut rest = args.iter().cloned().peekable();
    let mut modern = Vec::new();
    for letter in rest.next_if(|first| !first.starts_with('-')).unwrap_or_default().chars() {
        modern.push(format!("-{letter}"));
        modern.extend(rest.next_if(|_| "CfT".contains(letter)));
    }
    modern.into_iter().chain(rest).collect()
}

/// A pattern may match any run of a name's parts.
fn is_excluded(options: &Options<'_>, name: &str) -> bool {
    let starts = [0].into_iter().chain(name.match_indices('/').map(|(at, _)| at + 1));
    let patterns = options.values("exclude");
    starts.into_iter().any(|at| patterns.iter().any(|pattern| selects(pattern, &name[at..])))
}

/// Whether a pattern names this member or a folder above it.
fn selects(pattern: &str, name: &str) -> bool {
    let pattern = pattern.trim_end_matches('/');
    archive::matches(pattern, name) || archive::matches(&format!("{pattern}/*"), name)
}

/// Returns the names in a file that `-T` gives.
async fn read_name_list(call: &Call<'_>, list: &str) -> Result<Vec<String>> {
    let names = String::from_utf8(call.read(list).await?).with_context(|| list.to_owned())?;
    Ok(names.lines().filter(|name| !name.is_empty()).map(String::from).collect())
}

/// Returns the working directory after every `-C` in `options`.
fn get_directory(call: &Call<'_>, options: &Options<'_>) -> PathBuf {
    options.values("C").iter().fold(call.cwd.to_owned(), |directory, name| directory.join(name))
}

async fn create(
    call: &Call<'_>,
    args: &[String],
    options: &Options<'_>,
    name: &str,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let suffix = name.rsplit_once('.').filter(|_| options.has("a")).unwrap_or_default().1;
    if is_among(suffix, UNSUPPORTED_SUFFIXES) {
        return Err(call.lacks(&format!("-a for .{suffix}")));
    }
    ensure!(
        options.has("T") || !options.operands.is_empty(),
        "Cowardly refusing to create an empty archive"
    );
    let skips = |name: &str| is_excluded(options, name);
    let (recursive, follows_links) = (!options.has("no-recursion"), options.has("h"));
    let walk = Walk { recursive, follows_links, skips: &skips };
    let mut found = Vec::new();
    let mut operand_count = 0;
    let mut list_count = 0;
    // Each `-C` applies to the operands after it, so the arguments are read one more at a time.
    for count in 1..=args.len() {
        let Ok(so_far) = Options::parse(&args[..count], OPTIONS) else { continue };
        let mut names: Vec<_> =
            so_far.operands[operand_count..].iter().copied().map(String::from).collect();
        operand_count = so_far.operands.len();
        if let Some(list) = so_far.values("T").get(list_count).copied() {
            names.extend(read_name_list(call, list).await?);
            list_count += 1;
        }
        let directory = get_directory(call, &so_far);
        for name in names {
            found.extend(walk.collect(&name, directory.join(&name), diagnostics));
        }
    }
    let mut builder = Builder::new(Vec::new());
    let mut listing = String::new();
    let mut hard_links = HardLinks::default();
    let mut removed_prefixes = vec![""];
    let overwrites_file = name != "-" && call.path(name).is_file();
    for member in &found {
        if overwrites_file
            && member.metadata.is_file()
            && files::is_same_file(&member.path, &call.path(name))
        {
            diagnostics.add_warning(&member.name, "file is the archive; not dumped");
            continue;
        }
        let (prefix, stored_name) = split_unsafe_prefix(&member.name);
        if !removed_prefixes.contains(&prefix) {
            let message = format!("Removing leading `{prefix}' from member names");
            diagnostics.add_warning(&member.name, message);
            removed_prefixes.push(prefix);
        }
        let start = builder.get_ref().len();
        let result = append(&mut builder, member, stored_name, &mut hard_links);
        match diagnostics.check_result(&member.name, result) {
            Some(()) => listing += &format!("{}\n", member.name),
            None => builder.get_mut().truncate(start),
        }
    }
    let mut bytes = builder.into_inner()?;
    if options.has("z") || is_among(suffix, "gz taz tgz") {
        bytes = Format::Gzip.pack(&bytes, compress::USUAL_LEVEL)?;
    } else if options.has("j") || is_among(suffix, "bz2 tbz tbz2 tz2") {
        bytes = Format::Bzip2.pack(&bytes, compress::USUAL_LEVEL)?;
    }
    let output = call.create(name).with_context(|| format!("{name}: Cannot open"))?;
    output.write(&bytes).await.with_context(|| format!("{name}: Cannot write"))?;
    if options.has("v") {
        call.stream(if name == "-" { 2 } else { 1 })?.write(listing.as_bytes()).await?;
    }
    Ok(())
}

/// Splits `name` after its last `..` component, or else after its leading slashes.
fn split_unsafe_prefix(name: &str) -> (&str, &str) {
    let after_parent = name.rsplit_once("/../").map(|(_, rest)| rest);
    let rest = after_parent.unwrap_or(name);
    let rest = rest.strip_prefix("../").unwrap_or(rest).trim_start_matches('/');
    (&name[..name.len() - rest.len()], if rest.is_empty() { "./" } else { rest })
}

fn append(
    builder: &mut Builder<Vec<u8>>,
    member: &Found,
    name: &str,
    hard_links: &mut HardLinks,
) -> io::Result<()> {
    let Found { path, metadata, .. } = member;
    let is_link = metadata.is_symlink();
    let mut file = (!is_link && !metadata.is_dir()).then(|| member.open_file()).transpose()?;
    let mut header = Header::new_gnu();
    header.set_mtime(metadata.modified()?.duration_since(UNIX_EPOCH).map_or(0, |it| it.as_secs()));
    header.set_mode(if is_link { 0o777 } else { files::mode(path)? });
    header.set_uid(0);
    header.set_gid(0);
    let (entry_type, target) = if is_link {
        (EntryType::Symlink, fs::read_link(path)?.to_string_lossy().into_owned())
    } else if metadata.is_dir() {
        (EntryType::Directory, String::new())
    } else if let Some(first_name) = hard_links.find_first_name(member, name) {
        file = None;
        (EntryType::Link, first_name.to_owned())
    } else {
        (EntryType::Regular, String::new())
    };
    header.set_entry_type(entry_type);
    let size =
        file.as_ref().map_or(Ok(0), |file| file.get_ref().metadata().map(|now| now.len()))?;
    header.set_size(size);
    set_name_field(builder, &mut header.as_old_mut().linkname, &target, EntryType::GNULongLink)?;
    set_name_field(builder, &mut header.as_old_mut().name, name, EntryType::GNULongName)?;
    header.set_cksum();
    let Some(mut file) = file else { return builder.append(&header, io::empty()) };
    let mut contents = file.by_ref().take(size);
    builder.append(&header, &mut contents)?;
    match contents.limit() {
        0 => Ok(()),
        count => Err(io::Error::other(format!("File shrank by {count} bytes; not dumped"))),
    }
}

/// Sets a header's `field`, and appends an entry of `extension_type` if `value` is too long for it.
/// The crate's own setters drop a leading `./`, which `--strip-components` counts.
fn set_name_field(
    builder: &mut Builder<Vec<u8>>,
    field: &mut [u8],
    value: &str,
    extension_type: EntryType,
) -> io::Result<()> {
    let fitting = value.len().min(field.len());
    field[..fitting].copy_from_slice(&value.as_bytes()[..fitting]);
    if fitting == value.len() {
        return Ok(());
    }
    let mut long = Header::new_gnu();
    long.set_entry_type(extension_type);
    long.set_size(value.len() as u64 + 1);
    builder.append_data(&mut long, "@LongLink", format!("{value}\0").as_bytes())
}

async fn read(
    call: &Call<'_>,
    options: &Options<'_>,
    name: &str,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let mut bytes = call.read(name).await?;
    if let Some(format) = Format::of(&bytes) {
        bytes = format.unpack(&bytes)?;
    } else if bytes.starts_with(b"\xFD7zXZ") {
        return Err(call.lacks("xz"));
    }
    let mut patterns: Vec<_> = options.operands.iter().copied().map(String::from).collect();
    for list in options.values("T") {
        patterns.extend(read_name_list(call, list).await?);
    }
    let directory = get_directory(call, options);
    directory.metadata().with_context(|| format!("{}: Cannot open", directory.display()))?;
    let mut extractor = Extractor {
        options,
        directory,
        strip_count: options.number("strip-components")?.unwrap_or(0),
        umask: match options.last("p no-same-permissions") {
            Some(("p", _)) => 0,
            _ => get_umask(),
        },
        directory_times: Vec::new(),
        diagnostics,
    };
    let mut output = Vec::new();
    let unpacked = unpack(call, &mut extractor, &patterns, &bytes, &mut output);
    archive::restore_directory_times(extractor.directory_times, extractor.diagnostics);
    call.print(output).await?;
    unpacked
}

fn unpack(
    call: &Call<'_>,
    extractor: &mut Extractor<'_>,
    patterns: &[String],
    bytes: &[u8],
    output: &mut Vec<u8>,
) -> Result<()> {
    let options = extractor.options;
    let mut unseen = patterns.to_vec();
    for entry in Archive::new(bytes).entries()? {
        let mut entry = entry.context("This does not look like a tar archive")?;
        let name = text::decode(entry.path_bytes().into_owned());
        let header = entry.header().clone();
        let is_selected = patterns.iter().any(|pattern| selects(pattern, &name));
        let skipped = header.entry_type().is_pax_global_extensions() || is_excluded(options, &name);
        if skipped || !(is_selected || patterns.is_empty()) {
            continue;
        }
        unseen.retain(|pattern| !selects(pattern, &name));
        if options.has("t v") && !options.has("O") {
            let is_long = options.has("t") && options.has("v");
            output.extend(if is_long { describe(call, &header)? } else { String::new() }.bytes());
            output.extend(&*entry.path_bytes());
            if let Some(target) = entry.link_name_bytes().filter(|_| is_long) {
                let separator = if header.entry_type().is_symlink() { " -> " } else { " link to " };
                output.extend(separator.bytes().chain(target.iter().copied()));
            }
            output.push(b'\n');
        }
        let result = match (options.has("x"), options.has("O")) {
            (false, _) => continue,
            (true, true) => read_contents(&mut entry).map(|contents| output.extend(contents)),
            (true, false) => extractor.extract_entry(&mut entry),
        };
        extractor.diagnostics.check_result(&archive::escape_name(&entry.path_bytes()), result);
    }
    for pattern in unseen {
        extractor.diagnostics.add_error(&pattern, "Not found in archive");
    }
    Ok(())
}

fn read_contents(entry: &mut Entry<'_, &[u8]>) -> io::Result<Vec<u8>> {
    let mut extensions = entry.pax_extensions()?.into_iter().flatten().flatten();
    if extensions.any(|extension| extension.key_bytes().starts_with(b"GNU.sparse.")) {
        return Err(io::Error::other("cannot extract a sparse file in the PAX format"));
    }
    let contents = compress::all(&mut *entry)?;
    match (contents.len() as u64) < entry.size() {
        true => Err(io::Error::other("Unexpected EOF in archive")),
        false => Ok(contents),
    }
}

struct Extractor<'a> {
    options: &'a Options<'a>,
    directory: PathBuf,
    strip_count: usize,
    umask: u32,
    directory_times: Vec<(PathBuf, SystemTime)>,
    diagnostics: &'a mut Diagnostics,
}

impl Extractor<'_> {
    /// Returns the path for a member's name, or `None` if `--strip-components` leaves none of it.
    fn resolve_name(&self, name: &[u8]) -> io::Result<Option<PathBuf>> {
        let name = decode_name(name)?.split('/').filter(|component| !component.is_empty());
        let components: Vec<_> = name.skip(self.strip_count).collect();
        (!components.is_empty())
            .then(|| archive::place(&self.directory, &components.join("/")))
            .transpose()
    }

    fn extract_entry(&mut self, entry: &mut Entry<'_, &[u8]>) -> io::Result<()> {
        let Some(path) = self.resolve_name(&entry.path_bytes())? else { return Ok(()) };
        let header = entry.header();
        let mode = header.mode()? & !self.umask;
        let time = UNIX_EPOCH.checked_add(Duration::from_secs(header.mtime()?));
        let time = time.filter(|_| !self.options.has("m"));
        // Old archives mark a directory only by a slash at the end of its name.
        let is_directory = header.entry_type().is_dir() || entry.path_bytes().ends_with(b"/");
        let keep_option = self.options.last("k overwrite skip-old-files").map(|(name, _)| name);
        if matches!(keep_option, Some("k" | "skip-old-files")) && path.symlink_metadata().is_ok() {
            return match keep_option == Some("k") && !(is_directory && path.is_dir()) {
                true => Err(io::Error::other("Cannot open: File exists")),
                false => Ok(()),
            };
        }
        create::create_parents(&path)?;
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        match header.entry_type() {
            _ if is_directory => {
                match path.is_dir() {
                    true => archive::restore_directory_mode(&path, mode, self.diagnostics),
                    false => create::create_directory(&path, mode)?,
                }
                self.directory_times.extend(time.map(|time| (path, time)));
                Ok(())
            }
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                create::replace_file(&path, &*read_contents(entry)?, mode, time)
            }
            EntryType::Symlink => create::create_symlink(Path::new(decode_name(&target)?), &path),
            EntryType::Link => {
                let source = self.resolve_name(&target)?.unwrap_or_default();
                if source == path {
                    return Ok(());
                }
                create::replace_file(&path, create::open_source(&source)?, mode, time)?;
                Err(io::Error::other(archive::describe_hard_link_copy(decode_name(&target)?)))
            }
            other => Err(io::Error::other(format!("cannot create an entry of type {other:?}"))),
        }
    }
}

fn decode_name(name: &[u8]) -> io::Result<&str> {
    str::from_utf8(name)
        .map_err(|_| io::Error::other("this sandbox cannot create a name that is not UTF-8"))
}

/// The columns of `tar -tv` before the name.
fn describe(call: &Call<'_>, header: &Header) -> io::Result<String> {
    let kind = match header.entry_type() {
        EntryType::Directory => 'd',
        EntryType::Symlink => 'l',
        EntryType::Link => 'h',
        EntryType::Fifo => 'p',
        _ => '-',
    };
    let mode = entry::letters(kind, header.mode()?);
    let time = UNIX_EPOCH.checked_add(Duration::from_secs(header.mtime()?)).unwrap_or(UNIX_EPOCH);
    let time = date::format(&date::local(time, &date::zone(call)), "%F %R");
    let (user, group, size) = (header.uid()?, header.gid()?, header.size()?);
    Ok(format!("{mode} {user}/{group} {size:>15} {time} "))
}
