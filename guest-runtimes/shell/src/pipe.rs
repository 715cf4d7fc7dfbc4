//! A pipe between two tasks of this process.

use std::io::{self, ErrorKind};
use std::mem;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use crate::reactor::lock;

#[derive(Default)]
struct Shared {
    bytes: Vec<u8>,
    capacity: usize,
    closed: bool,
    waiting: Vec<Waker>,
}

impl Shared {
    fn wait<T>(&mut self, cx: &Context<'_>) -> Poll<T> {
        if !self.waiting.iter().any(|waker| waker.will_wake(cx.waker())) {
            self.waiting.push(cx.waker().clone());
        }
        Poll::Pending
    }

    fn wake(&mut self) {
        self.waiting.drain(..).for_each(Waker::wake);
    }
}

/// Either end. Dropping it tells the other.
pub struct End(Arc<Mutex<Shared>>);

pub fn new(capacity: usize) -> [End; 2] {
    let shared = Arc::new(Mutex::new(Shared { capacity, ..Shared::default() }));
    [End(shared.clone()), End(shared)]
}

impl End {
    pub fn poll_read(&self, cx: &Context<'_>) -> Poll<Vec<u8>> {
        let mut shared = lock(&self.0);
        if shared.bytes.is_empty() && !shared.closed {
            return shared.wait(cx);
        }
        shared.wake();
        Poll::Ready(mem::take(&mut shared.bytes))
    }

    pub fn poll_write(&self, cx: &Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut shared = lock(&self.0);
        if shared.closed {
            return Poll::Ready(Err(ErrorKind::BrokenPipe.into()));
        }
        let count = bytes.len().min(shared.capacity - shared.bytes.len());
        if count == 0 {
            return shared.wait(cx);
        }
        shared.bytes.extend_from_slice(&bytes[..count]);
        shared.wake();
        Poll::Ready(Ok(count))
    }
}

impl Drop for End {
    fn drop(&mut self) {
        let mut shared = lock(&self.0);
        shared.closed = true;
        shared.wake();
    }
}
