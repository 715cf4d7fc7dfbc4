//! What a member did and was refused, collected for one tool call or command.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::mem::{Discriminant, discriminant};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use guildhall_policy::{Action, Denial, GuestPath, Rule};
use serde::{Deserialize, Serialize};

use crate::Answer;

/// The text that each kind of event may add up to in one call. More are counted and not kept, so a
/// guest can neither fill the host's memory with them, nor bury one kind under another.
const ALLOWANCE: usize = 8 << 20;
const LONGEST_ARGUMENT: usize = 2000;
/// After a flush has taken this long, adding an event waits for it.
const MAX_WRITE_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum AuditEvent {
    /// A tool call is about to run, with these arguments as JSON.
    Tool {
        name: String,
        input: String,
    },
    Process {
        argv: Vec<String>,
    },
    Hook {
        event: String,
        hook: String,
        outcome: String,
    },
    Change {
        change: Change,
        path: GuestPath,
    },
    /// An HTTP request that policy allowed, with the names of the secrets that it carried.
    Request {
        method: String,
        url: String,
        secrets: Vec<String>,
        /// The response's status, or why there was none.
        outcome: String,
    },
    Denial(Denial),
    /// A person was asked. A refusal is a denial too.
    Approval {
        action: Action,
        rule: Rule,
        answer: Answer,
    },
    /// A command, module or feature that the sandbox does not have.
    Missing {
        command: String,
    },
    /// The host stopped a guest or refused it more: a limit, or the guest's own fault.
    Fault {
        message: String,
    },
    Omitted {
        count: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Wrote,
    MadeFolder,
    Removed,
}

impl AuditEvent {
    /// Each `kind` that the log's JSON has.
    pub const KINDS: [&str; 10] = [
        "tool", "process", "hook", "change", "request", "denial", "approval", "missing", "fault",
        "omitted",
    ];

    /// Whether the model and the person are told, even where a script swallowed the error.
    pub fn is_trouble(&self) -> bool {
        matches!(self, Self::Denial(_) | Self::Missing { .. } | Self::Fault { .. })
    }
}

impl fmt::Display for AuditEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tool { name, input } => write!(f, "tool: {name} {input}"),
            Self::Process { argv } => write!(f, "process: {}", argv.join(" ")),
            Self::Hook { event, hook, outcome } => write!(f, "hook: {event} {hook}: {outcome}"),
            Self::Change { change: Change::Wrote, path } => write!(f, "wrote: {path}"),
            Self::Change { change: Change::MadeFolder, path } => write!(f, "made: {path}/"),
            Self::Change { change: Change::Removed, path } => write!(f, "removed: {path}"),
            Self::Request { method, url, secrets, outcome } => {
                write!(f, "request: {method} {url}")?;
                secrets.iter().try_for_each(|secret| write!(f, " with {secret}"))?;
                write!(f, ": {outcome}")
            }
            Self::Approval { action, rule, answer } => {
                write!(f, "approval: {action}: {answer}; {rule}")
            }
            Self::Denial(denial) => write!(f, "denied: {denial}"),
            Self::Missing { command } => write!(f, "missing: the sandbox has no `{command}`"),
            Self::Fault { message } => write!(f, "fault: {message}"),
            Self::Omitted { count } => write!(f, "omitted: {count} more events"),
        }
    }
}

/// As much of an argument as the log keeps.
pub fn abridge(text: &str) -> String {
    match text.char_indices().nth(LONGEST_ARGUMENT) {
        Some((end, _)) => format!("{}… ({} bytes)", &text[..end], text.len()),
        None => text.into(),
    }
}

/// A shared list of events. Trouble is listed once, and so are repeated writes to one file.
#[derive(Clone, Default)]
pub struct Trail {
    events: Arc<Mutex<Events>>,
    /// Held while events are written, so that they are stored in order.
    write_lock: Arc<Mutex<()>>,
}

#[derive(Default)]
struct Events {
    /// Those that have not been written yet.
    list: Vec<AuditEvent>,
    /// Each with its index in the order of occurrence.
    trouble: HashMap<AuditEvent, usize>,
    written: HashSet<GuestPath>,
    /// By the kind of event, and for a denial by its rule too.
    used: HashMap<(Discriminant<AuditEvent>, String), usize>,
    omitted: usize,
    /// When the flush that is in progress began.
    write_started: Option<Instant>,
}

impl Trail {
    pub fn push(&self, event: AuditEvent) {
        let mut events = self.lock();
        // While the log is stalled, a guest must not go on doing what a kill would leave unlogged.
        if events.write_started.is_some_and(|started| started.elapsed() > MAX_WRITE_DELAY) {
            drop(events);
            drop(crate::view::lock(&self.write_lock));
            events = self.lock();
        }
        let rule =
            if let AuditEvent::Denial(denial) = &event { denial.rule.text.as_str() } else { "" };
        let kind = (discriminant(&event), rule.to_owned());
        if events.used.get(&kind).is_some_and(|used| *used >= ALLOWANCE) {
            events.omitted += 1;
            return;
        }
        let new = match &event {
            AuditEvent::Change { change: Change::Wrote, path } => {
                events.written.insert(path.clone())
            }
            AuditEvent::Change { path, .. } => {
                events.written.remove(path);
                true
            }
            _ if event.is_trouble() => {
                let index = events.trouble.len();
                *events.trouble.entry(event.clone()).or_insert(index) == index
            }
            _ => true,
        };
        if new {
            *events.used.entry(kind).or_default() +=
                size_of::<AuditEvent>() + event.to_string().len();
            events.list.push(event);
        }
    }

    /// Passes the events that have not been written yet to `write`, unless there are none.
    pub(crate) fn flush<E>(
        &self,
        write: impl FnOnce(&[AuditEvent]) -> Result<(), E>,
    ) -> Result<(), E> {
        let _guard = crate::view::lock(&self.write_lock);
        let list = std::mem::take(&mut self.lock().list);
        if list.is_empty() {
            return Ok(());
        }
        self.lock().write_started = Some(Instant::now());
        let result = self.write_events(list, write);
        self.lock().write_started = None;
        result
    }

    /// Empties the trail, and passes the events that have not been written yet to `write`. Returns
    /// the denials, missing commands and faults since the last commit.
    pub fn commit<E>(
        &self,
        write: impl FnOnce(&[AuditEvent]) -> Result<(), E>,
    ) -> Result<Vec<AuditEvent>, E> {
        let _guard = crate::view::lock(&self.write_lock);
        let Events { mut list, trouble, omitted, .. } = std::mem::take(&mut *self.lock());
        list.extend((omitted > 0).then_some(AuditEvent::Omitted { count: omitted }));
        self.write_events(list, write)?;
        let mut trouble = Vec::from_iter(trouble);
        trouble.sort_unstable_by_key(|(_, index)| *index);
        Ok(trouble.into_iter().map(|(event, _)| event).collect())
    }

    /// If `write` fails, the events stay for the next attempt.
    fn write_events<E>(
        &self,
        list: Vec<AuditEvent>,
        write: impl FnOnce(&[AuditEvent]) -> Result<(), E>,
    ) -> Result<(), E> {
        let result = write(&list);
        if result.is_err() {
            self.lock().list.splice(..0, list);
        }
        result
    }

    fn lock(&self) -> MutexGuard<'_, Events> {
        crate::view::lock(&self.events)
    }
}
