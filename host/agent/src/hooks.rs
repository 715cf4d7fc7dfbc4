//! A package's hooks, and which of them an event concerns.
//!
//! A hook can block, rewrite or comment. Nothing that it says grants anything.

mod protocol;
mod run;

use guildhall_package::{Dialect, Handler, Hook, PackageError};
use guildhall_team::{Card, MemberName};
use regex::Regex;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::protocol::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all(deserialize = "lowercase"))]
pub(crate) enum Event {
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    SubagentStart,
    SubagentStop,
    TeammateIdle,
    TaskCreated,
    TaskCompleted,
    PreCompact,
    Notification,
}

impl Event {
    /// A matcher on any other event is ignored.
    fn has_subject(self) -> bool {
        !matches!(
            self,
            Self::UserPromptSubmit
                | Self::Stop
                | Self::TeammateIdle
                | Self::TaskCreated
                | Self::TaskCompleted
        )
    }

    /// Whether blocking it means that the member keeps working.
    fn is_a_stop(self) -> bool {
        matches!(self, Self::Stop | Self::SubagentStop | Self::TeammateIdle)
    }
}

pub(crate) struct Occasion {
    event: Event,
    /// What a matcher is held against: a tool's name, a persona's id, a source or a trigger.
    subject: String,
    /// The event's own part of what a hook reads.
    fields: Value,
}

impl Occasion {
    pub(crate) fn new(event: Event, subject: &str, fields: Value) -> Self {
        Self { event, subject: subject.into(), fields }
    }

    pub(crate) fn of_task(
        event: Event,
        [id, subject, description]: [Value; 3],
        by: &MemberName,
    ) -> Self {
        Self::new(
            event,
            "",
            json!({ "task_id": id, "task_subject": subject, "task_description": description, "teammate_name": by }),
        )
    }

    pub(crate) fn completion(Card { id, task, .. }: &Card, by: &MemberName) -> Self {
        Self::of_task(
            Event::TaskCompleted,
            [json!(id), json!(task.spec.title), json!(task.spec.prompt)],
            by,
        )
    }
}

pub(crate) struct Hooks {
    active: Vec<Active>,
    /// The events of the hooks that are not run.
    pub(crate) idle: Vec<String>,
}

struct Active {
    event: Event,
    matcher: Option<Regex>,
    /// Its place among the package's hooks.
    index: usize,
}

impl Hooks {
    pub(crate) fn compile(hooks: &[Hook], dialect: Dialect) -> Result<Self, PackageError> {
        let (mut active, mut idle) = (Vec::new(), Vec::new());
        for (index, hook) in hooks.iter().enumerate() {
            let event: Result<_, serde::de::value::Error> =
                Event::deserialize(hook.event.to_lowercase().into_deserializer());
            match event.ok().filter(|_| hook.handler != Handler::Other) {
                Some(event) if event.has_subject() => {
                    active.push(Active { event, matcher: matcher(hook, dialect)?, index })
                }
                Some(event) => active.push(Active { event, matcher: None, index }),
                None if idle.contains(&hook.event) => {}
                None => idle.push(hook.event.clone()),
            }
        }
        Ok(Self { active, idle })
    }

    /// The places of the hooks that an occasion concerns.
    fn matching(&self, hooks: &[Hook], occasion: &Occasion) -> Vec<usize> {
        let matches = |hook: &&Active| {
            hook.event == occasion.event
                && hook.matcher.as_ref().is_none_or(|it| it.is_match(&occasion.subject))
                && hooks[hook.index].condition.as_ref().is_none_or(|it| holds(it, occasion))
        };
        self.active.iter().filter(matches).map(|hook| hook.index).collect()
    }
}

/// `Tool` or `Tool(pattern)`. The pattern is looked for anywhere in the command or the path, so a
/// guard runs too often rather than too seldom.
fn holds(condition: &str, occasion: &Occasion) -> bool {
    let (tool, pattern) =
        condition.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((condition, ""));
    let input = &occasion.fields["tool_input"];
    let text =
        ["command", "file_path", "pattern", "skill"].iter().find_map(|key| input[key].as_str());
    let mut parts =
        pattern.trim_end_matches(":*").split('*').map(|part| part.trim_matches([' ', '/']));
    let rest =
        parts.try_fold(text.unwrap_or_default(), |rest, part| Some(rest.split_once(part)?.1));
    tool.trim() == occasion.subject && rest.is_some()
}

/// Claude matches a list of plain names whole. CodeBuddy finds any matcher anywhere in the name.
fn matcher(hook: &Hook, dialect: Dialect) -> Result<Option<Regex>, PackageError> {
    let pattern = hook.matcher.trim();
    let plain = pattern.chars().all(|it| it.is_ascii_alphanumeric() || "_|-".contains(it));
    let regex = match pattern {
        "" | "*" => return Ok(None),
        _ if plain && dialect == Dialect::Claude => Regex::new(&format!("^(?:{pattern})$")),
        _ => Regex::new(pattern),
    };
    let problem =
        |_| format!("the matcher `{pattern}` is not a regular expression without look-around");
    regex
        .map(Some)
        .map_err(|error| PackageError::Broken { path: hook.path.clone(), problem: problem(error) })
}
