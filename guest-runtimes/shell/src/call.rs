//! One run of a utility: its arguments, its descriptors, and how it reports failure.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use bashkit::CommandCall;

use crate::guildhall::expert::system;
use crate::options::{self, Mistake, Options};
use crate::redirect::{self, Access};
use crate::stream::{BROKEN_PIPE, Stream};

pub struct Call<'a>(pub &'a CommandCall<'a>);

impl<'a> Deref for Call<'a> {
    type Target = CommandCall<'a>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl<'a> Call<'a> {
    pub fn options(&self, known: &'static str) -> Result<Options<'a>> {
        self.options_in(self.0.args, known)
    }

    /// Parses arguments that the utility has first rewritten from an older syntax.
    pub fn options_in<'b>(&self, args: &'b [String], known: &'static str) -> Result<Options<'b>> {
        Options::parse(args, known).map_err(|mistake| match mistake {
            Mistake::Unknown(option) => {
                anyhow!("{}; the options are {}", self.lacks(&option), options::list(known))
            }
            other => other.into(),
        })
    }

    /// Records that this utility lacks a feature, which a script may go on to hide.
    pub fn lacks(&self, feature: &str) -> anyhow::Error {
        system::missing(&format!("{} {feature}", self.name));
        anyhow!("{feature} is not available in this sandbox")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        redirect::resolve(self.cwd, name)
    }

    pub fn stream(&self, fd: i32) -> io::Result<Arc<Stream>> {
        Stream::at(self.descriptors, fd)
    }

    pub fn access(&self, name: &str, access: Access) -> io::Result<Arc<Stream>> {
        redirect::open(self.descriptors, &self.path(name), access)
    }

    /// Opens an operand to read. `-` is standard input.
    pub fn open(&self, name: &str) -> io::Result<Arc<Stream>> {
        if name == "-" { self.stream(0) } else { self.access(name, Access::Read) }
    }

    /// Opens an operand to write. `-` is standard output.
    pub fn create(&self, name: &str) -> io::Result<Arc<Stream>> {
        if name == "-" { self.stream(1) } else { self.access(name, Access::Write) }
    }

    /// The whole of an operand. The error names it.
    pub async fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let read = async { self.open(name)?.read_to_end().await }.await;
        read.map_err(|error| io::Error::new(error.kind(), format!("{name}: {error}")))
    }

    pub async fn print(&self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.stream(1)?.write(bytes.as_ref()).await
    }

    /// Writes to standard error, if that is open.
    pub async fn report(&self, bytes: impl AsRef<[u8]>) {
        if let Ok(stderr) = self.stream(2) {
            drop(stderr.write(bytes.as_ref()).await);
        }
    }

    pub async fn warn(&self, message: impl Display) {
        let line = plain(&format!("{}: {message}\n", self.name));
        self.report(line).await;
    }

    /// Reports a failure with one operand and returns the status 1, unless the reader of the
    /// output has gone: that ends the utility.
    pub async fn fail(&self, subject: &str, error: io::Error) -> io::Result<i32> {
        if error.kind() == ErrorKind::BrokenPipe {
            return Err(error);
        }
        self.warn(format!("{subject}: {error}")).await;
        Ok(1)
    }

    /// The status of a utility that has ended. `failure` is its status for an error.
    pub async fn conclude(&self, result: Result<i32>, failure: i32) -> i32 {
        let error = match result {
            Ok(status) => return status,
            Err(error) => error,
        };
        if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe) {
            return BROKEN_PIPE;
        }
        self.warn(format!("{error:#}")).await;
        failure
    }
}

/// A message without the ` (os error 44)` that Rust adds, or the `io error: ` that bashkit does.
pub fn plain(message: &str) -> String {
    let message = message.replace(": io error: ", ": ");
    let mut parts = message.split(" (os error ");
    let start = parts.next();
    start
        .into_iter()
        .chain(parts.map(|part| part.split_once(')').map_or(part, |it| it.1)))
        .collect()
}
