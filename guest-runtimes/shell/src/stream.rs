//! What a descriptor refers to. Reading or writing one never blocks the rest of a pipeline.

use std::any::Any;
use std::fs::File;
use std::future::poll_fn;
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};
use std::task::{Context, Poll, ready};

use bashkit::Descriptors;
use bytes::Bytes;

use crate::guildhall::expert::system::Lock;
use crate::pipe;
use crate::reactor::{Signal, cooperate, lock};
use crate::wasi::cli::{stderr, stdin, stdout};
use crate::wasi::io::streams::{InputStream, OutputStream, StreamError};

/// The status of a program that SIGPIPE ended.
pub const BROKEN_PIPE: i32 = 128 + 13;

/// The most that is read at once, and what a pipe holds, as on Linux.
pub const CHUNK: usize = 64 * 1024;

/// The process's own standard input, output and error.
pub static INHERITED: LazyLock<[Arc<Stream>; 3]> = LazyLock::new(|| {
    let [stdout, stderr] = [stdout::get_stdout(), stderr::get_stderr()].map(Stream::output);
    [Stream::input(stdin::get_stdin()), stdout, stderr]
});

pub enum Kind {
    File { file: File, path: PathBuf, lock: Mutex<Option<Lock>> },
    // A signal comes first, so that it is dropped before its stream.
    Input(Signal, InputStream),
    Output(Signal, OutputStream),
    PipeReader(pipe::End),
    PipeWriter(pipe::End),
    Null,
    Zero,
}

pub struct Stream {
    pub kind: Kind,
    /// Bytes that were read and not used, which the next reader gets first.
    unread: Mutex<Bytes>,
}

pub fn bad_descriptor() -> io::Error {
    io::Error::other("Bad file descriptor")
}

impl Stream {
    pub fn new(kind: Kind) -> Arc<Self> {
        Arc::new(Self { kind, unread: Mutex::default() })
    }

    pub fn input(stream: InputStream) -> Arc<Self> {
        Self::new(Kind::Input(Signal::new(stream.subscribe()), stream))
    }

    pub fn output(stream: OutputStream) -> Arc<Self> {
        Self::new(Kind::Output(Signal::new(stream.subscribe()), stream))
    }

    pub fn at(descriptors: &Descriptors, fd: i32) -> io::Result<Arc<Self>> {
        let any: Arc<dyn Any + Send + Sync> =
            descriptors.get(&fd).ok_or_else(bad_descriptor)?.clone();
        any.downcast().map_err(|_| bad_descriptor())
    }

    /// Gives back the end of what the last read returned.
    pub fn unread(&self, bytes: Bytes) {
        *lock(&self.unread) = bytes;
    }

    pub fn has_unread(&self) -> bool {
        !lock(&self.unread).is_empty()
    }

    /// The next bytes, or `None` at the end.
    pub async fn read(&self) -> io::Result<Option<Bytes>> {
        let bytes = poll_fn(|cx| self.poll_bytes(cx)).await?;
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }

    pub async fn read_to_end(&self) -> io::Result<Vec<u8>> {
        let mut all = Vec::new();
        if let Kind::File { file, path, .. } = &self.kind {
            if path.ends_with("/dev/urandom") {
                return Err(endless());
            }
            all.try_reserve_exact(file.metadata()?.len().try_into().unwrap_or(usize::MAX))?;
        } else if let Kind::Zero = self.kind {
            return Err(endless());
        }
        while let Some(bytes) = self.read().await? {
            all.extend_from_slice(&bytes);
        }
        Ok(all)
    }

    /// The next `count` bytes, or else all.
    pub async fn take(&self, count: Option<u64>) -> io::Result<Vec<u8>> {
        let Some(count) = count.and_then(|it| usize::try_from(it).ok()) else {
            return self.read_to_end().await;
        };
        let mut taken = Vec::new();
        while taken.len() < count
            && let Some(mut bytes) = self.read().await?
        {
            self.unread(bytes.split_off(bytes.len().min(count - taken.len())));
            taken.extend_from_slice(&bytes);
        }
        Ok(taken)
    }

    pub async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[poll_fn(|cx| bashkit::Stream::poll_write(self, cx, bytes)).await?..];
        }
        Ok(())
    }

    /// Waits until a stream of the host accepts bytes, and returns how many.
    pub fn poll_room(&self, cx: &Context<'_>) -> Poll<io::Result<usize>> {
        let Kind::Output(signal, stream) = &self.kind else { return Poll::Ready(Ok(CHUNK)) };
        match stream.check_write().map_err(failure)? {
            0 => {
                signal.notify(cx);
                Poll::Pending
            }
            room => Poll::Ready(Ok(room.min(CHUNK as u64) as usize)),
        }
    }

    pub async fn copy_to(&self, other: &Self) -> io::Result<()> {
        while let Some(bytes) = self.read().await? {
            other.write(&bytes).await?;
        }
        Ok(())
    }

    fn poll_bytes(&self, cx: &Context<'_>) -> Poll<io::Result<Bytes>> {
        if self.has_unread() {
            return Poll::Ready(Ok(std::mem::take(&mut lock(&self.unread))));
        }
        let bytes = match &self.kind {
            Kind::File { file, .. } => {
                ready!(cooperate(cx));
                let mut bytes = vec![0; CHUNK];
                let count = (&*file).read(&mut bytes)?;
                bytes.truncate(count);
                bytes
            }
            Kind::Input(signal, stream) => match stream.read(CHUNK as u64) {
                Ok(bytes) if bytes.is_empty() => {
                    signal.notify(cx);
                    return Poll::Pending;
                }
                Err(StreamError::Closed) => Vec::new(),
                read => read.map_err(failure)?,
            },
            Kind::PipeReader(end) => ready!(end.poll_read(cx)),
            Kind::Null => Vec::new(),
            Kind::Zero => ready!(cooperate(cx).map(|()| vec![0; CHUNK])),
            Kind::Output(..) | Kind::PipeWriter(_) => Err(bad_descriptor())?,
        };
        Poll::Ready(Ok(bytes.into()))
    }
}

impl bashkit::Stream for Stream {
    fn poll_read(&self, cx: &mut Context<'_>) -> Poll<io::Result<Vec<u8>>> {
        self.poll_bytes(cx).map_ok(Vec::from)
    }

    fn poll_write(&self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        match &self.kind {
            Kind::File { file, .. } => {
                cooperate(cx).map(|()| (&*file).write_all(bytes).map(|()| bytes.len()))
            }
            Kind::Output(_, stream) => {
                let count = ready!(self.poll_room(cx))?.min(bytes.len());
                Poll::Ready(stream.write(&bytes[..count]).map(|()| count).map_err(failure))
            }
            Kind::PipeWriter(end) => end.poll_write(cx, bytes),
            Kind::Null | Kind::Zero => cooperate(cx).map(|()| Ok(bytes.len())),
            Kind::Input(..) | Kind::PipeReader(_) => Poll::Ready(Err(bad_descriptor())),
        }
    }
}

fn failure(error: StreamError) -> io::Error {
    match error {
        StreamError::Closed => ErrorKind::BrokenPipe.into(),
        StreamError::LastOperationFailed(error) => io::Error::other(error.to_debug_string()),
    }
}

fn endless() -> io::Error {
    io::Error::other("it has no end, and this utility reads to the end; put `head -c N` before it")
}
