//! Streams replies from a provider, and tries again where that can help.

mod setback;

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatStreamEvent, StopReason};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use serde_json::{Map, Value};
use url::Url;

use self::setback::{RETRIES, RETRIES_IF_UNREACHABLE, Setback, root_cause};
use crate::chunks::Chunks;
use crate::{ModelError, ModelName, Reply, Request, Update, wire};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A model may think for minutes before its first word.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(600);

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Parts of the reasons with which servers end a reply that they could not finish.
const GAVE_UP: [&str; 4] = ["abort", "error", "insufficient", "timeout"];

/// One for all runs, since each would hold the system's certificates and connections of its own.
static CLIENT: LazyLock<Result<Client, String>> = LazyLock::new(|| {
    // A redirect would carry `x-api-key` to another host.
    let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let http = http.connect_timeout(CONNECT_TIMEOUT).read_timeout(SILENCE_TIMEOUT).build();
    let client = Client::builder().with_reqwest(http.map_err(|error| root_cause(&error))?).build();
    client.map_err(|error| root_cause(&error))
});

/// How the operator has set a model up.
pub struct Connection {
    pub model: ModelName,
    pub base_url: Option<String>,
    /// The variable that the key is taken from, for messages, and its value.
    pub key_variable: Option<String>,
    pub key: Option<String>,
    /// More fields for each request's body, such as `temperature`.
    pub extra: Map<String, Value>,
    /// In tokens.
    pub context_window: u64,
}

pub struct Live {
    client: &'static Client,
    target: ServiceTarget,
    model: ModelName,
    /// The endpoint without any credentials in it, for messages.
    shown_url: String,
    key_variable: String,
    key: Option<String>,
    extra: Map<String, Value>,
    pub(crate) context_window: u64,
}

impl Live {
    /// A server at `base_url` may need no key. The provider's own does, if it has keys at all.
    pub fn new(connection: Connection) -> Result<Self, ModelError> {
        let Connection { model, base_url, key_variable, key, mut extra, context_window } =
            connection;
        let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        match (&key, key_variable.clone()) {
            (None, Some(variable)) if base_url.is_none() => {
                return Err(ModelError::NoKey { variable });
            }
            (Some(key), Some(variable)) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(ModelError::BadKey { variable });
            }
            _ => {}
        }
        let unreachable = |detail| ModelError::Unreachable { url: model.to_string(), detail };
        let client = CLIENT.as_ref().map_err(|detail| unreachable(detail.clone()))?;
        // genai would read `qwen-max` as `qwen` at maximum effort. It gets a name with no such
        // ending, and each request puts the real one back.
        let disguise = if model.needs_disguise() { "-" } else { "" };
        extra.extend(model.needs_disguise().then(|| ("model".into(), model.name.as_str().into())));
        if !extra.is_empty()
            && matches!(model.adapter, AdapterKind::Ollama | AdapterKind::OllamaCloud)
        {
            return Err(ModelError::NoExtra);
        }
        let name = ModelIden::new(model.adapter, format!("{}{disguise}", model.name));
        let usual = client.resolve_service_target(name).now_or_never().and_then(Result::ok);
        let usual = usual.ok_or_else(|| unreachable("it has no usual address".into()))?;
        let url = endpoint(&model, base_url.as_deref().unwrap_or(usual.endpoint.base_url()))?;
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(url.as_str()),
            auth: AuthData::from_single(key.as_deref().unwrap_or("none")),
            model: usual.model,
        };
        let shown_url = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let key_variable = key_variable.unwrap_or_else(|| "a `key_variable`".into());
        Ok(Self { client, target, model, shown_url, key_variable, key, extra, context_window })
    }

    /// Where requests go.
    pub fn endpoint(&self) -> &str {
        &self.shown_url
    }

    pub(crate) async fn reply(
        &self,
        request: &Request<'_>,
        update: &(dyn Fn(Update) + Sync),
    ) -> Result<Reply, ModelError> {
        let mut attempt = 0;
        loop {
            let setback = match self.attempt(request, update).await {
                Ok(reply) => return Ok(reply),
                Err(setback) if attempt >= setback.retries => return Err(setback.error),
                Err(setback) => setback,
            };
            // Members that were refused together do not all come back together.
            let spread = 1.0 + (RandomState::new().hash_one(attempt) % 250) as f64 / 1000.0;
            let backoff = (FIRST_WAIT * 2u32.pow(attempt)).mul_f64(spread);
            let wait = setback.wait.unwrap_or(backoff).min(LONGEST_WAIT);
            if let ModelError::Failing { detail, .. } = setback.error {
                update(Update::Retrying { cause: detail, wait });
            }
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        update: &(dyn Fn(Update) + Sync),
    ) -> Result<Reply, Setback> {
        let chunks = Arc::new(Mutex::new(None::<Chunks>));
        let seen = chunks.clone();
        let mut options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_reasoning_content(true)
            .with_capture_tool_calls(true)
            .with_raw_frame_fn(move |_, frame| {
                if !frame.data.is_empty() {
                    let mut chunks = seen.lock().unwrap_or_else(PoisonError::into_inner);
                    chunks.get_or_insert_default().add(frame.data);
                }
            });
        options.extra_body = (!self.extra.is_empty()).then(|| self.extra.clone().into());
        // OpenAI's newer models cache nothing without a key. Other providers cache unasked.
        if matches!(self.model.adapter, AdapterKind::OpenAI | AdapterKind::OpenAIResp) {
            let mut hasher = DefaultHasher::new();
            request.system.hash(&mut hasher);
            options.prompt_cache_key = Some(format!("guildhall-{:016x}", hasher.finish()));
        }
        let response = self.client.exec_chat_stream(
            self.target.clone(),
            wire::request(request, self.model.adapter == AdapterKind::Anthropic),
            Some(&options),
        );
        let mut stream = response.await.map_err(|error| self.explain(&error))?.stream;
        let mut ended = None;
        while let Some(event) = stream.next().await {
            match event {
                Ok(ChatStreamEvent::Chunk(chunk)) => update(Update::Text(chunk.content)),
                Ok(ChatStreamEvent::End(end)) => ended = Some(wire::reply(end)),
                // genai takes `"error": null` for an error.
                Ok(_) | Err(genai::Error::ChatResponse { body: Value::Null, .. }) => {}
                Err(error) => return Err(self.explain(&error)),
            }
        }
        let chunks = chunks.lock().unwrap_or_else(PoisonError::into_inner).take();
        let url = self.shown_url.clone();
        let chunks =
            chunks.ok_or(Setback::new(ModelError::NoStream { url }, RETRIES_IF_UNREACHABLE))?;
        if chunks.has_choices {
            ended = chunks.finish(request.number);
        }
        self.conclude(ended)
    }

    /// A reply that the provider gave up on must not pass for a whole one.
    fn conclude(&self, ended: Option<(Reply, Option<String>)>) -> Result<Reply, Setback> {
        let failing = |detail| {
            Setback::new(ModelError::Failing { url: self.shown_url.clone(), detail }, RETRIES)
        };
        let (reply, reason) = ended.ok_or_else(|| failing("its stream broke off".into()))?;
        let reason = self.redact(&reason.unwrap_or_default());
        match (reason.as_str(), StopReason::from(reason.clone())) {
            ("model_context_window_exceeded", _) | (_, StopReason::ContentFilter(_)) => {
                Err(Setback::new(ModelError::Rejected(reason), 0))
            }
            (_, StopReason::MaxTokens(_)) => Ok(Reply { cut: true, ..reply }),
            (_, StopReason::ToolCall(_)) if reply.calls.is_empty() => {
                Err(failing("it sent none of its tool calls".into()))
            }
            (gave_up, _) if GAVE_UP.iter().any(|word| gave_up.contains(word)) => {
                Err(failing(format!("it stopped with `{reason}`")))
            }
            _ => Ok(reply),
        }
    }
}

/// The base URL as genai wants it, with a final slash. Anthropic's own clients take one without
/// `/v1`, so that is accepted too.
fn endpoint(model: &ModelName, base_url: &str) -> Result<Url, ModelError> {
    let url = Url::parse(base_url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.ok_or_else(|| ModelError::Url(base_url.into()))?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    let bare = model.adapter == AdapterKind::Anthropic && !path.ends_with("/v1");
    url.set_path(&format!("{path}{}/", if bare { "/v1" } else { "" }));
    Ok(url)
}
