//! What a hook's exit status, output or verdict means.

use guildhall_access::abridge;
use guildhall_package::Dialect;
use guildhall_sandbox::{Failure, HookVerdict, Output};
use serde_json::Value;

use super::Event;

const BLOCKING_STATUS: u8 = 2;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Outcome {
    /// Before a tool, why it may not run. After it, an objection for the model.
    pub(crate) block: Option<String>,
    /// Why the person must approve the call.
    pub(crate) ask: Option<String>,
    /// The tool's new arguments.
    pub(crate) input: Option<Value>,
    /// For the model.
    pub(crate) context: Vec<String>,
    /// For the person.
    pub(crate) messages: Vec<String>,
    /// Why the member's turn ends here.
    pub(crate) stop: Option<String>,
    failure: Option<String>,
}

impl Outcome {
    pub(super) fn blocking(reason: String) -> Self {
        Self { block: Some(reason), ..Self::default() }
    }

    /// The hook is broken. That is reported, and blocks nothing.
    pub(super) fn failed(why: String) -> Self {
        Self { failure: Some(why), ..Self::default() }
    }

    pub(super) fn of_component(verdict: HookVerdict) -> Self {
        match verdict {
            HookVerdict::Proceed => Self::default(),
            HookVerdict::Block(reason) => Self::blocking(reason),
            HookVerdict::Context(text) => Self { context: vec![text], ..Self::default() },
            HookVerdict::Rewrite(json) => match serde_json::from_str(&json) {
                Ok(input) => Self { input: Some(input), ..Self::default() },
                Err(error) => {
                    Self::blocking(format!("its rewritten arguments are not JSON: {error}"))
                }
            },
        }
    }

    pub(super) fn of_command(
        output: Output,
        event: Event,
        dialect: Dialect,
    ) -> Result<Self, Failure> {
        let (status, whole) = (output.exit?, output.stdout.is_whole());
        let (stdout, stderr) = (output.stdout.into_text(), output.stderr.into_text());
        let (stdout, stderr) = (stdout.trim(), stderr.trim());
        let json = serde_json::from_str(stdout).ok().filter(Value::is_object);
        Ok(match status {
            0 if !whole => Self::blocking("its output is too long to read".into()),
            0 => match json.as_ref().map(Self::of_json) {
                // To CodeBuddy, it is the stopping that is not to continue.
                Some(outcome) if event.is_a_stop() && dialect == Dialect::CodeBuddy => {
                    Self { block: outcome.block.or(outcome.stop), stop: None, ..outcome }
                }
                Some(outcome) => outcome,
                None if stdout.is_empty() => Self::default(),
                None if matches!(event, Event::SessionStart | Event::UserPromptSubmit) => {
                    Self { context: vec![stdout.into()], ..Self::default() }
                }
                None if event.is_a_stop() => {
                    Self { messages: vec![stdout.into()], ..Self::default() }
                }
                None => Self::default(),
            },
            BLOCKING_STATUS if dialect == Dialect::CodeBuddy && !stdout.is_empty() => {
                Self::blocking(json.as_ref().and_then(reason).unwrap_or_else(|| stdout.into()))
            }
            BLOCKING_STATUS => Self::blocking(stderr.into()),
            _ => Self::failed(format!(
                "exit status {status}: {}",
                stderr.lines().last().unwrap_or_default()
            )),
        })
    }

    /// Models put their JSON in a fence, or among words.
    pub(super) fn of_model(reply: &str) -> Self {
        let first = |(start, _)| {
            serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>().next()?.ok()
        };
        match reply.match_indices('{').filter_map(first).find(|json| json["ok"].is_boolean()) {
            Some(json) if json["ok"] == true => Self::default(),
            Some(json) => {
                Self::blocking(reason(&json).unwrap_or_else(|| "it gave no reason".into()))
            }
            None => Self::failed("the model's answer has no `ok` in it".into()),
        }
    }

    fn of_json(json: &Value) -> Self {
        let specific = &json["hookSpecificOutput"];
        let why = || reason(json).unwrap_or_else(|| "it gave no reason".into());
        let block = match (specific["permissionDecision"].as_str(), json["decision"].as_str()) {
            (Some("deny"), _) | (_, Some("block" | "deny")) => Some(why()),
            _ => None,
        };
        let rewritten =
            ["updatedInput", "modifiedInput"].into_iter().find_map(|key| specific.get(key));
        Self {
            block,
            ask: (specific["permissionDecision"] == "ask").then(why),
            input: rewritten.filter(|input| !input.is_null()).cloned(),
            context: text(&specific["additionalContext"])
                .or_else(|| text(&json["additionalContext"]))
                .into_iter()
                .collect(),
            messages: text(&json["systemMessage"]).into_iter().collect(),
            stop: (json["continue"] == false)
                .then(|| text(&json["stopReason"]).unwrap_or_else(why)),
            failure: None,
        }
    }

    /// What two hooks say together. Any block holds, and of two rewrites the later does.
    pub(super) fn and(mut self, later: Self) -> Self {
        self.block =
            [self.block, later.block].into_iter().flatten().reduce(|a, b| format!("{a}\n{b}"));
        self.ask = self.ask.or(later.ask);
        self.input = later.input.or(self.input);
        self.context.extend(later.context);
        self.messages.extend(later.messages);
        self.stop = self.stop.or(later.stop);
        self
    }

    /// For the audit log.
    pub(super) fn summary(&self) -> String {
        abridge(&match self {
            Self { failure: Some(why), .. } => format!("failed: {why}"),
            Self { stop: Some(why), .. } => format!("stopped the turn: {why}"),
            Self { block: Some(why), .. } => format!("blocked: {}", why.trim()),
            Self { ask: Some(why), .. } => format!("asked for approval: {why}"),
            Self { input: Some(_), .. } => "rewrote the arguments".into(),
            _ => "proceed".into(),
        })
    }

    /// Tells the person of a hook that did more than let the call go on.
    pub(super) fn announced(mut self, hook: &str) -> Self {
        if self.failure.is_some()
            || self.stop.is_some()
            || self.block.is_some()
            || self.input.is_some()
        {
            self.messages.retain(|message| self.block.as_ref() != Some(message));
            self.messages.push(format!("{} ({hook})", self.summary()));
        }
        self
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(String::from)
}

/// Some real hooks give their reason only as a message for the person.
fn reason(json: &Value) -> Option<String> {
    [
        &json["hookSpecificOutput"]["permissionDecisionReason"],
        &json["reason"],
        &json["systemMessage"],
    ]
    .into_iter()
    .find_map(text)
}
