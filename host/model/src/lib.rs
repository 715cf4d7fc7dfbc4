//! Gets a model's next reply: from a provider, with retries, or from a recording.
//!
//! This crate owns the conversation's types and the only connection to a provider. It knows
//! nothing of packages or tools, and reads no key for itself.

mod chunks;
mod conversation;
mod error;
mod live;
mod provider;
mod recording;
mod wire;

use std::collections::HashMap;
use std::sync::Arc;

pub use conversation::{
    BYTES_PER_TOKEN, Message, Reply, Request, ToolCall, ToolResult, ToolSpec, Usage,
};
pub use error::ModelError;
pub use live::{Connection, Live};
pub use provider::ModelName;
pub use recording::{Recorder, Replay, Step};

pub enum Source {
    /// The personas that have a model of their own, and everyone else's.
    Live(HashMap<String, Arc<Live>>, Arc<Live>),
    Replay(Replay),
    /// For tools that another program's model calls.
    Absent,
}

pub struct Model {
    pub source: Source,
    pub recorder: Option<Recorder>,
}

/// What happens while a reply is awaited.
#[derive(Clone, Debug)]
pub enum Update {
    /// The next piece of its text.
    Text(String),
    Retrying {
        cause: String,
        wait: std::time::Duration,
    },
}

impl Model {
    pub async fn reply(
        &self,
        request: &Request<'_>,
        update: &(dyn Fn(Update) + Sync),
    ) -> Result<Reply, ModelError> {
        let answer = match &self.source {
            Source::Live(own, usual) => {
                own.get(request.persona).unwrap_or(usual).reply(request, update).await
            }
            Source::Replay(replay) => replay.reply(request),
            Source::Absent => Err(ModelError::Rejected("no model is configured".into())),
        };
        self.recorder.iter().try_for_each(|recorder| recorder.answer(request, &answer))?;
        answer
    }

    /// Whether a conversation is to be summed up before this request. A replay does so where the
    /// recording did, in which `summariser` answered.
    pub fn is_crowded(&self, request: &Request<'_>, summariser: &str) -> bool {
        match &self.source {
            Source::Live(..) => request.tokens() > self.context_window(request.persona) / 5 * 4,
            Source::Replay(replay) => replay.has_answer(summariser, request.number),
            Source::Absent => false,
        }
    }

    /// In tokens.
    pub fn context_window(&self, persona: &str) -> u64 {
        match &self.source {
            Source::Live(own, usual) => own.get(persona).unwrap_or(usual).context_window,
            Source::Replay(_) | Source::Absent => u64::from(u32::MAX),
        }
    }

    /// Whether this is a replay in which the member was stopped before it had this reply.
    pub fn was_cut_off(&self, request: &Request<'_>) -> bool {
        matches!(&self.source, Source::Replay(replay) if !replay.has_answer(request.member, request.number))
    }

    /// Takes a member's step, unless this is a replay and a step of the member returned comes first.
    pub fn step(&self, member: &str, step: Step) -> Result<Option<String>, ModelError> {
        self.recorder.iter().try_for_each(|recorder| recorder.step(member, step))?;
        match &self.source {
            Source::Live(..) | Source::Absent => Ok(None),
            Source::Replay(replay) => replay.step(member, step),
        }
    }
}
