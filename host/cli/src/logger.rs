//! Shows what Guildhall's crates log: a long wait for a lock, a repair, a failed cleanup.

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::progress::Display;

struct Logger(Display);

pub(crate) fn install_logger(display: &Display) {
    let max_level =
        if display.shows_routine_notices() { LevelFilter::Info } else { LevelFilter::Warn };
    if log::set_logger(Box::leak(Box::new(Logger(display.clone())))).is_ok() {
        log::set_max_level(max_level);
    }
}

impl Log for Logger {
    /// A dependency's records can hold URLs and headers, and so secrets.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("guildhall_")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let label = if record.level() <= Level::Warn { "warning" } else { "note" };
            self.0.say(&format!("{label}: {}", record.args()));
        }
    }

    fn flush(&self) {}
}
