//! `zip`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Cursor, ErrorKind, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::archive::{self, Found, Walk};
use super::diagnostics::Diagnostics;
use super::{date, unzip};
use crate::call::Call;
use crate::options::Options;
use crate::{create, files};

const OPTIONS: &str = "0 1 2 3 4 5 6 7 8 9 @ D|no-dir-entries g|grow i|include= j|junk-paths \
    q|quiet r|recurse-paths u|update X|no-extra x|exclude= y|symlinks";

const NOTHING_TO_DO: i32 = 12;
const REPEATED_NAME: i32 = 16;
const UNREADABLE_ENTRY: i32 = 18;

type ArchiveReader = ZipArchive<Cursor<Vec<u8>>>;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let args = with_one_pattern_each(call.args, &["-i", "-x"]);
    let options = call.options_in(&args, OPTIONS)?;
    let (name, operands) = options.operands.split_first().context("no archive is named")?;
    let has_extension = *name == "-" || call.path(name).extension().is_some();
    let name = format!("{name}{}", if has_extension { "" } else { ".zip" });
    let listed =
        if options.has("@") { String::from_utf8(call.read("-").await?)? } else { "".into() };
    let operands: Vec<_> = listed.lines().chain(operands.iter().copied()).collect();
    let mut existing = match name.as_str() {
        "-" => None,
        name => read_archive(&call.path(name)).with_context(|| name.to_owned())?,
    };
    let mut diagnostics = Diagnostics::default();
    let mut found = find_members(call, &options, &operands, &mut diagnostics);
    let status = diagnostics.report_all(call, UNREADABLE_ENTRY).await;
    let mut paths_by_name = HashMap::new();
    for member in &found {
        let first_path = *paths_by_name.entry(&member.name).or_insert(&member.path);
        if *first_path != member.path {
            call.warn(format!("cannot repeat names in zip file: {}", member.name)).await;
            return Ok(REPEATED_NAME);
        }
    }
    let mut names = HashSet::new();
    found.retain(|member| names.insert(member.name.clone()));
    let zone = date::zone(call);
    if let Some(old) = &mut existing {
        found.retain(|member| !files::is_same_file(&member.path, &call.path(&name)));
        found.retain(|member| !(options.has("u") && is_up_to_date(old, member, &zone)));
    }
    if found.is_empty() {
        if !(options.has("u") && existing.is_some()) {
            call.print(format!("\nzip error: Nothing to do! ({name})\n")).await?;
        }
        return Ok(status.max(NOTHING_TO_DO));
    }
    let is_update = existing.is_some();
    let (bytes, listing) = pack(existing, &found, &options, &zone)?;
    let result = match is_update {
        true => replace_archive(&call.path(&name), &bytes),
        false => async { call.create(&name)?.write(&bytes).await }.await,
    };
    result.with_context(|| name.clone())?;
    if !options.has("q") {
        call.stream(if name == "-" { 2 } else { 1 })?.write(listing.as_bytes()).await?;
    }
    Ok(status)
}

fn read_archive(path: &Path) -> Result<Option<ArchiveReader>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(bytes) if bytes.is_empty() => Ok(None),
        bytes => Ok(Some(ZipArchive::new(Cursor::new(bytes?))?)),
    }
}

/// Writes a temporary file and renames it, so that a failed write leaves the old archive intact.
fn replace_archive(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize()?;
    let temporary = path.with_file_name(format!("zi{:x}.zip", RandomState::new().hash_one(&path)));
    create::create_file(&temporary, bytes, files::mode(&path)?, None)?;
    fs::rename(&temporary, &path).inspect_err(|_| drop(fs::remove_file(&temporary)))
}

/// Returns the readable entries that the options select, under their names in the archive.
fn find_members(
    call: &Call<'_>,
    options: &Options<'_>,
    operands: &[&str],
    diagnostics: &mut Diagnostics,
) -> Vec<Found> {
    let normalize = |name: &str| name.trim_start_matches("./").trim_start_matches('/').to_owned();
    let matches =
        |pattern: &str, name: &str| archive::matches(&normalize(pattern), &normalize(name));
    // A pattern excludes the contents of a directory that it matches only if it ends with `*`.
    let skips = |name: &str| {
        options.values("x").iter().any(|pattern| {
            name != "."
                && matches(pattern, name)
                && (pattern.ends_with('*') || !call.path(name).is_dir())
        })
    };
    let walk =
        Walk { recursive: options.has("r"), follows_links: !options.has("y"), skips: &skips };
    let mut found = Vec::new();
    for operand in operands {
        match call.path(operand).symlink_metadata() {
            Ok(_) => found.extend(walk.collect(operand, call.path(operand), diagnostics)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                diagnostics.add_warning("warning: name not matched", operand);
            }
            Err(error) => diagnostics.add_error(operand, error),
        }
    }
    found.retain_mut(|member| {
        let is_in =
            |option| options.values(option).iter().any(|pattern| matches(pattern, &member.name));
        if is_in("x") || (options.has("i") && !is_in("i")) {
            return false;
        }
        let has_contents = !member.metadata.is_dir() && !member.metadata.is_symlink();
        if has_contents && diagnostics.check_result(&member.name, member.open_file()).is_none() {
            return false;
        }
        member.name = normalize(&member.name);
        if options.has("j") {
            member.name = member.name.rsplit('/').next().unwrap_or_default().into();
        }
        !(member.name.is_empty() || options.has("D") && member.metadata.is_dir())
    });
    found
}

fn is_up_to_date(old: &mut ArchiveReader, member: &Found, zone: &TimeZone) -> bool {
    let stored = old.index_for_name(&member.name).and_then(|index| old.by_index_raw(index).ok());
    stored.is_some_and(|stored| {
        !unzip::is_newer(member.metadata.modified().ok(), unzip::get_modified_time(&stored, zone))
    })
}

/// Rewrites `-x A B` as `-x A -x B`: these options take every word up to the next option.
pub fn with_one_pattern_each(args: &[String], options: &[&str]) -> Vec<String> {
    let (mut rewritten, mut open) = (Vec::new(), None);
    for arg in args {
        if options.contains(&arg.as_str()) {
            open = Some(arg);
        } else {
            open = open.filter(|_| !arg.starts_with('-'));
            rewritten.extend(open.into_iter().chain([arg]).cloned());
        }
    }
    rewritten
}

/// The archive, with the members of `existing` that are not replaced, and the lines that say so.
fn pack(
    existing: Option<ArchiveReader>,
    found: &[Found],
    options: &Options<'_>,
    zone: &TimeZone,
) -> Result<(Vec<u8>, String)> {
    let (mut writer, mut replaced) = (ZipWriter::new(Cursor::new(Vec::new())), HashSet::new());
    if let Some(mut old) = existing {
        writer.set_raw_comment(old.comment().into())?;
        let new_names: HashSet<_> = found.iter().map(|member| member.name.as_bytes()).collect();
        for index in 0..old.len() {
            let member = old.by_index_raw(index)?;
            match new_names.get(member.name_raw()) {
                Some(name) => _ = replaced.insert(*name),
                None => writer.raw_copy_file(member)?,
            }
        }
    }
    let level = options.last("0 1 2 3 4 5 6 7 8 9").and_then(|(level, _)| level.parse().ok());
    for Found { name, path, metadata } in found {
        let time = date::local(metadata.modified()?, zone);
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()]
                .map(|it| it as u8);
        let time =
            zip::DateTime::from_date_and_time(time.year() as u16, month, day, hour, minute, second);
        let mut attributes = SimpleFileOptions::default()
            .last_modified_time(time.unwrap_or_default())
            .unix_permissions(if metadata.is_symlink() { 0o777 } else { files::mode(path)? })
            .into_full_options();
        // The header's own time has no zone, and only even seconds.
        if !options.has("X")
            && let Ok(age) = metadata.modified()?.duration_since(UNIX_EPOCH)
            && let Ok(seconds) = u32::try_from(age.as_secs())
        {
            attributes = attributes.with_extended_timestamp(Some(seconds), None, None)?;
        }
        if metadata.is_dir() {
            writer.add_directory(name, attributes)?;
        } else if metadata.is_symlink() {
            let target = fs::read_link(path).with_context(|| name.clone())?;
            writer.add_symlink(name, target.display(), attributes)?;
        } else {
            let bytes = fs::read(path).with_context(|| name.clone())?;
            let attributes = match level == Some(0) || is_incompressible(&bytes)? {
                true => attributes.compression_method(CompressionMethod::Stored),
                false => attributes
                    .compression_method(CompressionMethod::Deflated)
                    .compression_level(level),
            };
            writer.start_file(name, attributes)?;
            writer.write_all(&bytes)?;
        }
    }
    let (mut archive, mut listing) = (writer.finish_into_readable()?, String::new());
    for (index, Found { name, .. }) in (archive.len() - found.len()..).zip(found) {
        let member = archive.by_index_raw(index)?;
        let verb = if replaced.contains(name.as_bytes()) { "updating" } else { "  adding" };
        let how =
            if member.compression() == CompressionMethod::Stored { "stored" } else { "deflated" };
        let saved = member.size().saturating_sub(member.compressed_size());
        let percent = (200 * saved / member.size().max(1)).div_ceil(2);
        listing += &format!("{verb}: {name} ({how} {percent}%)\n");
    }
    Ok((archive.into_inner().into_inner(), listing))
}

/// Judged by the file's start.
fn is_incompressible(bytes: &[u8]) -> Result<bool> {
    let start = &bytes[..bytes.len().min(1 << 16)];
    let encoder = flate2::bufread::DeflateEncoder::new(start, flate2::Compression::default());
    Ok(super::compress::all(encoder)?.len() >= start.len())
}
