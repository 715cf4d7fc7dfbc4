//! Puts a Chat Completions stream together, as compatible servers really send it.
//!
//! genai's own reading drops a tool call with no index, merges calls that share one, doubles a
//! call numbered from 1, and never finishes without `[DONE]`. Each of those servers exists.

use serde_json::Value;

use crate::conversation::Thought;
use crate::{Reply, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Chunks {
    text: String,
    reasoning: String,
    calls: Vec<Call>,
    usage: Usage,
    finish: Option<String>,
    done: bool,
    /// Whether the stream is Chat Completions at all.
    pub(crate) has_choices: bool,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Chunks {
    /// Takes the data of one server-sent event.
    pub(crate) fn add(&mut self, data: &str) {
        self.done |= data.trim() == "[DONE]";
        let Ok(chunk) = serde_json::from_str::<Value>(data) else { return };
        let (choice, usage) = (&chunk["choices"][0], &chunk["usage"]);
        self.has_choices |= chunk["choices"].is_array();
        let delta = &choice["delta"];
        self.text += text(&delta["content"]);
        // Mistral sends its content as a list of parts.
        self.text.extend(items(&delta["content"]).map(|part| text(&part["text"])));
        self.reasoning += delta["reasoning_content"].as_str().unwrap_or(text(&delta["reasoning"]));
        items(&delta["tool_calls"]).for_each(|part| self.add_to_call(part));
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            self.finish = Some(reason.into());
        }
        self.usage.input = usage["prompt_tokens"].as_u64().unwrap_or(self.usage.input);
        self.usage.output = usage["completion_tokens"].as_u64().unwrap_or(self.usage.output);
        // The second is DeepSeek's.
        let cached = usage["prompt_tokens_details"]["cached_tokens"]
            .as_u64()
            .or(usage["prompt_cache_hit_tokens"].as_u64());
        self.usage.cached = cached.unwrap_or(self.usage.cached);
    }

    fn add_to_call(&mut self, part: &Value) {
        let (index, id, function) = (part["index"].as_u64(), text(&part["id"]), &part["function"]);
        let name = text(&function["name"]);
        // A part that brings a name and no known id starts a call, whatever its index.
        let continues = |call: &Call| {
            let same = name.is_empty() || call.name.is_empty() || (!id.is_empty() && call.id == id);
            same && (index.is_none() || call.index == index)
        };
        let place = self.calls.iter().rposition(continues).unwrap_or_else(|| {
            self.calls.push(Call { index, id: id.into(), ..Call::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[place];
        if !name.is_empty() {
            call.name = name.into();
        }
        match &function["arguments"] {
            whole @ Value::Object(_) => call.arguments = whole.to_string(),
            piece => call.arguments += text(piece),
        }
    }

    /// The reply and the server's reason for ending it, unless the stream broke off.
    pub(crate) fn finish(self, request: usize) -> Option<(Reply, Option<String>)> {
        let call = |(place, call): (usize, Call)| ToolCall {
            id: if call.id.is_empty() { format!("call_{request}_{place}") } else { call.id },
            name: call.name,
            arguments: match call.arguments.trim() {
                "" => Value::Object(serde_json::Map::new()),
                json => serde_json::from_str(json).unwrap_or_else(|_| json.into()),
            },
        };
        let reasoning = Some(self.reasoning).filter(|it| !it.is_empty());
        let reply = Reply {
            text: self.text,
            calls: self.calls.into_iter().enumerate().map(call).collect(),
            thoughts: reasoning.map(Thought::Reasoning).into_iter().collect(),
            cut: false,
            usage: self.usage,
        };
        (self.done || self.finish.is_some()).then_some((reply, self.finish))
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn calls_are_told_apart_however_they_are_numbered() {
        let start = |index: Value, id: &str, name| json!({"index": index, "id": id, "function": {"name": name, "arguments": "{\"k\":"}});
        let rest = |index: Value| json!({"index": index, "function": {"arguments": "1}"}});
        let whole =
            |id: &str, name| json!({"id": id, "function": {"name": name, "arguments": {"k": 1}}});
        let (zero, one, two, none) = (json!(0), json!(1), json!(2), Value::Null);
        for parts in [
            vec![
                start(one.clone(), "a", "A"),
                start(two.clone(), "b", "B"),
                rest(one.clone()),
                rest(two),
            ],
            vec![
                start(zero.clone(), "a", "A"),
                rest(zero.clone()),
                start(zero.clone(), "b", "B"),
                rest(zero.clone()),
            ],
            vec![
                start(zero.clone(), "a", "A"),
                rest(zero),
                start(one.clone(), "a", "B"),
                rest(one),
            ],
            vec![
                start(none.clone(), "", "A"),
                rest(none.clone()),
                start(none.clone(), "", "B"),
                rest(none),
            ],
            vec![whole("a", "A"), whole("b", "B")],
        ] {
            let mut chunks = Chunks::default();
            for part in &parts {
                chunks.add(&json!({"choices": [{"delta": {"tool_calls": [part]}}]}).to_string());
            }
            chunks.add("[DONE]");
            let calls = chunks.finish(1).unwrap().0.calls.into_iter();
            let calls: Vec<_> =
                calls.map(|call| format!("{} {}", call.name, call.arguments)).collect();
            assert_eq!(calls, [r#"A {"k":1}"#, r#"B {"k":1}"#], "{parts:?}");
        }
    }
}
