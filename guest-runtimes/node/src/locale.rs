//! `guildhall:locale`: the parts of `Intl` that need tables, and local time, which WASI lacks.

use std::cell::{Cell, RefCell};

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{Tz, TzOffset};
use icu_collator::CollatorBorrowed;

thread_local! {
    static ZONE: Cell<Tz> = const { Cell::new(Tz::UTC) };
    static COLLATORS: RefCell<Vec<CollatorBorrowed<'static>>> = const { RefCell::new(Vec::new()) };
}

fn zone(name: &str) -> Option<Tz> {
    let loosely =
        || chrono_tz::TZ_VARIANTS.into_iter().find(|it| it.name().eq_ignore_ascii_case(name));
    name.parse().ok().or_else(loosely)
}

fn offset(zone: Tz, milliseconds: i64) -> TzOffset {
    let time = DateTime::from_timestamp_millis(milliseconds).unwrap_or_default();
    zone.offset_from_utc_datetime(&time.naive_utc())
}

/// QuickJS is patched to call this for `Date`'s local time.
#[unsafe(no_mangle)]
extern "C" fn minutes_behind_utc(milliseconds: i64) -> i32 {
    -offset(ZONE.get(), milliseconds).fix().local_minus_utc() / 60
}

#[rquickjs::module]
pub(crate) mod native {
    use chrono::Offset;
    use chrono_tz::Tz;
    use icu_collator::Collator;
    use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
    use icu_locale_core::Locale;
    use rquickjs::convert::List;
    use unicode_segmentation::UnicodeSegmentation;

    use super::{COLLATORS, ZONE, offset, zone};

    /// Makes local time that of an IANA zone, or else UTC.
    #[rquickjs::function]
    pub fn set_zone(name: String) {
        ZONE.set(zone(&name).unwrap_or(Tz::UTC));
    }

    /// A zone's proper name, and at `time` its seconds ahead of UTC and its abbreviation.
    #[rquickjs::function]
    pub fn zone_at(name: String, time: f64) -> Option<List<(String, i32, String)>> {
        let zone = zone(&name)?;
        let offset = offset(zone, time as i64);
        Some(List((zone.name().into(), offset.fix().local_minus_utc(), offset.to_string())))
    }

    /// Numbers a new collator, if the locale is well formed. Its tag carries the other options.
    #[rquickjs::function]
    pub fn collator(locale: String, sensitivity: String, loose: bool) -> Option<usize> {
        let mut options = CollatorOptions::default();
        options.strength = Some(match sensitivity.as_str() {
            "base" | "case" => Strength::Primary,
            "accent" => Strength::Secondary,
            _ => Strength::Tertiary,
        });
        options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
        options.alternate_handling = loose.then_some(AlternateHandling::Shifted);
        let collator = Collator::try_new(locale.parse::<Locale>().ok()?.into(), options).ok()?;
        COLLATORS.with_borrow_mut(|collators| {
            collators.push(collator);
            Some(collators.len() - 1)
        })
    }

    #[rquickjs::function]
    pub fn collate(collator: usize, left: String, right: String) -> i8 {
        COLLATORS.with_borrow(|collators| collators[collator].compare(&left, &right) as i8)
    }

    #[rquickjs::function]
    pub fn segments(text: String, granularity: String) -> Vec<String> {
        match granularity.as_str() {
            "word" => text.split_word_bounds().map(String::from).collect(),
            "sentence" => text.split_sentence_bounds().map(String::from).collect(),
            _ => text.graphemes(true).map(String::from).collect(),
        }
    }
}
