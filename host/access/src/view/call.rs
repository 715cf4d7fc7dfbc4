//! The state of one tool call or command, and the ways in which it stops.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use guildhall_policy::Action;
use rustix::io::Errno;
use tokio::sync::watch;

use super::View;
use crate::journal::Touched;
use crate::{AuditEvent, Stopwatch, Trail};

/// How long an audit event can be held in memory only.
pub(crate) const AUDIT_FLUSH_INTERVAL: Duration = Duration::from_millis(250);

/// What lasts as long as one tool call or command.
#[derive(Default)]
pub(super) struct Call {
    has_ended: AtomicBool,
    /// Read-locked from the start of a change until its event is in the trail.
    change_lock: RwLock<()>,
    /// Set when the audit log or the journal cannot be written.
    failure: watch::Sender<Option<String>>,
    pub(super) trail: Trail,
    pub(super) stopwatch: Stopwatch,
    pub(super) touched: Touched,
    /// A script that tries again and again does not wear the person down.
    pub(super) refused: Mutex<HashSet<Action>>,
}

/// Stops the file operations of one process tree, which a guest's own preemption cannot.
pub(super) struct Deadline {
    /// A reading of the call's stopwatch.
    expiry: Duration,
    is_cancelled: AtomicBool,
}

impl View {
    /// Returns the same view, in which a long file operation is abandoned after `timeout` on the
    /// call's stopwatch, or after [`Self::cancel`].
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        let expiry = self.stopwatch().read().saturating_add(timeout);
        let deadline = Deadline { expiry, is_cancelled: AtomicBool::new(false) };
        Self { deadline: Some(Arc::new(deadline)), ..self }
    }

    /// Makes the timeout of [`Self::with_timeout`] take effect now.
    pub fn cancel(&self) {
        self.deadline.iter().for_each(|deadline| deadline.is_cancelled.store(true, Relaxed));
    }

    pub fn has_timed_out(&self) -> bool {
        self.deadline.as_ref().is_some_and(|deadline| self.stopwatch().read() >= deadline.expiry)
    }

    /// Waits for a change that is being made, and refuses any more, so the trail then has them all.
    /// A guest that is being killed can still make a call.
    pub fn end(&self) {
        self.call.has_ended.store(true, Relaxed);
        drop(self.call.change_lock.write());
    }

    /// Notes in the journal how the call has left the files that it changed. This reads them, and
    /// happens anyway when the last of the call's views is dropped.
    pub async fn settle(&self) {
        if self.call.touched.is_empty() {
            return;
        }
        let call = self.call.clone();
        if let Ok(Err(error)) =
            tokio::task::spawn_blocking(move || call.touched.close_records()).await
        {
            let message = format!("the journal cannot be written: {error}");
            self.trail().push(AuditEvent::Fault { message });
        }
    }

    /// Passes the call's audit events to `write` as they arise, for as long as it is polled. If
    /// `write` fails, the call stops.
    pub async fn stream_audit<E: std::fmt::Display + Send + 'static>(
        &self,
        write: impl Fn(&[AuditEvent]) -> Result<(), E> + Clone + Send + 'static,
    ) -> Infallible {
        loop {
            tokio::time::sleep(AUDIT_FLUSH_INTERVAL).await;
            let trail = self.trail().clone();
            let write = write.clone();
            if let Ok(Err(error)) = tokio::task::spawn_blocking(move || trail.flush(write)).await {
                self.fail(format!("the audit log cannot be written: {error}"));
            }
        }
    }

    /// Returns why the call must stop, if the audit log or the journal could not be written.
    pub fn get_failure(&self) -> Option<String> {
        self.call.failure.borrow().clone()
    }

    /// Waits until [`Self::get_failure`] has a value.
    pub async fn wait_for_failure(&self) {
        drop(self.call.failure.subscribe().wait_for(Option::is_some).await);
    }

    pub(super) fn fail(&self, message: String) {
        self.call.failure.send_modify(|failure| _ = failure.get_or_insert(message));
    }

    /// Fails once the call has ended, failed, been cancelled or run out of time.
    pub(crate) fn check_interrupt(&self) -> io::Result<()> {
        let is_cancelled = |deadline: &Arc<Deadline>| deadline.is_cancelled.load(Relaxed);
        let is_interrupted = self.call.has_ended.load(Relaxed)
            || self.call.failure.borrow().is_some()
            || self.deadline.as_ref().is_some_and(is_cancelled)
            || self.has_timed_out();
        if is_interrupted { Err(Errno::CANCELED.into()) } else { Ok(()) }
    }

    /// The guard must be held until the change's audit event is in the trail.
    pub(super) fn begin_change(&self) -> io::Result<RwLockReadGuard<'_, ()>> {
        let guard = self.call.change_lock.read().unwrap_or_else(PoisonError::into_inner);
        self.check_interrupt().map(|()| guard)
    }
}
