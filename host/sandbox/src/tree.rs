//! What a command shares with every process that it starts: its view, deadline and limits.

use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use guildhall_access::{AuditEvent, View};
use guildhall_policy::{Bytes, Limit, Limits, Span};
use tokio::sync::watch;

use crate::Failure;
use crate::engine::Engines;
use crate::meter::Meter;

/// The most memory that the guests of one host hold together, whatever their policies say.
const HOST_MEMORY: u64 = 16 << 30;

pub(crate) struct Tree {
    pub(crate) engines: Arc<Engines>,
    pub(crate) view: View,
    pub(crate) limits: Limits,
    pub(crate) output: Arc<Meter>,
    time: Duration,
    memory: AtomicU64,
    processes: watch::Sender<u64>,
}

impl Tree {
    pub(crate) fn new(engines: Arc<Engines>, view: View, timeout: Option<Duration>) -> Arc<Self> {
        let limits = view.rights().limits();
        let time = timeout.map_or(limits.time(), |timeout| limits.time().min(timeout));
        let view = view.with_timeout(time);
        let output = Arc::new(Meter::new(limits.get(Limit::Output)));
        let (memory, processes) = (AtomicU64::new(0), watch::Sender::new(0));
        Arc::new(Self { engines, view, limits, output, time, memory, processes })
    }

    /// Runs the tree's first process. When this returns, no process of the tree is left.
    pub(crate) async fn supervise<T>(
        &self,
        root: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let result = tokio::select! {
            biased;
            result = root => result,
            () = self.view.stopwatch().run_for(self.time) => Err(Failure::TimedOut(Span(self.time))),
            () = self.output.overflow() => Err(Failure::Killed),
            () = self.view.wait_for_failure() => Err(Failure::Killed),
        };
        // A guest may have exited by itself, because one of its file operations was abandoned.
        let result = match self.view.get_failure() {
            Some(message) => Err(Failure::Stopped(message)),
            None if self.view.has_timed_out() => Err(Failure::TimedOut(Span(self.time))),
            None => result,
        };
        self.view.cancel();
        // Dropping the root has killed its children, which stop at their next yield.
        drop(self.processes.subscribe().wait_for(|alive| *alive == 0).await);
        // A guest may have ended by itself after the last of its output was dropped.
        match self.output.has_overflowed() {
            true => Err(Failure::TooMuchOutput(Bytes(self.limits.get(Limit::Output)))),
            false => result,
        }
    }

    /// Counts one more process, until the result is dropped.
    pub(crate) fn admit(self: &Arc<Self>) -> Result<Share, Failure> {
        let most = self.limits.get(Limit::Processes);
        let admitted = self.processes.send_if_modified(|alive| {
            let room = *alive < most;
            *alive += u64::from(room);
            room
        });
        let share = || Share { tree: self.clone(), memory: 0, starved: false };
        admitted.then(share).ok_or(Failure::TooManyProcesses(most))
    }

    pub(crate) fn report(&self, program: &str, failure: &Failure) {
        let message = match failure {
            Failure::NotFound(message) | Failure::Refused(message) => message.clone(),
            _ => format!("{program}: {failure}"),
        };
        self.view.trail().push(AuditEvent::Fault { message });
    }
}

/// One process's part of its tree's limits.
pub(crate) struct Share {
    pub(crate) tree: Arc<Tree>,
    memory: u64,
    /// Whether it has been refused memory.
    pub(crate) starved: bool,
}

impl Share {
    /// Counts more memory as this process's, if the limits have room for it.
    pub(crate) fn take(&mut self, bytes: u64) -> bool {
        // No limit is as large as this, and it keeps the counters from overflowing.
        let bytes = bytes.min(HOST_MEMORY + 1);
        let (tree, host) = (&self.tree.memory, &self.tree.engines.memory);
        let fits_tree =
            tree.fetch_add(bytes, Relaxed) + bytes <= self.tree.limits.get(Limit::Memory);
        let fits_host = host.fetch_add(bytes, Relaxed) + bytes <= HOST_MEMORY;
        self.memory += bytes;
        if !(fits_tree && fits_host) {
            self.give_back(bytes);
            self.starved = true;
        }
        fits_tree && fits_host
    }

    pub(crate) fn give_back(&mut self, bytes: u64) {
        self.memory -= bytes;
        self.tree.memory.fetch_sub(bytes, Relaxed);
        self.tree.engines.memory.fetch_sub(bytes, Relaxed);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.give_back(self.memory);
        self.tree.processes.send_modify(|alive| *alive -= 1);
    }
}
