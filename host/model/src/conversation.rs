//! A conversation, in no provider's terms. Messages are stored, so their form is a file format.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// English has about four, and Chinese three.
pub const BYTES_PER_TOKEN: u64 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    User { text: String },
    Assistant(Reply),
    Tool(ToolResult),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The model's reasoning and its signatures, which providers want back as they sent them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) thoughts: Vec<Thought>,
    /// The provider stopped the reply at its length limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Thought {
    Reasoning(String),
    Signature(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// An object, or the model's own text where that was not valid JSON.
    pub arguments: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub id: String,
    pub name: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    /// The part of the input that the provider had cached.
    #[serde(default)]
    pub cached: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cached = self.cached.saturating_add(more.cached);
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub member: &'a str,
    /// The id of the persona whose model answers.
    pub persona: &'a str,
    /// Which of the member's requests this is, from 1.
    pub number: usize,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
}

impl Request<'_> {
    /// About how many tokens it is: the provider's last count, and a guess for what came after.
    pub(crate) fn tokens(&self) -> u64 {
        let mut bytes = 0;
        for message in self.messages.iter().rev() {
            bytes += match message {
                Message::Assistant(Reply { usage, .. }) if usage.input > 0 => {
                    return usage
                        .input
                        .saturating_add(usage.output)
                        .saturating_add(bytes as u64 / BYTES_PER_TOKEN);
                }
                Message::Assistant(reply) => {
                    reply.text.len()
                        + reply.calls.iter().map(|it| it.arguments.to_string().len()).sum::<usize>()
                }
                Message::User { text } | Message::Tool(ToolResult { text, .. }) => text.len(),
            };
        }
        (bytes + self.system.len()) as u64 / BYTES_PER_TOKEN
    }

    /// The results of the tools that the last reply called.
    pub(crate) fn new_results(&self) -> impl Iterator<Item = &ToolResult> {
        let last_reply = self.messages.iter().rposition(|it| matches!(it, Message::Assistant(_)));
        self.messages[last_reply.unwrap_or(0)..].iter().filter_map(|message| match message {
            Message::Tool(result) => Some(result),
            _ => None,
        })
    }
}
