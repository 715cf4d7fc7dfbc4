//! Standard output, for results.

use std::io::{self, BufWriter, StdoutLock, Write};

use anyhow::Result;
use serde::Serialize;

use crate::inert;

/// Whatever is printed through this is inert.
pub(crate) struct Out(BufWriter<StdoutLock<'static>>);

impl Out {
    pub(crate) fn new() -> Self {
        Self(BufWriter::new(io::stdout().lock()))
    }

    pub(crate) fn line(&mut self, line: impl AsRef<str>) -> io::Result<()> {
        writeln!(self.0, "{}", inert::line(line.as_ref()))
    }

    pub(crate) fn text(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.0, "{}", inert::text(text.trim_end_matches('\n')))
    }

    /// A line of a file. It keeps its tabs, and nothing else in it is invisible.
    pub(crate) fn source(&mut self, line: &str) -> io::Result<()> {
        writeln!(self.0, "{}", line.split('\t').map(inert::line).collect::<Vec<_>>().join("\t"))
    }

    /// Gives the command's exit status.
    pub(crate) fn end(mut self, succeeded: bool) -> Result<u8> {
        self.0.flush()?;
        Ok(u8::from(!succeeded))
    }

    pub(crate) fn json(mut self, value: &impl Serialize, succeeded: bool) -> Result<u8> {
        writeln!(self.0, "{}", inert::json(&serde_json::to_string_pretty(value)?))?;
        self.end(succeeded)
    }
}
