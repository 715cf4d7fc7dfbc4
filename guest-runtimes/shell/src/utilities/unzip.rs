//! `unzip`.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use zip::read::ZipFile;
use zip::{CompressionMethod, ExtraField, System, ZipArchive};

use super::diagnostics::Diagnostics;
use super::zip::with_one_pattern_each;
use super::{archive, compress, date};
use crate::call::Call;
use crate::create;
use crate::options::Options;
use crate::umask::get_umask;

const OPTIONS: &str = "1 d= j l n O= o p q t u x= Z";

const WARNING: i32 = 1;
const DAMAGED_MEMBER: i32 = 2;
const NO_MATCH: i32 = 11;
const CANNOT_CREATE: i32 = 50;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let args = with_one_pattern_each(call.args, &["-x"]);
    let options = call.options_in(&args, OPTIONS)?;
    if options.has("Z") && !options.has("1") {
        return Err(call.lacks("-Z without -1"));
    }
    let (given, patterns) = options.operands.split_first().context("no archive is named")?;
    let name = if call.path(given).is_file() { given.to_string() } else { format!("{given}.zip") };
    let bytes = call.read(&name).await.with_context(|| format!("cannot find or open {given}"))?;
    let mut zip = ZipArchive::new(Cursor::new(bytes)).with_context(|| name.clone())?;
    let find_charset = |label: &str| {
        let charset = Encoding::for_label(label.to_lowercase().replace("cp936", "gbk").as_bytes());
        charset.ok_or_else(|| call.lacks(&format!("-O {label}")))
    };
    // CP437 is the default, and `encoding_rs` does not have it.
    let charset = options.value("O").filter(|label| !label.eq_ignore_ascii_case("cp437"));
    let charset = charset.map(find_charset).transpose()?;
    let (chatty, folder) = (!options.has("p q Z"), options.value("d"));
    let framed = options.has("l") && options.values("q").len() < 2;
    if chatty {
        call.print(format!("Archive:  {name}\n")).await?;
    }
    if framed {
        call.print("  Length      Date    Time    Name\n---------  ---------- -----   ----\n")
            .await?;
    }
    let (mut unseen, mut status, mut count, mut total) = (patterns.to_vec(), 0, 0, 0);
    let zone = date::zone(call);
    let mut directory_times = Vec::new();
    for index in 0..zip.len() {
        let member = zip.by_index_raw(index)?;
        let decoded_name = match (str::from_utf8(member.name_raw()), charset) {
            (Ok(name), _) => Some(name.into()),
            (_, Some(charset)) => {
                charset.decode_without_bom_handling_and_without_replacement(member.name_raw())
            }
            _ => member.name().ok().filter(|_| options.has("O")),
        };
        let is_name_guessed = decoded_name.is_none();
        let name = decoded_name.map_or_else(|| member.name(), Ok)?.into_owned();
        let is_in = |patterns: &[&str]| patterns.iter().any(|it| archive::matches(it, &name));
        if is_in(&options.values("x")) || !(patterns.is_empty() || is_in(patterns)) {
            continue;
        }
        unseen.retain(|pattern| !archive::matches(pattern, &name));
        let size = member.size();
        let attributes = Attributes::read_from(&member, &name, &zone);
        let verb = match member.compression() {
            _ if name.ends_with('/') => "creating",
            CompressionMethod::Stored => "extracting",
            _ => "inflating",
        };
        let raw_name = archive::escape_name(member.name_raw());
        drop(member);
        (count, total) = (count + 1, total + size);
        let contents = match options.has("l Z") {
            true => Ok(Vec::new()),
            false => zip.by_index(index).map_err(io::Error::other).and_then(compress::all),
        };
        let bytes = match contents {
            Ok(bytes) => bytes,
            Err(error) => {
                call.warn(format!("{name}: {error}")).await;
                status = status.max(DAMAGED_MEMBER);
                continue;
            }
        };
        let inner =
            if options.has("j") { name.rsplit('/').next().unwrap_or_default() } else { &name };
        let shown =
            folder.map_or(inner.into(), |it| format!("{}/{inner}", it.trim_end_matches('/')));
        let line = match options.last("l p t Z") {
            Some(("l", _)) => {
                let time = date::local(attributes.modified.unwrap_or(UNIX_EPOCH), &zone);
                format!("{size:9}  {}   {name}\n", time.strftime("%F %R"))
            }
            Some(("Z", _)) => format!("{name}\n"),
            Some(("t", _)) => format!("    testing: {}   OK\n", padded(&name)),
            Some(_) => call.print(bytes).await.map(|()| String::new())?,
            None if inner.is_empty() => continue,
            None => {
                let outcome =
                    archive::place(&call.path(folder.unwrap_or(".")), inner).and_then(|path| {
                        extract_member(&options, path, &attributes, &bytes, &mut directory_times)
                    });
                match outcome {
                    Ok(Outcome::Extracted) => {}
                    Ok(Outcome::Skipped) => continue,
                    Ok(Outcome::Conflict) => {
                        call.warn(format!("{shown} exists and is kept; -o replaces it")).await;
                        status = status.max(WARNING);
                        continue;
                    }
                    Err(error) => {
                        call.warn(format!("{shown}: {error}")).await;
                        status = CANNOT_CREATE;
                        continue;
                    }
                }
                if is_name_guessed {
                    call.warn(format!(
                        "{raw_name}: the name is not UTF-8, and is extracted as {shown}; \
                         -O CHARSET gives its encoding"
                    ))
                    .await;
                    status = status.max(WARNING);
                }
                match attributes.is_directory {
                    true => format!("{verb:>11}: {shown}\n"),
                    false => format!("{verb:>11}: {}  \n", padded(&shown)),
                }
            }
        };
        if chatty || options.has("l Z") {
            call.print(line).await?;
        }
    }
    let mut diagnostics = Diagnostics::default();
    archive::restore_directory_times(directory_times, &mut diagnostics);
    status = status.max(diagnostics.report_all(call, WARNING).await);
    if framed {
        let (rule, plural) =
            ("---------                     -------", if count == 1 { "" } else { "s" });
        call.print(format!("{rule}\n{total:9}                     {count} file{plural}\n")).await?;
    } else if options.has("t") && unseen.is_empty() && status == 0 {
        call.print(format!("No errors detected in compressed data of {name}.\n")).await?;
    }
    for pattern in unseen {
        call.warn(format!("caution: filename not matched:  {pattern}")).await;
        status = status.max(NO_MATCH);
    }
    Ok(status)
}

struct Attributes {
    is_directory: bool,
    is_symlink: bool,
    mode: u32,
    modified: Option<SystemTime>,
}

impl Attributes {
    fn read_from(member: &ZipFile<'_, impl Read>, name: &str, zone: &TimeZone) -> Self {
        let is_directory = name.ends_with('/');
        // The umask applies only to a member that has no Unix mode.
        let stored_mode = member.unix_mode().filter(|_| member.system() != System::Dos);
        let default_mode = || (if is_directory { 0o777 } else { 0o666 }) & !get_umask();
        Self {
            is_directory,
            is_symlink: member.is_symlink(),
            mode: stored_mode.unwrap_or_else(default_mode),
            modified: get_modified_time(member, zone),
        }
    }
}

enum Outcome {
    Extracted,
    /// The directory exists, or `-n` or `-u` keeps the existing file.
    Skipped,
    /// The file exists, and no option says whether to replace it.
    Conflict,
}

fn extract_member(
    options: &Options<'_>,
    path: PathBuf,
    attributes: &Attributes,
    contents: &[u8],
    directory_times: &mut Vec<(PathBuf, SystemTime)>,
) -> io::Result<Outcome> {
    if let Ok(existing) = path.symlink_metadata() {
        let is_up_to_date = !is_newer(attributes.modified, existing.modified().ok());
        if attributes.is_directory && path.is_dir()
            || options.has("n")
            || options.has("u") && is_up_to_date
        {
            return Ok(Outcome::Skipped);
        } else if !options.has("o") {
            return Ok(Outcome::Conflict);
        }
    }
    create::create_parents(&path)?;
    if attributes.is_directory {
        create::create_directory(&path, attributes.mode)?;
        directory_times.extend(attributes.modified.map(|time| (path, time)));
    } else if attributes.is_symlink {
        create::create_symlink(Path::new(&*String::from_utf8_lossy(contents)), &path)?;
    } else {
        create::replace_file(&path, contents, attributes.mode, attributes.modified)?;
    }
    Ok(Outcome::Extracted)
}

/// Compares whole seconds, which is all that an archive stores.
pub fn is_newer(first: Option<SystemTime>, second: Option<SystemTime>) -> bool {
    let get_seconds =
        |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    first.map(get_seconds) > second.map(get_seconds)
}

/// Returns the member's extended timestamp, or else the time in its header, read in `zone`.
pub fn get_modified_time(member: &ZipFile<'_, impl Read>, zone: &TimeZone) -> Option<SystemTime> {
    let seconds = member.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(timestamp) => timestamp.mod_time(),
        _ => None,
    });
    match seconds {
        Some(seconds) => Some(UNIX_EPOCH + Duration::from_secs(seconds.into())),
        None => modified(member.last_modified()).to_zoned(zone.clone()).ok().map(SystemTime::from),
    }
}

fn modified(time: Option<zip::DateTime>) -> DateTime {
    let time = time.unwrap_or_default();
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|it| it as i8);
    DateTime::new(time.year() as i16, month, day, hour, minute, second, 0).unwrap_or_default()
}

/// Pads a name to its column, which unzip measures in bytes.
fn padded(name: &str) -> String {
    format!("{name}{}", " ".repeat(22_usize.saturating_sub(name.len())))
}
