//! Asks the person at the controlling terminal. Standard input never answers for them.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use guildhall_app::{Answer, Approval, Denial, Person, Question};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp, tcgetsid};

use crate::inert;
use crate::progress::Display;

/// Ends any escape sequence that a command has begun, and undoes its colours and character set.
const RESET: &str = "\x18\x1b[0m\x0f\x1b(B";
/// macOS cannot wait on /dev/tty.
const POLL: Duration = Duration::from_millis(20);
const LOCKS: i32 = 64;

pub(crate) struct Terminal {
    pub(crate) display: Display,
    /// Holds the locks by which processes that share a terminal take turns at it.
    pub(crate) home: PathBuf,
}

#[async_trait]
impl Person for Terminal {
    async fn approve(&self, Approval { denial, choices }: &Approval) -> Option<Answer> {
        let (Denial { member, action, rule, .. }, [once, same, all]) = (denial, choices);
        let [member, action, rule] =
            [member.clone(), action.to_string(), rule.to_string()].map(|it| inert::line(&it));
        let question = format!(
            "{member} asks to {action}\n  Why you are asked: {rule}\n  \
             y: {}   a: {}   r: {}   n: no",
            once.1,
            same.1,
            inert::line(&all.1)
        );
        let read = |line: &str| match line.to_lowercase().as_str() {
            "y" | "yes" => Some(once.0),
            "a" => Some(same.0),
            "r" => Some(all.0),
            "" | "n" | "no" => Some(Answer::Refused),
            _ => None,
        };
        self.put(&question, &format!("Allow {member}? [y/a/r/N] "), read).await
    }

    async fn answer(
        &self,
        member: &str,
        Question { text, choices, several }: &Question,
    ) -> Option<String> {
        // The bar keeps a model's text from passing for a request for approval.
        let mut lines = vec![format!("{} has a question:", inert::line(member))];
        lines.extend(inert::text(text).lines().map(|line| format!("| {line}")));
        let choices_shown = (1..)
            .zip(choices)
            .map(|(number, it)| format!("  {number}. {}  {}", it.label, it.description));
        lines.extend(choices_shown.map(|line| inert::line(line.trim_end())));
        let prompt = match (choices.is_empty(), several) {
            (true, _) => "Your answer: ",
            (_, true) => "Numbers, or your answer: ",
            (_, false) => "A number, or your answer: ",
        };
        let read = |line: &str| {
            let label = |number: &str| {
                Some(choices.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.label.as_str())
            };
            let labels: Option<Vec<_>> =
                line.split([',', '，', ' ']).filter(|it| !it.is_empty()).map(label).collect();
            match labels {
                Some(labels) if labels.is_empty() => Some("(no answer)".into()),
                Some(labels) => (*several || labels.len() == 1).then(|| labels.join(", ")),
                None => Some(line.into()),
            }
        };
        self.put(&lines.join("\n"), prompt, read).await
    }
}

impl Terminal {
    /// The default is no.
    pub(crate) async fn confirm(&self, question: &str) -> Option<bool> {
        self.put(&inert::line(question), "[y/N] ", |line| {
            Some(["y", "yes"].contains(&&*line.to_lowercase()))
        })
        .await
    }

    /// Prompts until `read` takes a line for an answer.
    async fn put<T>(
        &self,
        question: &str,
        prompt: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let nonblocking = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
        let mut keys =
            File::options().read(true).custom_flags(nonblocking).open("/dev/tty").ok()?;
        let mut screen = File::options().write(true).open("/dev/tty").ok()?;
        // A job in the background would be stopped for reading.
        tcgetpgrp(&keys).ok().filter(|group| *group == rustix::process::getpgrp())?;
        let _held = self.display.hold().await;
        let session = tcgetsid(&keys).ok()?.as_raw_nonzero().get() % LOCKS;
        let turn =
            guildhall_fs::open_lock_file(&self.home.join(format!("terminal-{session}.lock")))
                .ok()?;
        while turn.try_lock().is_err() {
            tokio::time::sleep(POLL).await;
        }

        // What was typed before the question was shown is no answer to it.
        tcflush(&keys, QueueSelector::IFlush).ok()?;
        writeln!(screen, "{RESET}\n{question}").ok()?;
        loop {
            write!(screen, "{prompt}").ok()?;
            if let Some(answer) = read(line(&mut keys).await.ok()?.trim()) {
                return Some(answer);
            }
        }
    }
}

/// An unfinished line is no answer.
async fn line(keys: &mut File) -> io::Result<String> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    loop {
        match keys.read(&mut byte) {
            Ok(0) => return Ok(String::new()),
            Ok(_) if b"\r\n".contains(&byte[0]) => return Ok(String::from_utf8_lossy(&line).into()),
            Ok(_) => line.push(byte[0]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => tokio::time::sleep(POLL).await,
            Err(error) => return Err(error),
        }
    }
}
