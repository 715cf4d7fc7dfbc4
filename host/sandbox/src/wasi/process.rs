//! `guildhall:expert/process`: how one guest starts another.

use async_trait::async_trait;
use wasmtime::component::Resource;
use wasmtime_wasi_io::poll::{DynPollable, Pollable, subscribe};
use wasmtime_wasi_io::streams::{DynInputStream, DynOutputStream};

use super::{Guest, streams};
use crate::bindings::imports::guildhall::expert::process::{self, Input, Output, SpawnError};
use crate::process::Process;
use crate::{Child, Command, Failure, Reader, Stdio, Writer, pipe, pipe_on_demand};

/// Arguments and environment together. The host holds them outside the guest's memory limit.
const LARGEST_COMMAND: usize = 8 << 20;

/// A child, and the parent's ends of its pipes until the parent takes them.
pub struct Spawned {
    child: Child,
    stdin: Option<Writer>,
    stdout: Option<Reader>,
    stderr: Option<Reader>,
}

#[async_trait]
impl Pollable for Spawned {
    async fn ready(&mut self) {
        drop(self.child.wait().await);
    }
}

impl Guest {
    async fn start(&mut self, request: process::Command) -> Result<Spawned, Failure> {
        let command = Command {
            argv: request.argv,
            cwd: self.command.cwd.join(request.cwd.as_deref().unwrap_or_default()),
            env: request.env.unwrap_or_else(|| self.command.env.clone()),
            umask: self.command.umask,
        };
        let words =
            command.argv.iter().chain(command.env.iter().flat_map(|(name, value)| [name, value]));
        if words.map(|word| word.len() + size_of::<String>()).sum::<usize>() > LARGEST_COMMAND {
            return Err(Failure::Refused("Argument list too long".into()));
        }
        let piped = |(writer, reader)| (Some(writer), reader);
        let (to_child, stdin) = match request.stdin {
            Input::Inherit => (None, self.stdio.stdin.clone()),
            Input::Empty => (None, Reader::of(&[])),
            Input::Piped => piped(pipe()),
            Input::OnDemand => piped(pipe_on_demand()),
        };
        let (stdout, from_stdout) = output(request.stdout, &self.stdio.stdout);
        let (stderr, from_stderr) = match request.stderr {
            Some(kind) => output(kind, &self.stdio.stderr),
            None => (stdout.clone(), None),
        };

        let (tree, name) =
            (self.share.tree.clone(), command.argv.first().cloned().unwrap_or_default());
        let process = Process::prepare(&tree, command, Stdio { stdin, stdout, stderr }).await?;
        let child = Child::spawn(&tree, process.run_as_child(name));
        Ok(Spawned { child, stdin: to_child, stdout: from_stdout, stderr: from_stderr })
    }

    fn input(
        &mut self,
        reader: Option<Reader>,
    ) -> wasmtime::Result<Option<Resource<DynInputStream>>> {
        let stream = reader.map(|reader| Box::new(streams::Input::Pipe(reader)) as DynInputStream);
        Ok(stream.map(|stream| self.table.push(stream)).transpose()?)
    }
}

fn output(kind: Output, inherited: &Writer) -> (Writer, Option<Reader>) {
    match kind {
        Output::Inherit => (inherited.clone(), None),
        Output::Discard => (Writer::discard(), None),
        Output::Piped => {
            let (writer, reader) = pipe();
            (writer, Some(reader))
        }
    }
}

impl process::Host for Guest {
    async fn spawn(
        &mut self,
        request: process::Command,
    ) -> wasmtime::Result<Result<Resource<Spawned>, SpawnError>> {
        Ok(match self.start(request).await {
            Ok(spawned) => Ok(self.table.push(spawned)?),
            Err(Failure::NotFound(message)) => Err(SpawnError::NotFound(message)),
            Err(failure @ Failure::TooManyProcesses(_)) => {
                self.share.tree.report(&self.command.argv[0], &failure);
                Err(SpawnError::Limit(failure.to_string()))
            }
            Err(failure) => Err(SpawnError::Denied(failure.to_string())),
        })
    }
}

impl process::HostChild for Guest {
    fn stdin(
        &mut self,
        child: Resource<Spawned>,
    ) -> wasmtime::Result<Option<Resource<DynOutputStream>>> {
        let stream = self.table.get_mut(&child)?.stdin.take().map(streams::Output::pipe);
        Ok(stream.map(|stream| self.table.push(stream)).transpose()?)
    }

    fn stdout(
        &mut self,
        child: Resource<Spawned>,
    ) -> wasmtime::Result<Option<Resource<DynInputStream>>> {
        let reader = self.table.get_mut(&child)?.stdout.take();
        self.input(reader)
    }

    fn stderr(
        &mut self,
        child: Resource<Spawned>,
    ) -> wasmtime::Result<Option<Resource<DynInputStream>>> {
        let reader = self.table.get_mut(&child)?.stderr.take();
        self.input(reader)
    }

    fn subscribe(&mut self, child: Resource<Spawned>) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe(&mut self.table, child)
    }

    fn status(&mut self, child: Resource<Spawned>) -> wasmtime::Result<Option<u8>> {
        let exit = self.table.get(&child)?.child.poll();
        Ok(exit.map(|exit| exit.unwrap_or_else(|failure| failure.status())))
    }

    fn kill(&mut self, child: Resource<Spawned>) -> wasmtime::Result<()> {
        self.table.get(&child)?.child.kill();
        Ok(())
    }

    fn drop(&mut self, child: Resource<Spawned>) -> wasmtime::Result<()> {
        self.table.delete(child)?;
        Ok(())
    }
}
