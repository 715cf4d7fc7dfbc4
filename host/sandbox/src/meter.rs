//! Counts what a command writes to its standard output and error.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::Notify;

pub(crate) struct Meter {
    most: u64,
    written: AtomicU64,
    overflowed: Notify,
}

impl Meter {
    pub(crate) fn new(most: u64) -> Self {
        Self { most, written: AtomicU64::new(0), overflowed: Notify::new() }
    }

    /// The part of `bytes` that is within the limit.
    pub(crate) fn admit<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let room = self.most.saturating_sub(self.written.fetch_add(bytes.len() as u64, Relaxed));
        if self.has_overflowed() {
            self.overflowed.notify_one();
        }
        &bytes[..room.min(bytes.len() as u64) as usize]
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.written.load(Relaxed) > self.most
    }

    pub(crate) async fn overflow(&self) {
        self.overflowed.notified().await;
    }
}
