//! Running a command for its output, of which the host keeps a bounded amount.

use std::collections::VecDeque;
use std::time::Duration;

use guildhall_access::View;

use crate::{Command, Exit, Reader, Sandbox, Stdio, pipe};

pub struct Output {
    pub exit: Exit,
    pub stdout: Captured,
    pub stderr: Captured,
}

/// The start and the end of a stream.
#[derive(Default)]
pub struct Captured {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: usize,
}

impl Captured {
    async fn collect(reader: Reader, keep: usize) -> Self {
        let mut captured = Self::default();
        while let Some(bytes) = reader.read().await {
            let (head, tail) = bytes.split_at(bytes.len().min(keep / 2 - captured.head.len()));
            captured.head.extend(head);
            captured.tail.extend(tail);
            let excess = captured.tail.len().saturating_sub(keep / 2);
            captured.tail.drain(..excess);
            captured.omitted += excess;
        }
        captured
    }

    /// The text, with a line where any of it is left out.
    pub fn into_text(self) -> String {
        let Self { mut head, tail, omitted } = self;
        if omitted > 0 {
            head.extend(format!("\n[{omitted} bytes of output are left out here]\n").bytes());
        }
        head.extend(tail);
        String::from_utf8_lossy(&head).into_owned()
    }

    pub fn is_whole(&self) -> bool {
        self.omitted == 0
    }
}

impl Sandbox {
    /// Runs a command on `input`, and keeps up to `keep` bytes of each of its streams.
    pub async fn run(
        &self,
        view: View,
        command: Command,
        input: &[u8],
        timeout: Option<Duration>,
        keep: usize,
    ) -> Output {
        let ((stdout, out), (stderr, err)) = (pipe(), pipe());
        let child =
            self.start(view, command, Stdio { stdin: Reader::of(input), stdout, stderr }, timeout);
        let (exit, stdout, stderr) =
            tokio::join!(child.wait(), Captured::collect(out, keep), Captured::collect(err, keep));
        Output { exit, stdout, stderr }
    }
}
