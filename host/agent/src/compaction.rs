//! Making room in a full context. The system prompt keeps the role and the roster, and the board
//! is stated afresh, so only the conversation is summed up.

use guildhall_model::{BYTES_PER_TOKEN, Message, ToolResult};
use serde_json::json;

use crate::hooks::{Event, Occasion};
use crate::{Activity, Agent, Entry, Halt, text};

/// Each shows the summariser half as much as the last, for a context that is smaller than stated.
const ATTEMPTS: usize = 6;
/// Of each message, where the whole does not fit.
const LEAST_KEPT: usize = 200;

impl Agent {
    /// `trigger` is `auto`, or `manual` where the person asks.
    pub async fn compact(&mut self, trigger: &str) -> Result<(), Halt> {
        if !self.can_compact() {
            return Ok(());
        }
        self.answer_open_calls(true)?;
        self.desk.show(&self.seat.name, Activity::Compacting);
        self.run_hooks_alone(Occasion::new(
            Event::PreCompact,
            trigger,
            json!({ "trigger": trigger }),
        ))
        .await?;
        let (old, new) = self.split_off_unread();
        let summary = self.summarise(old).await?;
        let notice = {
            let mission = self.desk.mission();
            let members: Vec<_> = mission
                .members()
                .iter()
                .filter(|it| it.parent().is_none_or(|parent| *parent == self.seat.name))
                .map(|it| json!([it.name, it.state]))
                .collect();
            let cards: Vec<_> = mission.cards().collect();
            text::render(
                "compacted",
                json!({ "summary": summary, "mode": mission.mode(), "plan": mission.plan(), "members": members, "cards": cards, "artifacts": mission.artifacts() }),
            )
        };
        let messages = [Message::User { text: notice }].into_iter().chain(new).collect();
        self.append(Entry::Replaced(messages))?;
        self.start_session("compact").await
    }

    pub(crate) fn can_compact(&self) -> bool {
        self.transcript.messages.iter().any(|message| matches!(message, Message::Assistant(_)))
    }

    /// Its name in a recording.
    pub(crate) fn summariser(&self, attempt: usize) -> String {
        format!("{}/summary-{attempt}", self.seat.name)
    }

    /// What is to be summed up, and what the model has yet to read. Mail stays word for word. The
    /// results of its last calls stay too, cut to at most a quarter of the whole.
    fn split_off_unread(&self) -> (&[Message], Vec<Message>) {
        let all = &self.transcript.messages;
        // It goes by the conversation alone, and coarsely, so that a replay cuts at the same place.
        let room = all.iter().map(|it| in_words(it).len()).sum::<usize>().next_power_of_two() / 8;
        let last = all.iter().rposition(|it| matches!(it, Message::Assistant(_))).unwrap_or(0);
        let results = all[last..].iter().filter(|it| matches!(it, Message::Tool(_))).count();
        let keeps_calls = results > 0 && in_words(&all[last]).len() <= room;
        let (old, new) = all.split_at(if keeps_calls { last } else { last + 1 + results });
        let cut = |message: &Message| match message.clone() {
            Message::Tool(result) => {
                Message::Tool(ToolResult { text: ends(&result.text, room / results), ..result })
            }
            other => other,
        };
        (old, new.iter().map(cut).collect())
    }

    async fn summarise(&self, messages: &[Message]) -> Result<String, Halt> {
        let parts: Vec<_> = messages.iter().map(in_words).collect();
        let window =
            self.services.model.context_window(&self.seat.persona).saturating_mul(BYTES_PER_TOKEN);
        let (mut room, mut attempt) =
            (parts.iter().map(String::len).sum::<usize>().min(window as usize / 2), 0);
        loop {
            let (system, text) = (text::render("summariser", json!({})), abridge(&parts, room));
            match self.aside(&self.summariser(attempt), self.requests, &system, text).await {
                Err(Halt::Model(error)) if error.is_overflow() && attempt + 1 < ATTEMPTS => {
                    (room, attempt) = (room / 2, attempt + 1)
                }
                // A model that says nothing must not cost the member its memory.
                Ok(reply) if reply.text.trim().is_empty() => return Ok(abridge(&parts, room / 8)),
                reply => return Ok(reply?.text),
            }
        }
    }
}

fn in_words(message: &Message) -> String {
    match message {
        Message::User { text } => format!("[received]\n{text}"),
        Message::Tool(result) => format!("[result of {}]\n{}", result.name, result.text),
        Message::Assistant(reply) => {
            let calls: String = reply
                .calls
                .iter()
                .map(|call| format!("\n{} {}", call.name, call.arguments))
                .collect();
            format!("[said]\n{}{calls}", reply.text)
        }
    }
}

/// Fits `parts` into about `room` bytes: it shortens the longest, and then leaves out the middle.
fn abridge(parts: &[String], room: usize) -> String {
    let length = |most: usize| parts.iter().map(|part| part.len().min(most)).sum::<usize>();
    let mut sizes =
        std::iter::successors(Some(room), |most| Some(most / 2).filter(|it| *it >= LEAST_KEPT));
    let most = sizes.find(|most| length(*most) <= room).unwrap_or(LEAST_KEPT);
    let all: Vec<_> = parts.iter().map(|part| ends(part, most)).collect();
    ends(&all.join("\n\n"), room + room / 8)
}

fn ends(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{} […] {}", &text[..head], &text[tail..])
}
