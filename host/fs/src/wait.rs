//! Back-off and reporting while another process holds a lock.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use log::Level;

const MIN_RETRY_DELAY: Duration = Duration::from_micros(200);
const MAX_RETRY_DELAY: Duration = Duration::from_millis(20);
/// Ordinary contention between processes is shorter than this.
const LONG_WAIT: Duration = Duration::from_secs(1);
const NOTICE_DELAY: Duration = Duration::from_secs(2);

/// When a wait of at least [`LONG_WAIT`] last retried. SQLite does not report the end of a wait,
/// so a wait counts as ended once it stops retrying.
static LAST_LONG_WAIT_RETRY: Mutex<Option<Instant>> = Mutex::new(None);

/// One wait for the lock on a file. It logs the file's path once, after two seconds.
pub struct LockWait {
    path: PathBuf,
    level: Level,
    start_time: Instant,
    has_logged: bool,
}

impl LockWait {
    pub fn new(path: &Path, level: Level) -> Self {
        Self { path: path.into(), level, start_time: Instant::now(), has_logged: false }
    }

    pub fn elapsed(&self) -> Duration {
        self.start_time.elapsed()
    }

    /// Records a failed attempt, and returns how long to sleep before the next.
    pub fn record_retry(&mut self) -> Duration {
        let elapsed = self.elapsed();
        if elapsed >= LONG_WAIT {
            *LAST_LONG_WAIT_RETRY.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(Instant::now());
        }
        if elapsed >= NOTICE_DELAY && !self.has_logged {
            self.has_logged = true;
            let path = self.path.display();
            log::log!(self.level, "waiting for another process to release its lock on {path}");
        }
        (elapsed / 4).clamp(MIN_RETRY_DELAY, MAX_RETRY_DELAY)
    }
}

/// Returns whether a thread of this process has waited a second or more for a lock, and still waits.
pub fn has_long_lock_wait() -> bool {
    let last_retry = *LAST_LONG_WAIT_RETRY.lock().unwrap_or_else(PoisonError::into_inner);
    last_retry.is_some_and(|time| time.elapsed() < 5 * MAX_RETRY_DELAY)
}
