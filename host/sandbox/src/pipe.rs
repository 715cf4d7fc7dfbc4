//! A bounded pipe between guests, or between a guest and the host.
//!
//! Either end can be cloned, as a file descriptor can be inherited. An end closes with its last clone.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::{Bytes, BytesMut};
use tokio::sync::Notify;

use crate::meter::Meter;

/// A writer waits once the pipe holds this much.
pub(crate) const CAPACITY: usize = 256 << 10;

#[derive(Default)]
struct Pipe {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    buffer: BytesMut,
    /// Writers wait until the reader has asked for something.
    gated: bool,
    no_writers: bool,
    no_readers: bool,
}

#[derive(Clone)]
pub struct Reader(Arc<ReadEnd>);

#[derive(Clone)]
pub struct Writer {
    end: Option<Arc<WriteEnd>>,
    meter: Option<Arc<Meter>>,
}

struct ReadEnd(Arc<Pipe>);
struct WriteEnd(Arc<Pipe>);

pub fn pipe() -> (Writer, Reader) {
    let pipe = Arc::new(Pipe::default());
    (
        Writer { end: Some(Arc::new(WriteEnd(pipe.clone()))), meter: None },
        Reader(Arc::new(ReadEnd(pipe))),
    )
}

/// A pipe that takes no bytes until its reader first asks for some, so that whoever relays an
/// input into it consumes none for a program that reads none.
pub fn pipe_on_demand() -> (Writer, Reader) {
    let (writer, reader) = pipe();
    reader.pipe().lock().gated = true;
    (writer, reader)
}

impl Pipe {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_waiters();
        result
    }

    async fn until(&self, holds: impl Fn(&State) -> bool) {
        loop {
            let changed = self.changed.notified();
            if holds(&self.lock()) {
                return;
            }
            changed.await;
        }
    }
}

impl State {
    fn room(&self) -> usize {
        if self.gated { 0 } else { CAPACITY.saturating_sub(self.buffer.len()) }
    }
}

impl Reader {
    /// Reads `bytes`, and then the end.
    pub fn of(bytes: &[u8]) -> Self {
        let (writer, reader) = pipe();
        writer.push(bytes);
        reader
    }

    /// The next bytes, or `None` at the end.
    pub async fn read(&self) -> Option<Bytes> {
        loop {
            match self.take(CAPACITY)? {
                bytes if bytes.is_empty() => self.readable().await,
                bytes => return Some(bytes),
            }
        }
    }

    /// Up to `most` of the bytes that are there now, or `None` at the end.
    pub(crate) fn take(&self, most: usize) -> Option<Bytes> {
        self.pipe().change(|state| {
            state.gated = false;
            let ended = state.buffer.is_empty() && state.no_writers;
            (!ended).then(|| state.buffer.split_to(most.min(state.buffer.len())).freeze())
        })
    }

    pub(crate) async fn readable(&self) {
        if self.pipe().lock().gated {
            self.pipe().change(|state| state.gated = false);
        }
        self.pipe().until(|state| !state.buffer.is_empty() || state.no_writers).await;
    }

    fn pipe(&self) -> &Pipe {
        &self.0.0
    }
}

impl Writer {
    /// Accepts everything and keeps nothing.
    pub fn discard() -> Self {
        Self { end: None, meter: None }
    }

    pub(crate) fn metered(self, meter: &Arc<Meter>) -> Self {
        Self { meter: Some(meter.clone()), ..self }
    }

    /// Waits for room. Returns false if nobody reads any more.
    pub async fn writable(&self) -> bool {
        if let Some(end) = &self.end {
            end.0.until(|state| state.room() > 0 || state.no_readers).await;
        }
        self.room().is_some()
    }

    /// Adds `bytes` without waiting. A caller that does not wait for room makes the pipe unbounded.
    pub fn push(&self, bytes: &[u8]) {
        let bytes = self.meter.as_ref().map_or(bytes, |meter| meter.admit(bytes));
        if let Some(end) = &self.end {
            end.0.change(|state| {
                if !state.no_readers {
                    state.buffer.extend_from_slice(bytes);
                }
            });
        }
    }

    pub(crate) fn unread(&self) -> usize {
        self.end.as_ref().map_or(0, |end| end.0.lock().buffer.len())
    }

    /// How much may be pushed now, or `None` if nobody reads any more.
    pub(crate) fn room(&self) -> Option<usize> {
        let Some(end) = &self.end else { return Some(CAPACITY) };
        let state = end.0.lock();
        (!state.no_readers).then(|| state.room())
    }
}

impl Drop for ReadEnd {
    fn drop(&mut self) {
        self.0.change(|state| state.no_readers = true);
    }
}

impl Drop for WriteEnd {
    fn drop(&mut self) {
        self.0.change(|state| state.no_writers = true);
    }
}
