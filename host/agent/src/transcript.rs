//! One member's conversation. Entries are stored, so their serialised form is a file format.

use std::collections::BTreeMap;

use guildhall_model::{Message, ToolCall, ToolResult, Usage};
use guildhall_policy::GuestPath;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::FileVersion;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Entry {
    Message(Message),
    /// A tool's result, committed with the change that the tool made. It stands if the process
    /// ends before the hooks have had their say.
    Provisional(ToolResult),
    /// These take the place of all that came before: a summary, or another's history.
    Replaced(Vec<Message>),
    /// A model call that is no part of the conversation.
    Aside(Usage),
    /// The versions of files that the member has seen. `None` removes a path's version.
    FileVersions(BTreeMap<GuestPath, Option<FileVersion>>),
}

#[derive(Default)]
pub struct Transcript {
    pub(crate) messages: Vec<Message>,
    pub(crate) provisional: Vec<ToolResult>,
    pub(crate) replies: usize,
    /// Whether it holds anything that is not inherited.
    pub(crate) has_begun: bool,
    /// The stored versions, which the agent takes over when it is created.
    pub(crate) file_versions: BTreeMap<GuestPath, Option<FileVersion>>,
}

impl Entry {
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Message(Message::Assistant(reply)) => Some(reply.usage),
            Self::Aside(usage) => Some(*usage),
            _ => None,
        }
    }
}

impl Transcript {
    pub fn into_messages(self) -> Vec<Message> {
        self.messages
    }

    pub(crate) fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Message(message) => {
                if matches!(message, Message::Assistant(_)) {
                    self.replies += 1;
                    self.provisional.clear();
                }
                self.has_begun = true;
                // Calls that run together end in any order, and are told of in the order made.
                let (calls, start) = self.last_calls();
                let rank = |message: &Message| match message {
                    Message::Tool(result) => calls.iter().position(|call| call.id == result.id),
                    _ => Some(usize::MAX),
                };
                let own = rank(&message);
                let place = start + self.messages[start..].partition_point(|it| rank(it) <= own);
                self.messages.insert(place, message);
            }
            Entry::Provisional(result) => self.provisional.push(result),
            Entry::Replaced(messages) => self.messages = messages,
            Entry::Aside(_) => {}
            Entry::FileVersions(updates) => self.file_versions.extend(updates),
        }
    }

    /// The calls of the last reply that have no result, each with its place in the reply.
    pub(crate) fn unanswered(&self) -> Vec<(usize, ToolCall)> {
        let (calls, start) = self.last_calls();
        let mut open: Vec<_> = (1..).zip(calls.iter().cloned()).collect();
        for message in &self.messages[start..] {
            if let Message::Tool(result) = message
                && let Some(index) = open.iter().position(|(_, call)| call.id == result.id)
            {
                open.remove(index);
            }
        }
        open
    }

    /// All that came before the last reply.
    pub(crate) fn history(&self) -> &[Message] {
        &self.messages[..self.last_calls().1.saturating_sub(1)]
    }

    /// The last reply's calls, and where what follows it starts.
    fn last_calls(&self) -> (&[ToolCall], usize) {
        let last =
            self.messages.iter().enumerate().rev().find_map(|(index, message)| match message {
                Message::Assistant(reply) => Some((reply.calls.as_slice(), index + 1)),
                _ => None,
            });
        last.unwrap_or((&[], 0))
    }
}

impl FromIterator<Entry> for Transcript {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut transcript = Self::default();
        entries.into_iter().for_each(|entry| transcript.add(entry));
        transcript
    }
}

/// A line of the file that hooks read, in the form that real hooks parse.
pub(crate) fn line_for_hooks(message: &Message) -> String {
    let text = |text: &str| json!({ "type": "text", "text": text });
    let (role, content): (_, Vec<Value>) = match message {
        Message::User { text: own } => ("user", vec![text(own)]),
        Message::Tool(result) => (
            "user",
            vec![
                json!({ "type": "tool_result", "tool_use_id": result.id, "content": result.text }),
            ],
        ),
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments }));
            (
                "assistant",
                (!reply.text.is_empty())
                    .then(|| text(&reply.text))
                    .into_iter()
                    .chain(calls)
                    .collect(),
            )
        }
    };
    format!("{}\n", json!({ "type": role, "message": { "role": role, "content": content } }))
}
