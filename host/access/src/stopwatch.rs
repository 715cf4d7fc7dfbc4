//! The clock that a call's deadlines run on. It stands still while the call waits for a person.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

pub struct Stopwatch(watch::Sender<Pauses>, Instant);

impl Default for Stopwatch {
    fn default() -> Self {
        Self(watch::Sender::default(), Instant::now())
    }
}

#[derive(Clone, Copy, Default)]
struct Pauses {
    /// How many reasons there are to stand still now, and since when there has been one.
    open: Option<(usize, Instant)>,
    /// The length of those that are over.
    past: Duration,
}

struct Pause<'a>(&'a Stopwatch);

impl Stopwatch {
    /// Returns how long the clock has run.
    pub(crate) fn read(&self) -> Duration {
        let Pauses { open, past } = *self.0.borrow();
        let end = open.map_or_else(Instant::now, |(_, since)| since);
        end.duration_since(self.1).saturating_sub(past)
    }

    /// Stops the clock until the result is dropped.
    pub fn pause(&self) -> impl Drop + Send {
        self.0.send_modify(|pauses| pauses.open.get_or_insert_with(|| (0, Instant::now())).0 += 1);
        Pause(self)
    }

    /// Ready once the clock stands still, or once it does not.
    pub async fn until_paused(&self, paused: bool) {
        drop(self.0.subscribe().wait_for(|pauses| pauses.open.is_some() == paused).await);
    }

    /// Ready once the clock has run for `time`.
    pub async fn run_for(&self, time: Duration) {
        let (start, mut changes) = (Instant::now(), self.0.subscribe());
        let Pauses { open, past } = *changes.borrow();
        let before = past + open.map_or(Duration::ZERO, |(_, since)| since.elapsed());
        loop {
            let Pauses { open, past } = *changes.borrow_and_update();
            let end = start + time + past.saturating_sub(before);
            tokio::select! {
                () = tokio::time::sleep_until(end), if open.is_none() => return,
                _ = changes.changed() => {}
            }
        }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|pauses| match pauses.open.take() {
            Some((1, since)) => pauses.past += since.elapsed(),
            open => pauses.open = open.map(|(count, since)| (count - 1, since)),
        });
    }
}
