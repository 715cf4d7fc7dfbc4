//! Live progress: a line for each step, and at a terminal a spinner for each member at work.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use guildhall_app::{Activity, Event, Observer, Progress, TaskStatus, Update};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::{events, inert, tell};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Standard error is a command's.
    Quiet,
    Run,
    /// The answer is printed as it comes.
    Chat,
    /// Events go to standard output as JSON too.
    Json,
}

#[derive(Clone)]
pub(crate) struct Display {
    style: Style,
    /// What has been printed of the answer.
    streamed: Arc<Mutex<String>>,
    spinners: MultiProgress,
    working: Arc<Mutex<HashMap<String, ProgressBar>>>,
    /// Locked while a question is open, so that nothing is printed over it and its answer is its own.
    pub(crate) terminal: Arc<tokio::sync::Mutex<()>>,
    /// The lines that wait for the answer.
    waiting: Arc<Mutex<Option<Vec<String>>>>,
}

struct Held<'a> {
    display: &'a Display,
    _terminal: tokio::sync::MutexGuard<'a, ()>,
}

impl Display {
    pub(crate) fn new(style: Style) -> Self {
        let (streamed, working, terminal, waiting) = Default::default();
        Self { style, streamed, spinners: MultiProgress::new(), working, terminal, waiting }
    }

    /// Keeps all other output back, until the result is dropped.
    pub(crate) async fn hold(&self) -> impl Drop + Send {
        let _terminal = self.terminal.lock().await;
        *lock(&self.waiting) = Some(Vec::new());
        self.clear();
        Held { display: self, _terminal }
    }

    /// Notices about the cache stay out of a standard error that a program reads as a command's.
    pub(crate) fn shows_routine_notices(&self) -> bool {
        self.style != Style::Quiet || io::stderr().is_terminal()
    }

    pub(crate) fn observer(&self) -> Observer {
        let display = self.clone();
        Arc::new(move |progress| display.show(progress))
    }

    /// Removes the spinners, before the last words are printed.
    pub(crate) fn clear(&self) {
        lock(&self.working).drain().for_each(|(_, spinner)| spinner.finish_and_clear());
    }

    /// Ends the line that is streaming. Gives all that has streamed since the last call.
    pub(crate) fn end_stream(&self) -> String {
        let streamed = std::mem::take(&mut *lock(&self.streamed));
        if !streamed.is_empty() && !streamed.ends_with('\n') {
            drop(writeln!(io::stdout()));
        }
        streamed
    }

    fn stream(&self, text: &str) {
        if lock(&self.waiting).is_some()
            || (text.trim().is_empty() && lock(&self.streamed).is_empty())
        {
            return;
        }
        self.clear();
        *lock(&self.streamed) += text;
        let mut out = io::stdout();
        drop(out.write_all(inert::text(text).as_bytes()).and_then(|()| out.flush()));
    }

    fn show(&self, progress: Progress<'_>) {
        if self.style == Style::Json {
            events::print(&progress);
        }
        match progress {
            Progress::Saying(text) if self.style == Style::Chat => self.stream(text),
            Progress::Mission(Event::TaskChanged { task, status }) if *status != TaskStatus::Pending => {
                self.say(&format!("[board] {task} is {status}"));
            }
            Progress::Saying(_) | Progress::Mission(_) => {}
            Progress::Compiling { runtime } if self.shows_routine_notices() => {
                self.say(&format!("Compiling the {runtime} runtime, on its first use only."));
            }
            Progress::Compiling { .. } => {}
            Progress::AskedInConsole => drop(writeln!(io::stderr(), "Waiting for your answer in the console.")),
            Progress::Started { run, package, model, replayed: false } => self.say(&format!("Run {run}: {package}, on {model}.")),
            Progress::Started { run, package, model, replayed: true } => self.say(&format!(
                "Run {run}: {package}. The model's replies are replayed from a recording ({model}). \
                 Everything else is real: the tools, the hooks and the sandbox."
            )),
            Progress::NoTable { file, package } => {
                self.say(&format!("note: {file} has tables for teams, and none for {package}."));
            }
            Progress::PolicyNote(note) => self.say(&format!("note: {note}")),
            Progress::IdleHooks(events) => self.say(&format!("Guildhall does not know the event or the type of some hooks, which are not run ({}).", events.join(", "))),
            Progress::Activity { member, activity } => self.activity(member, activity),
            Progress::Trouble { member, event } => self.say(&format!("[{member}] {event}")),
            Progress::Rested { member, failure } => {
                lock(&self.working).remove(member).inspect(ProgressBar::finish_and_clear);
                failure.inspect(|reason| self.say(&format!("[{member}] failed: {reason}")));
            }
        }
    }

    fn activity(&self, member: &str, activity: Activity) {
        match activity {
            Activity::Thinking => self.spin(member, "thinking".into()),
            Activity::Model(Update::Text(_)) => self.spin(member, "writing".into()),
            Activity::Compacting => {
                self.say(&format!("[{member}] summing its conversation up, to make room"))
            }
            Activity::Model(Update::Retrying { cause, wait }) => self
                .say(&format!("[{member}] trying again in {:.1} s: {cause}", wait.as_secs_f64())),
            Activity::Tool { name, subject } => {
                let doing = format!("{} {}", inert::glance(&name), inert::glance(&subject));
                self.say(&format!("[{member}] {doing}"));
                self.spin(member, doing);
            }
            Activity::Hook(message) => {
                self.say(&format!("[{member}] hook: {}", inert::glance(&message)))
            }
        }
    }

    fn spin(&self, member: &str, doing: String) {
        let waiting = lock(&self.waiting);
        if self.spinners.is_hidden()
            || waiting.is_some()
            || lock(&self.streamed).ends_with(|it| it != '\n')
        {
            return;
        }
        let mut working = lock(&self.working);
        let spinner = working.entry(member.into()).or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{spinner:.cyan} {prefix:.bold} {wide_msg:.dim}");
            let spinner =
                ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
            let spinner = self.spinners.add(spinner.with_prefix(inert::line(member)));
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        });
        spinner.set_message(doing);
    }

    pub(crate) fn say(&self, line: &str) {
        match &mut *lock(&self.waiting) {
            Some(waiting) => waiting.push(line.into()),
            None => {
                // The streamed text is kept, to be compared with the answer.
                let mut streamed = lock(&self.streamed);
                if streamed.ends_with(|it| it != '\n') && io::stdout().is_terminal() {
                    streamed.push('\n');
                    drop(writeln!(io::stdout()));
                }
                self.spinners.suspend(|| tell(&inert::line(line)));
            }
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let waiting = lock(&self.display.waiting).take();
        waiting.iter().flatten().for_each(|line| self.display.say(line));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
