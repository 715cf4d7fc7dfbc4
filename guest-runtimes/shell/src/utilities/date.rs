//! `date` and `touch`, and times as the other utilities show them.

use std::fs::File;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, Zoned};

use crate::call::Call;
use crate::options::Options;
use crate::redirect::Access;

const DATE: &str = "d|date= iso-8601? R|rfc-email|rfc-2822 r|reference= rfc-3339= u|utc|universal";
const TOUCH: &str = "a c|no-create d|date= f m r|reference= t=";

/// The zone that `TZ` names, or else UTC.
pub fn zone(call: &Call<'_>) -> TimeZone {
    let name = call.env.get("TZ").map_or("UTC", |name| name.trim_start_matches(':'));
    if name == "UTC" {
        return TimeZone::UTC;
    }
    TimeZoneDatabase::bundled()
        .get(name)
        .or_else(|_| TimeZone::posix(name))
        .unwrap_or(TimeZone::UTC)
}

pub fn local(time: SystemTime, zone: &TimeZone) -> Zoned {
    Timestamp::try_from(time).unwrap_or_default().to_zoned(zone.clone())
}

pub fn format(time: &Zoned, format: &str) -> String {
    // A lenient format cannot fail: it copies what it does not know.
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(time).to_string_with_config(&config, format).unwrap_or_default()
}

/// The time that `--reference` and `--date` name.
fn chosen(call: &Call<'_>, options: &Options<'_>, zone: &TimeZone) -> Result<Zoned> {
    let start = match options.value("r") {
        Some(name) => call.path(name).metadata().with_context(|| name.to_owned())?.modified()?,
        None => SystemTime::now(),
    };
    let Some(text) = options.value("d") else { return Ok(local(start, zone)) };
    let time = parse_datetime::parse_datetime_at_date(local(start, zone), text).ok();
    Ok(time.with_context(|| format!("invalid date '{text}'"))?.with_time_zone(zone.clone()))
}

pub async fn date(call: &Call<'_>) -> Result<i32> {
    let long = |arg: &String| match arg.strip_prefix("-I").or(arg.strip_prefix("-uI")) {
        Some(unit) if arg.starts_with("-u") => vec!["-u".into(), format!("--iso-8601={unit}")],
        Some(unit) => vec![format!("--iso-8601={unit}")],
        None => vec![arg.clone()],
    };
    let args: Vec<_> = call.args.iter().flat_map(long).collect();
    // Scripts try BSD's `-j` and `-v` first, so an unknown option is nothing that the sandbox lacks.
    let options = Options::parse(&args, DATE)?;
    let time = chosen(call, &options, &if options.has("u") { TimeZone::UTC } else { zone(call) })?;
    let layout = match (options.last("iso-8601 R rfc-3339"), &options.operands[..]) {
        (None, []) => "%a %b %e %T %Z %Y",
        (None, [given]) => {
            given.strip_prefix('+').with_context(|| format!("invalid date '{given}'"))?
        }
        (_, [.., extra]) => bail!("extra operand '{extra}'"),
        (Some(("R", _)), _) => "%a, %d %b %Y %T %z",
        (Some((_, "" | "date")), _) => "%F",
        (Some(("rfc-3339", "ns")), _) => "%F %T.%N%:z",
        (Some(("rfc-3339", _)), _) => "%F %T%:z",
        (Some((_, "ns")), _) => "%FT%T,%N%:z",
        (Some((_, unit)), _) if "hours".starts_with(unit) => "%FT%H%:z",
        (Some((_, unit)), _) if "minutes".starts_with(unit) => "%FT%R%:z",
        (Some(_), _) => "%FT%T%:z",
    };
    call.print(format(&time, layout) + "\n").await?;
    Ok(0)
}

pub async fn touch(call: &Call<'_>) -> Result<i32> {
    let (options, zone, mut status) = (call.options(TOUCH)?, zone(call), 0);
    let time = match options.value("t") {
        Some(stamp) => {
            from_stamp(stamp, &zone).with_context(|| format!("invalid date format '{stamp}'"))?
        }
        None => chosen(call, &options, &zone)?,
    };
    options.operands.first().context("missing file operand")?;
    for name in &options.operands {
        let path = call.path(name);
        let touch = || {
            if !path.exists() {
                if options.has("c") {
                    return Ok(());
                }
                call.access(name, Access::Append)?;
            }
            if path.starts_with("/dev") || (options.has("a") && !options.has("m")) {
                return Ok(());
            }
            File::open(&path)?.set_modified(time.timestamp().into())
        };
        if let Err(error) = touch() {
            status = call.fail(&format!("cannot touch '{name}'"), error).await?;
        }
    }
    Ok(status)
}

/// Reads `[[CC]YY]MMDDhhmm[.ss]`.
fn from_stamp(stamp: &str, zone: &TimeZone) -> Option<Zoned> {
    let (minutes, seconds) = stamp.split_once('.').unwrap_or((stamp, "00"));
    let year = local(SystemTime::now(), zone).year().to_string();
    let whole = format!("{}{minutes}{seconds}", year.get(..12_usize.checked_sub(minutes.len())?)?);
    jiff::civil::DateTime::strptime("%Y%m%d%H%M%S", whole).ok()?.to_zoned(zone.clone()).ok()
}
