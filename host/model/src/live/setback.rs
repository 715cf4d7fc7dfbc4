//! What a failed attempt means, and whether another can help.

use std::error::Error;
use std::time::Duration;

use reqwest::header::HeaderMap;

use super::Live;
use crate::ModelError;

pub(super) const RETRIES: u32 = 5;
/// A wrong address is likelier than a server that is about to come back.
pub(super) const RETRIES_IF_UNREACHABLE: u32 = 1;

const LONGEST_DETAIL: usize = 400;

pub(super) struct Setback {
    pub(super) error: ModelError,
    pub(super) retries: u32,
    /// The wait that the server asked for.
    pub(super) wait: Option<Duration>,
}

impl Setback {
    pub(super) fn new(error: ModelError, retries: u32) -> Self {
        Self { error, retries, wait: None }
    }
}

impl Live {
    pub(super) fn explain(&self, error: &genai::Error) -> Setback {
        use genai::Error::{ChatResponse, HttpError, WebModelCall, WebStream};
        let url = self.shown_url.clone();
        let transport = |error: &(dyn Error + 'static)| {
            let detail = self.redact(&root_cause(error));
            match error.downcast_ref().is_some_and(reqwest::Error::is_connect) {
                true => {
                    (ModelError::Unreachable { url: url.clone(), detail }, RETRIES_IF_UNREACHABLE)
                }
                false => (ModelError::Failing { url: url.clone(), detail }, RETRIES),
            }
        };
        let (explained, retries) = match error {
            WebStream { error, .. } => match error.downcast_ref() {
                Some(inner) => return self.explain(inner),
                None => transport(error.as_ref()),
            },
            WebModelCall { webc_error: genai::webc::Error::Reqwest(error), .. } => transport(error),
            HttpError { status, body, .. } => {
                let detail = self.redact(&format!("{status}: {}", server_message(body)));
                match status.as_u16() {
                    401 | 403 => (
                        ModelError::Unauthorized {
                            url,
                            variable: self.key_variable.clone(),
                            detail,
                        },
                        0,
                    ),
                    402 => (ModelError::Unpaid { url, detail }, 0),
                    300..=399 | 404 | 405 => (ModelError::NotFound { url, detail }, 0),
                    408 | 409 | 429 | 500.. => (ModelError::Failing { url, detail }, RETRIES),
                    _ => (ModelError::Rejected(detail), 0),
                }
            }
            // Gateways answer 200 and then put the provider's refusal in the stream.
            ChatResponse { body, .. } => {
                let detail = self.redact(&server_message(&body.to_string()));
                let error = body.get("error").unwrap_or(body);
                match error["code"].as_u64() {
                    Some(402) => (ModelError::Unpaid { url, detail }, 0),
                    Some(400 | 413) => (ModelError::Rejected(detail), 0),
                    _ if error["type"] == "invalid_request_error" => {
                        (ModelError::Rejected(detail), 0)
                    }
                    _ => (ModelError::Failing { url, detail }, RETRIES),
                }
            }
            // One of the others goes on to print the whole request.
            other => {
                let detail = self.redact(other.to_string().lines().next().unwrap_or_default());
                (ModelError::Failing { url, detail }, RETRIES_IF_UNREACHABLE)
            }
        };
        Setback { error: explained, retries, wait: error.headers().and_then(retry_after) }
    }

    /// Servers quote a key that they refuse.
    pub(super) fn redact(&self, detail: &str) -> String {
        let detail =
            self.key.as_ref().map_or_else(|| detail.into(), |key| detail.replace(key, "[key]"));
        detail
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(LONGEST_DETAIL)
            .collect()
    }
}

/// `Retry-After` is seconds or a date. OpenAI sends milliseconds beside it.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let scaled = |name, scale: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * scale).ok()
    };
    let until = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header("retry-after")?)
            .ok()?;
        Some(date.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    };
    scaled("retry-after-ms", 0.001).or_else(|| scaled("retry-after", 1.0)).or_else(until)
}

fn server_message(body: &str) -> String {
    let json: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
    json["error"]["message"].as_str().or(json["message"].as_str()).unwrap_or(body).into()
}

pub(super) fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
