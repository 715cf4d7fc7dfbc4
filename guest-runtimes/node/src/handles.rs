//! `guildhall:handles`: the host's files, streams, children and requests, by number.
//!
//! Only `poll` waits. The event loop, and every call that blocks, is built on it in JavaScript.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rquickjs::{Ctx, Error};

use crate::guildhall::expert::process::Child;
use crate::wasi::cli::{stderr, stdin, stdout};
use crate::wasi::clocks::monotonic_clock;
use crate::wasi::filesystem::types::{Descriptor, ErrorCode, filesystem_error_code};
use crate::wasi::http::types::{FutureIncomingResponse, IncomingBody, OutgoingBody};
use crate::wasi::io::poll::Pollable;
use crate::wasi::io::streams::{InputStream, OutputStream, StreamError};

/// A stream comes before the body that it belongs to, because it must be dropped first.
pub(crate) enum Handle {
    Input(InputStream, #[expect(dead_code)] Option<IncomingBody>),
    Output(OutputStream, Option<OutgoingBody>),
    File(Descriptor),
    Child(Child),
    Response(FutureIncomingResponse),
}

thread_local! {
    /// The next number, and the handles. 0, 1 and 2 are the standard streams.
    static TABLE: RefCell<(u32, BTreeMap<u32, Handle>)> = RefCell::new((3, BTreeMap::from([
        (0, Handle::Input(stdin::get_stdin(), None)),
        (1, Handle::Output(stdout::get_stdout(), None)),
        (2, Handle::Output(stderr::get_stderr(), None)),
    ])));
}

impl Handle {
    pub(crate) fn keep(self) -> u32 {
        TABLE.with_borrow_mut(|(next, handles)| {
            handles.insert(*next, self);
            std::mem::replace(next, *next + 1)
        })
    }

    pub(crate) fn with<T>(number: u32, work: impl FnOnce(&Self) -> Option<T>) -> Option<T> {
        TABLE.with_borrow(|(_, handles)| work(handles.get(&number)?))
    }

    fn subscribe(&self) -> Pollable {
        match self {
            Self::Input(stream, _) => stream.subscribe(),
            Self::Output(stream, _) => stream.subscribe(),
            Self::File(_) => monotonic_clock::subscribe_duration(0),
            Self::Child(child) => child.subscribe(),
            Self::Response(response) => response.subscribe(),
        }
    }
}

/// Throws for a stream that failed, or for a number that is no such stream.
fn failed(ctx: &Ctx, error: Option<StreamError>) -> Error {
    match error {
        None => crate::files::failed(ctx, ErrorCode::BadDescriptor),
        Some(StreamError::Closed) => crate::throw(ctx, "EPIPE", "broken pipe"),
        Some(StreamError::LastOperationFailed(error)) => match filesystem_error_code(&error) {
            Some(code) => crate::files::failed(ctx, code),
            None => crate::throw(ctx, "ECONNRESET", &error.to_debug_string()),
        },
    }
}

#[rquickjs::module]
pub(crate) mod native {
    use rquickjs::{Ctx, Result};

    use super::{Handle, OutgoingBody, StreamError, TABLE, failed, monotonic_clock};
    use crate::bytes::{Bytes, view};

    /// Up to `most` of the bytes that are there now, or nothing at the end.
    #[rquickjs::function]
    pub fn read(ctx: Ctx<'_>, handle: u32, most: u32) -> Result<Option<Bytes<'_>>> {
        let read = Handle::with(handle, |handle| match handle {
            Handle::Input(stream, _) => Some(stream.read(most.into())),
            _ => None,
        });
        match read {
            Some(Ok(bytes)) => Bytes::new_copy(ctx, bytes).map(Some),
            Some(Err(StreamError::Closed)) => Ok(None),
            failure => Err(failed(&ctx, failure.and_then(|it| it.err()))),
        }
    }

    /// Writes what there is room for now, and returns how much that was.
    #[rquickjs::function]
    pub fn write<'js>(ctx: Ctx<'js>, handle: u32, bytes: Bytes<'js>) -> Result<usize> {
        let written = view(&bytes, |bytes| {
            Handle::with(handle, |handle| {
                let Handle::Output(stream, _) = handle else { return None };
                Some(stream.check_write().and_then(|room| {
                    let length = bytes.len().min(room.try_into().unwrap_or(usize::MAX));
                    stream.write(&bytes[..length]).map(|()| length)
                }))
            })
        });
        match written {
            Some(Ok(length)) => Ok(length),
            failure => Err(failed(&ctx, failure.and_then(|it| it.err()))),
        }
    }

    /// Waits until one of the handles is ready or the time is up, and returns those that are ready.
    #[rquickjs::function]
    pub fn poll(handles: Vec<u32>, milliseconds: f64) -> Vec<u32> {
        // A closed handle is ready: the call that follows will say what is wrong.
        let mut pollables: Vec<_> = (handles.iter())
            .map(|&handle| Handle::with(handle, |handle| Some(handle.subscribe())))
            .map(|pollable| pollable.unwrap_or_else(|| monotonic_clock::subscribe_duration(0)))
            .collect();
        if milliseconds.is_finite() {
            pollables.push(monotonic_clock::subscribe_duration((milliseconds * 1e6) as u64));
        }
        let ready = crate::wasi::io::poll::poll(&pollables.iter().collect::<Vec<_>>());
        ready.into_iter().filter_map(|index| handles.get(index as usize).copied()).collect()
    }

    /// Ends a stream or a request's body, kills a child, or abandons a request.
    #[rquickjs::function]
    pub fn close(handle: u32) {
        let closed = TABLE.with_borrow_mut(|(_, handles)| handles.remove(&handle));
        if let Some(Handle::Output(stream, Some(body))) = closed {
            drop(stream);
            // A body of the wrong length fails its request, which is where that is reported.
            drop(OutgoingBody::finish(body, None));
        }
    }
}
