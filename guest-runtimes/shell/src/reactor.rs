//! Waits on WASI pollables from async code.
//!
//! bashkit's timers need tokio, which has no I/O driver on WASI. So this loop sleeps in
//! `wasi:io/poll` whenever the shell has nothing to do, and visits tokio between sleeps.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};

use crate::wasi::clocks::monotonic_clock;
use crate::wasi::io::poll::{Pollable, poll};

/// The longest sleep, and so how late `sleep` or `timeout` can be.
const TICK_NANOSECONDS: u64 = 5_000_000;

static WAITING: Mutex<Vec<(Arc<Pollable>, Waker)>> = Mutex::new(Vec::new());

/// Tasks that `block_on` has yet to take up.
static DETACHED: Mutex<Vec<BoxFuture<'static, ()>>> = Mutex::new(Vec::new());

/// There is one thread and a panic ends it, so a lock is never contended or poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn waiting() -> MutexGuard<'static, Vec<(Arc<Pollable>, Waker)>> {
    lock(&WAITING)
}

/// Runs a task beside the main one. The process does not end before it.
pub fn detach(task: BoxFuture<'static, ()>) {
    lock(&DETACHED).push(task);
}

/// Gives other tasks a turn now and then, for work that never has to wait.
pub fn cooperate(cx: &Context<'_>) -> Poll<()> {
    static CALLS: AtomicU8 = AtomicU8::new(0);
    if CALLS.fetch_add(1, Relaxed) < u8::MAX {
        return Poll::Ready(());
    }
    cx.waker().wake_by_ref();
    Poll::Pending
}

/// A pollable that is watched no longer than it lives: WASI traps if it outlives its stream.
pub struct Signal(Arc<Pollable>);

impl Signal {
    pub fn new(pollable: Pollable) -> Self {
        Self(Arc::new(pollable))
    }

    /// Wakes the task once the pollable is ready.
    pub fn notify(&self, cx: &Context<'_>) {
        let mut waiting = waiting();
        let known = |(pollable, waker): &(Arc<Pollable>, Waker)| {
            Arc::ptr_eq(pollable, &self.0) && waker.will_wake(cx.waker())
        };
        if !waiting.iter().any(known) {
            waiting.push((self.0.clone(), cx.waker().clone()));
        }
    }

    pub async fn ready(self) {
        poll_fn(|cx| {
            if self.0.ready() {
                return Poll::Ready(());
            }
            self.notify(cx);
            Poll::Pending
        })
        .await;
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        waiting().retain(|(pollable, _)| !Arc::ptr_eq(pollable, &self.0));
    }
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let woken = Arc::new(Woken(AtomicBool::new(true)));
    let waker = Waker::from(woken.clone());
    let mut future = pin!(tokio::task::unconstrained(with_detached(future)));
    runtime.expect("a runtime without I/O needs no resources").block_on(async {
        loop {
            if woken.0.swap(false, Relaxed)
                && let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker))
            {
                return value;
            }
            if !woken.0.load(Relaxed) {
                sleep_until_ready();
            }
            waiting().extract_if(.., |(pollable, _)| pollable.ready()).for_each(|(_, w)| w.wake());
            tokio::task::yield_now().await;
        }
    })
}

async fn with_detached<T>(main: impl Future<Output = T>) -> T {
    let (mut main, mut value, mut tasks) = (pin!(main), None, FuturesUnordered::new());
    poll_fn(|cx| {
        if value.is_none()
            && let Poll::Ready(finished) = main.as_mut().poll(cx)
        {
            value = Some(finished);
        }
        loop {
            tasks.extend(lock(&DETACHED).drain(..));
            match tasks.poll_next_unpin(cx) {
                Poll::Ready(None) => return value.take().map_or(Poll::Pending, Poll::Ready),
                Poll::Pending if lock(&DETACHED).is_empty() => return Poll::Pending,
                _ => {}
            }
        }
    })
    .await
}

fn sleep_until_ready() {
    let tick = monotonic_clock::subscribe_duration(TICK_NANOSECONDS);
    let waiting = waiting();
    poll(&waiting.iter().map(|(pollable, _)| &**pollable).chain([&tick]).collect::<Vec<_>>());
}
