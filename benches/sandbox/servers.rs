//! Clients of `serve` and `mcp`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::Result;
use crate::memory::peak;
use crate::table::median;
use crate::usage::Usage;

struct Running(Child);

impl Running {
    fn start(mut command: Command) -> Result<Self> {
        Ok(Self(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?,
        ))
    }

    /// It prints one line at a time, so none is lost with the buffer.
    fn line(&mut self) -> Result<String> {
        Ok(BufReader::new(self.0.stdout.as_mut().ok_or("no pipe")?)
            .lines()
            .next()
            .ok_or("it has stopped")??)
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.0.stdin.as_mut().ok_or("no pipe")?.write_all(format!("{message}\n").as_bytes())?)
    }

    fn answered(&self, start: Instant, answer: &str, expected: &str) -> Result<Usage> {
        let time = start.elapsed();
        if !answer.contains(expected) {
            return Err(format!("expected {expected:?}, and got {answer:?}").into());
        }
        Ok(Usage { time, mebibytes: peak(self.0.id()).ok_or("it has stopped")? })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

pub(crate) struct Console {
    process: Running,
    url: String,
}

impl Console {
    pub(crate) fn open(command: Command) -> Result<Self> {
        let mut process = Running::start(command)?;
        Ok(Self { url: process.line()?, process })
    }

    pub(crate) fn send(&self, method: &str, path: &str, form: &str) -> Result<String> {
        let (host, root) =
            self.url.trim_start_matches("http://").split_once('/').ok_or("no URL")?;
        let (mut stream, mut response) = (TcpStream::connect(host)?, String::new());
        let request = format!(
            "{method} /{root}{path} HTTP/1.0\r\nHost: {host}\r\nContent-Length: {}\r\n\
             Content-Type: application/x-www-form-urlencoded\r\n\r\n{form}",
            form.len()
        );
        stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut response))?;
        Ok(response)
    }

    pub(crate) fn get(&self, path: &str, expected: &str) -> Result<Usage> {
        self.process.answered(Instant::now(), &self.send("GET", path, "")?, expected)
    }
}

/// The median of some calls of one tool.
pub(crate) fn mcp(command: Command, tool: &str, input: Value, expected: &str) -> Result<Usage> {
    let mut server = Running::start(command)?;
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}});
    server.send(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}))?;
    server.line()?;
    server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
    let call = |id| {
        let start = Instant::now();
        server.send(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": input}}))?;
        let answer = server.line()?;
        server.answered(start, &answer, expected)
    };
    Ok(median((1..=11).map(call).collect::<Result<_>>()?))
}
