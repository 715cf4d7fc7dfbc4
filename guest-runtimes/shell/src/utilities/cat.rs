//! `cat`.

use std::io::{self, Write};

use anyhow::Result;

use crate::call::Call;
use crate::options::Options;
use crate::stream::Kind;

const OPTIONS: &str = "A|show-all b|number-nonblank e E|show-ends n|number s|squeeze-blank t \
    T|show-tabs u v|show-nonprinting";

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let (mut status, mut marker) = (0, Marker::new(&options));
    for name in options.inputs() {
        let copied = async {
            let (input, output) = (call.open(name)?, call.stream(1)?);
            if let (Kind::File { path, file, .. }, Kind::File { path: other, .. }) =
                (&input.kind, &output.kind)
                && path == other
                && file.metadata()?.len() > 0
            {
                return Err(io::Error::other("input file is output file"));
            }
            if options.given.is_empty() {
                return input.copy_to(&output).await;
            }
            while let Some(bytes) = input.read().await? {
                output.write(&marker.mark(&bytes)?).await?;
            }
            Ok(())
        };
        if let Err(error) = copied.await {
            status = call.fail(name, error).await?;
        }
    }
    Ok(status)
}

/// Numbers lines and shows invisible characters, across files.
struct Marker {
    numbers: bool,
    numbers_blanks: bool,
    squeezes: bool,
    shows_ends: bool,
    shows_tabs: bool,
    shows_controls: bool,
    line: u64,
    /// How many newlines the text so far ends with. Its start counts as one.
    newlines: u32,
}

impl Marker {
    fn new(options: &Options<'_>) -> Self {
        Self {
            numbers: options.has("b n"),
            numbers_blanks: !options.has("b"),
            squeezes: options.has("s"),
            shows_ends: options.has("A e E"),
            shows_tabs: options.has("A t T"),
            shows_controls: options.has("A e t v"),
            line: 0,
            newlines: 1,
        }
    }

    fn mark(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        for &byte in bytes {
            let ends = byte == b'\n';
            if ends && self.squeezes && self.newlines > 1 {
                continue;
            }
            if self.newlines > 0 && self.numbers && (self.numbers_blanks || !ends) {
                self.line += 1;
                write!(out, "{:6}\t", self.line)?;
            }
            self.newlines = if ends { self.newlines + 1 } else { 0 };
            match byte {
                b'\n' if self.shows_ends => out.extend(b"$\n"),
                b'\t' if self.shows_tabs => out.extend(b"^I"),
                _ if !self.shows_controls || ends || byte == b'\t' => out.push(byte),
                _ => {
                    out.extend(if byte.is_ascii() { "" } else { "M-" }.bytes());
                    match byte & 0x7F {
                        low if low.is_ascii_control() => out.extend([b'^', low ^ 0x40]),
                        low => out.push(low),
                    }
                }
            }
        }
        Ok(out)
    }
}
