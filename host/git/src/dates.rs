//! Reading and printing dates.

use gix::date::Time;
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::error::{Error, Result, fatal};
use crate::repository::Repository;
use crate::text::plural;

impl Repository<'_> {
    /// Such as `2 weeks ago`, in seconds since 1970.
    pub(crate) fn moment(&self, text: &str) -> Result<i64> {
        let now = Timestamp::now().to_zoned_datetime(self.zone.clone());
        gix::date::parse(text, Some(now))
            .map_or_else(|_| fatal(format!("'{text}' is not a date")), |it| Ok(it.seconds))
    }

    /// `style` is a value of `--date`.
    pub(crate) fn date(&self, time: Time, style: &str) -> Result<String> {
        let (name, custom) = style.split_once(':').unwrap_or((style, ""));
        let (name, is_local) =
            name.strip_suffix("-local").map_or((name, name == "local"), |name| (name, true));
        let format = match name {
            "relative" => {
                return Ok(relative(Timestamp::now().as_second().saturating_sub(time.seconds)));
            }
            "unix" => "%s",
            "raw" => "%s %z",
            "default" | "local" if is_local => "%a %b %-d %H:%M:%S %Y",
            "default" => "%a %b %-d %H:%M:%S %Y %z",
            "short" => "%Y-%m-%d",
            "iso" | "iso8601" => "%Y-%m-%d %H:%M:%S %z",
            "iso-strict" | "iso8601-strict" if time.offset == 0 && !is_local => {
                "%Y-%m-%dT%H:%M:%SZ"
            }
            "iso-strict" | "iso8601-strict" => "%Y-%m-%dT%H:%M:%S%:z",
            "rfc" | "rfc2822" => "%a, %-d %b %Y %H:%M:%S %z",
            "format" => custom,
            _ => return Err(Error::Lacks(format!("--date={style}"))),
        };
        let own = Offset::from_seconds(time.offset).map_or(TimeZone::UTC, TimeZone::fixed);
        let at = Timestamp::from_second(time.seconds)
            .unwrap_or_default()
            .to_zoned_datetime(if is_local { self.zone.clone() } else { own });
        jiff::fmt::strtime::format(format, &at)
            .or_else(|error| fatal(format!("--date={style}: {error}")))
    }
}

fn relative(seconds: i64) -> String {
    let Ok(seconds) = usize::try_from(seconds) else { return "in the future".into() };
    let minutes = (seconds + 30) / 60;
    let hours = (minutes + 30) / 60;
    let days = (hours + 12) / 24;
    let months = (days * 24 + 365) / 730;
    let span = match days {
        _ if seconds < 90 => plural(seconds, "second"),
        _ if minutes < 90 => plural(minutes, "minute"),
        _ if hours < 36 => plural(hours, "hour"),
        ..14 => plural(days, "day"),
        14..70 => plural((days + 3) / 7, "week"),
        70..365 => plural((days + 15) / 30, "month"),
        365..1825 if months % 12 > 0 => {
            format!("{}, {}", plural(months / 12, "year"), plural(months % 12, "month"))
        }
        365..1825 => plural(months / 12, "year"),
        _ => plural((days + 183) / 365, "year"),
    };
    span + " ago"
}
