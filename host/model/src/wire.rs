//! Between our conversation and genai's.

use genai::chat::{self, ChatMessage, ChatRequest, ContentPart, MessageContent, StreamEnd};
use serde_json::json;

use crate::conversation::Thought;
use crate::{Message, Reply, Request, ToolCall, Usage};

/// With `marks_cache`, the provider is asked to keep the whole request for the next.
pub(crate) fn request(request: &Request<'_>, marks_cache: bool) -> ChatRequest {
    let mut messages: Vec<ChatMessage> = Vec::new();
    for message in request.messages {
        match message {
            Message::User { text } => messages.push(ChatMessage::user(text.as_str())),
            // Providers refuse an empty message.
            Message::Assistant(reply) if reply.text.trim().is_empty() && reply.calls.is_empty() => {
            }
            Message::Assistant(reply) => messages.push(ChatMessage::assistant(content(reply))),
            Message::Tool(result) => {
                let response = chat::ToolResponse::new(&result.id, &result.text);
                // Anthropic wants all the results of one reply in one message.
                match messages.last_mut().filter(|last| last.role == chat::ChatRole::Tool) {
                    Some(last) => last.content.push(response),
                    None => messages.push(response.into()),
                }
            }
        }
    }
    if let Some(last) = messages.pop_if(|_| marks_cache) {
        messages.push(last.with_options(chat::CacheControl::Ephemeral));
    }
    let tools = request.tools.iter().map(|tool| {
        chat::Tool::new(tool.name.as_str())
            .with_description(&tool.description)
            .with_schema(tool.parameters.clone())
    });
    let bare = ChatRequest::new(messages).with_system(request.system);
    // Some servers refuse an empty list.
    if request.tools.is_empty() { bare } else { bare.with_tools(tools) }
}

fn content(reply: &Reply) -> MessageContent {
    let thoughts = reply.thoughts.iter().map(|thought| match thought {
        Thought::Reasoning(text) => ContentPart::ReasoningContent(text.clone()),
        Thought::Signature(text) => ContentPart::ThoughtSignature(text.clone()),
    });
    let text = (!reply.text.trim().is_empty()).then(|| ContentPart::Text(reply.text.clone()));
    let calls = reply.calls.iter().map(|call| {
        ContentPart::ToolCall(chat::ToolCall {
            call_id: call.id.clone(),
            fn_name: call.name.clone(),
            // Servers refuse a history in which arguments are not an object.
            fn_arguments: if call.arguments.is_object() {
                call.arguments.clone()
            } else {
                json!({})
            },
            thought_signatures: None,
        })
    });
    MessageContent::from_parts(thoughts.chain(text).chain(calls).collect::<Vec<_>>())
}

/// The reply, and the provider's reason for ending it.
pub(crate) fn reply(end: StreamEnd) -> (Reply, Option<String>) {
    let tokens = |count: Option<i32>| count.and_then(|count| count.try_into().ok()).unwrap_or(0);
    let usage = end.captured_usage.unwrap_or_default();
    let cached = tokens(usage.prompt_tokens_details.and_then(|details| details.cached_tokens));
    let usage = Usage {
        input: tokens(usage.prompt_tokens),
        output: tokens(usage.completion_tokens),
        cached,
    };
    let mut reply = Reply { usage, ..Reply::default() };
    for part in end.captured_content.map(MessageContent::into_parts).unwrap_or_default() {
        match part {
            ContentPart::Text(text) => reply.text += &text,
            ContentPart::ReasoningContent(text) => reply.thoughts.push(Thought::Reasoning(text)),
            ContentPart::ThoughtSignature(text) => reply.thoughts.push(Thought::Signature(text)),
            ContentPart::ToolCall(call) => reply.calls.push(ToolCall {
                id: call.call_id,
                name: call.fn_name,
                arguments: if call.fn_arguments.is_null() { json!({}) } else { call.fn_arguments },
            }),
            _ => {}
        }
    }
    (reply, end.captured_stop_reason.map(|reason| reason.raw().into()))
}
