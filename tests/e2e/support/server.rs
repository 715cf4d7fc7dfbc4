//! A scripted model behind a real HTTP server on loopback. It speaks OpenAI's and Anthropic's
//! streaming formats, by the path that it is asked on.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Asked>>>,
}

#[derive(Clone)]
pub(crate) struct Asked {
    pub(crate) path: String,
    pub(crate) headers: String,
    pub(crate) body: Value,
    pub(crate) system: String,
    pub(crate) member: String,
    /// One more than the replies that the member has had.
    pub(crate) turn: usize,
}

pub(crate) enum Answer {
    Reply {
        text: String,
        calls: Vec<(String, String)>,
    },
    /// Server-sent events, exactly as given.
    Events(Vec<String>),
    Status {
        code: u16,
        headers: String,
        body: String,
    },
}

pub(crate) fn say(text: &str) -> Answer {
    Answer::Reply { text: text.into(), calls: Vec::new() }
}

pub(crate) fn call(name: &str, arguments: Value) -> Answer {
    calls([(name, arguments)])
}

pub(crate) fn calls<const N: usize>(calls: [(&str, Value); N]) -> Answer {
    Answer::Reply {
        text: String::new(),
        calls: calls.map(|(name, it)| (name.into(), it.to_string())).into(),
    }
}

impl Asked {
    fn contents(&self, role: &str) -> Vec<String> {
        let messages = self.body["messages"].as_array().unwrap().iter();
        let text = |message: &Value| message["content"].as_str().unwrap_or_default().into();
        messages.filter(|message| message["role"] == role).map(text).collect()
    }

    /// Every tool result so far.
    pub(crate) fn results(&self) -> Vec<String> {
        self.contents("tool")
    }

    /// All the mail so far.
    pub(crate) fn mail(&self) -> String {
        self.contents("user").join("\n")
    }

    /// The last letters or tool result.
    pub(crate) fn latest(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"]
            .as_str()
            .unwrap_or_default()
    }

    pub(crate) fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
    }
}

impl Server {
    pub(crate) fn start(script: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let server = Self::forgetful(move |asked| {
            log.lock().unwrap().push(asked.clone());
            script(asked)
        });
        Self { requests, ..server }
    }

    /// It keeps no requests.
    pub(crate) fn forgetful(script: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, script) =
            (format!("http://{}/v1", listener.local_addr().unwrap()), Arc::new(script));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let script = script.clone();
                thread::spawn(move || {
                    let Some(asked) = read(&mut stream) else { return };
                    drop(stream.write_all(respond(&asked, script(&asked)).as_bytes()));
                });
            }
        });
        Self { url, requests: Arc::default() }
    }

    pub(crate) fn requests(&self) -> Vec<Asked> {
        self.requests.lock().unwrap().clone()
    }

    /// The member's last request, which holds all that it has been told.
    pub(crate) fn last(&self, member: &str) -> Asked {
        self.requests().into_iter().rfind(|asked| asked.member == member).unwrap()
    }
}

fn read(stream: &mut TcpStream) -> Option<Asked> {
    let (mut bytes, mut buffer) = (Vec::new(), [0; 1 << 16]);
    loop {
        let length = stream.read(&mut buffer).ok().filter(|length| *length > 0)?;
        bytes.extend(&buffer[..length]);
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = request.parse(&bytes).unwrap() else { continue };
        let whole = Some(&bytes[start..]).filter(|body| body.ends_with(b"}"));
        let Some(Ok(body)) = whole.map(serde_json::from_slice::<Value>) else { continue };
        let system =
            body["system"].as_str().or(body["messages"][0]["content"].as_str())?.to_owned();
        let replies = body["messages"].as_array()?.iter().filter(|it| it["role"] == "assistant");
        return Some(Asked {
            path: request.path?.into(),
            headers: String::from_utf8_lossy(&bytes[..start]).into(),
            member: system.split('`').nth(1)?.into(),
            turn: replies.count() + 1,
            system,
            body,
        });
    }
}

fn respond(asked: &Asked, answer: Answer) -> String {
    let stream = |events: Vec<String>| {
        (200, "content-type: text/event-stream\r\n".into(), events.join("\n\n") + "\n\n")
    };
    let (code, headers, body) = match answer {
        Answer::Status { code, headers, body } => (code, headers, body),
        Answer::Events(events) => stream(events),
        Answer::Reply { text, calls } if asked.path.ends_with("/messages") => {
            stream(anthropic(asked, &text, &calls))
        }
        Answer::Reply { text, calls } => stream(openai(asked, &text, &calls)),
    };
    format!(
        "HTTP/1.1 {code} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}

/// Real servers split text and arguments anywhere.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn openai(asked: &Asked, text: &str, calls: &[(String, String)]) -> Vec<String> {
    let mut deltas = Vec::from(halves(text).map(|half| json!({"content": half})));
    for (index, (name, arguments)) in calls.iter().enumerate() {
        let ([start, rest], id) = (halves(arguments), format!("call_{}_{index}", asked.turn));
        deltas.push(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": start}}]}));
        deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": rest}}]}));
    }
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([
        json!({"choices": [{"delta": {}, "finish_reason": if calls.is_empty() { "stop" } else { "tool_calls" }}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}),
    ]);
    chunks.map(|chunk| format!("data: {chunk}")).chain(["data: [DONE]".into()]).collect()
}

fn anthropic(asked: &Asked, text: &str, calls: &[(String, String)]) -> Vec<String> {
    let text = (
        json!({"type": "text", "text": ""}),
        halves(text).map(|it| json!({"type": "text_delta", "text": it})),
    );
    let uses = calls.iter().enumerate().map(|(index, (name, arguments))| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{}_{index}", asked.turn), "name": name, "input": {}});
        (block, halves(arguments).map(|it| json!({"type": "input_json_delta", "partial_json": it})))
    });
    let mut events =
        vec![json!({"type": "message_start", "message": {"usage": {"input_tokens": 100}}})];
    for (index, (block, deltas)) in [text].into_iter().chain(uses).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}));
    events.push(json!({"type": "message_stop"}));
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}", event["type"].as_str().unwrap()))
        .collect()
}
