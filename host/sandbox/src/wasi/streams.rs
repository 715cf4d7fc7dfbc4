//! WASI streams over pipes, files and devices.

use std::fs::File;
use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use guildhall_access::OpenFile;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::cli::{stderr, stdin, stdout};
use wasmtime_wasi_io::poll::Pollable;
use wasmtime_wasi_io::streams::{DynInputStream, DynOutputStream, InputStream, OutputStream};
use wasmtime_wasi_io::streams::{StreamError, StreamResult};

use super::Guest;
use crate::{Reader, Writer};

/// The most that one call reads or writes, so that a guest cannot make the host allocate at will.
pub(super) const LARGEST_TRANSFER: usize = 4 << 20;

/// Each stream on a pipe has a permit of its own, so a guest could overfill one with many streams.
const MOST_UNREAD: usize = 32 << 20;

pub(super) enum Input {
    Pipe(Reader),
    File { file: Arc<OpenFile>, offset: u64 },
    Random,
}

pub(super) enum Output {
    Pipe {
        writer: Writer,
        permit: usize,
    },
    /// With no offset, each write goes to the end.
    File {
        file: Arc<OpenFile>,
        offset: Option<u64>,
    },
}

impl Output {
    pub(super) fn pipe(writer: Writer) -> DynOutputStream {
        Box::new(Self::Pipe { writer, permit: 0 })
    }
}

/// Reads up to `most` bytes, into memory that is not zeroed first.
pub(super) fn read_at(file: &File, offset: u64, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(most.min(LARGEST_TRANSFER));
    rustix::io::pread(file, rustix::buffer::spare_capacity(&mut bytes), offset)?;
    Ok(bytes)
}

fn failed(error: io::Error) -> StreamError {
    StreamError::LastOperationFailed(error.into())
}

#[async_trait]
impl Pollable for Input {
    async fn ready(&mut self) {
        if let Self::Pipe(reader) = self {
            reader.readable().await;
        }
    }
}

impl InputStream for Input {
    fn read(&mut self, most: usize) -> StreamResult<Bytes> {
        match self {
            Self::Pipe(reader) => reader.take(most).ok_or(StreamError::Closed),
            Self::File { file, offset } => {
                match read_at(file.file(), *offset, most).map_err(failed)? {
                    bytes if bytes.is_empty() && most > 0 => Err(StreamError::Closed),
                    bytes => {
                        *offset += bytes.len() as u64;
                        Ok(bytes.into())
                    }
                }
            }
            Self::Random => {
                let mut bytes = vec![0; most.min(LARGEST_TRANSFER)];
                getrandom::fill(&mut bytes)
                    .map_err(|error| failed(io::Error::other(error.to_string())))?;
                Ok(bytes.into())
            }
        }
    }
}

#[async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {
        if let Self::Pipe { writer, .. } = self {
            writer.writable().await;
        }
    }
}

impl OutputStream for Output {
    fn check_write(&mut self) -> StreamResult<usize> {
        match self {
            Self::Pipe { writer, permit } => {
                *permit = writer.room().ok_or(StreamError::Closed)?;
                Ok(*permit)
            }
            Self::File { .. } => Ok(LARGEST_TRANSFER),
        }
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        match self {
            Self::Pipe { writer, permit } => {
                let left =
                    permit.checked_sub(bytes.len()).filter(|_| writer.unread() < MOST_UNREAD);
                *permit =
                    left.ok_or_else(|| StreamError::trap("wrote more than check-write allowed"))?;
                writer.push(&bytes);
            }
            Self::File { file, offset: Some(offset) } => {
                file.write_at(&bytes, *offset).map_err(failed)?;
                *offset += bytes.len() as u64;
            }
            Self::File { file, offset: None } => file.append(&bytes).map_err(failed)?,
        }
        Ok(())
    }

    /// Nothing is held back, so there is nothing to flush.
    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }
}

impl stdin::Host for Guest {
    fn get_stdin(&mut self) -> wasmtime::Result<Resource<DynInputStream>> {
        Ok(self.table.push::<DynInputStream>(Box::new(Input::Pipe(self.stdio.stdin.clone())))?)
    }
}

impl stdout::Host for Guest {
    fn get_stdout(&mut self) -> wasmtime::Result<Resource<DynOutputStream>> {
        Ok(self.table.push(Output::pipe(self.stdio.stdout.clone()))?)
    }
}

impl stderr::Host for Guest {
    fn get_stderr(&mut self) -> wasmtime::Result<Resource<DynOutputStream>> {
        Ok(self.table.push(Output::pipe(self.stdio.stderr.clone()))?)
    }
}
