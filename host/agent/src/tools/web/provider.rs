//! The search providers' requests and answers.

use std::fmt;

use guildhall_policy::Url;
use http::Request;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use serde::Deserialize;
use serde_json::{Value, json};

const MOST_HITS: usize = 10;
const LONGEST_SNIPPET: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchKind {
    Searxng,
    Brave,
    Tavily,
}

/// It has no `Debug`, so that no message can print the key.
#[derive(Clone)]
pub struct SearchProvider {
    pub kind: SearchKind,
    /// The service's root.
    pub url: Url,
    pub key: Option<String>,
}

pub(super) struct Hit {
    title: String,
    pub(super) url: String,
    snippet: String,
}

impl SearchProvider {
    pub(super) fn request(&self, query: &str) -> Result<Request<Option<Vec<u8>>>, String> {
        let path = if self.kind == SearchKind::Brave { "/res/v1/web/search" } else { "/search" };
        let url = self.url.join(&format!(
            "{}{path}",
            self.url.path().trim_end_matches('/').trim_end_matches(path)
        ))?;
        let (request, body) = match self.kind {
            SearchKind::Searxng => (
                Request::get(
                    url.with_parameter("q", query).with_parameter("format", "json").to_string(),
                ),
                None,
            ),
            SearchKind::Brave => (
                Request::get(
                    url.with_parameter("q", query)
                        .with_parameter("text_decorations", "false")
                        .to_string(),
                ),
                None,
            ),
            SearchKind::Tavily => (
                Request::post(url.to_string()).header(CONTENT_TYPE, "application/json"),
                Some(json!({ "query": query, "max_results": MOST_HITS }).to_string().into()),
            ),
        };
        let request = match (&self.key, self.kind) {
            (None, _) => request,
            (Some(key), SearchKind::Brave) => request.header("X-Subscription-Token", key),
            (Some(key), _) => request.header(AUTHORIZATION, format!("Bearer {key}")),
        };
        request
            .header(ACCEPT, "application/json")
            .body(body)
            .map_err(|error| format!("the search cannot be sent: {error}"))
    }

    pub(super) fn hits(&self, body: &[u8]) -> Result<Vec<Hit>, String> {
        let answer: Value =
            serde_json::from_slice(body).map_err(|_| "the search provider's answer is not JSON")?;
        let (results, snippet) = match self.kind {
            SearchKind::Brave => (&answer["web"]["results"], "description"),
            _ => (&answer["results"], "content"),
        };
        let hits = results.as_array().into_iter().flatten().filter_map(|result| {
            let text = |key: &str| {
                result[key].as_str().unwrap_or_default().chars().take(LONGEST_SNIPPET).collect()
            };
            Some(Hit {
                title: text("title"),
                url: result["url"].as_str()?.into(),
                snippet: text(snippet),
            })
        });
        Ok(hits.take(MOST_HITS).collect())
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}\n{}", self.title, self.url, self.snippet)
    }
}
