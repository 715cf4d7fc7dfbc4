//! WebFetch and WebSearch. Both go through the member's broker.

mod page;
mod provider;

use std::time::Duration;

use futures::StreamExt;
use guildhall_access::{Body, NetError, View};
use guildhall_policy::Url;
use http::header::{CONTENT_TYPE, LOCATION};
use serde::Deserialize;
use serde_json::Value;

pub use self::provider::{SearchKind, SearchProvider};
use super::{Call, ToolError, ToolResult, arguments};
use crate::Halt;

const MOST_REDIRECTS: usize = 10;
const LARGEST_BODY: usize = 10 << 20;
/// In characters. A longer page comes in parts.
const PART: usize = 50_000;
/// For a whole call, apart from waits for approval.
const LONGEST: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
struct Fetch {
    url: String,
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize)]
struct Search {
    query: String,
    #[serde(default)]
    allowed_domains: Vec<String>,
    #[serde(default)]
    blocked_domains: Vec<String>,
}

impl Call<'_> {
    pub(super) async fn web_fetch(&self, input: &Value) -> ToolResult {
        let Fetch { url, offset } = arguments::parse(input)?;
        let scheme = if url.contains("://") { "" } else { "https://" };
        let (url, text) = in_time(
            self.view(),
            fetch(self.view(), Url::parse(&format!("{scheme}{}", url.trim()))?),
        )
        .await?;
        let mut characters = text.chars().skip(offset);
        let part: String = characters.by_ref().take(PART).collect();
        Ok(match characters.count() {
            0 if part.trim().is_empty() => {
                format!("{url} has no text there. It may need a browser's scripts.")
            }
            0 => format!("{url}\n\n{part}"),
            more => format!(
                "{url}\n\n{part}\n\n[{more} more characters. Fetch it with offset {} for those.]",
                offset + PART
            ),
        })
    }

    pub(super) async fn web_search(&self, input: &Value) -> ToolResult {
        let Search { query, allowed_domains, blocked_domains } = arguments::parse(input)?;
        let provider = self
            .agent
            .services
            .search
            .as_ref()
            .ok_or_else(|| String::from("there is no search provider"))?;
        let body = in_time(self.view(), async {
            let (head, body) =
                self.view().search(&query, provider.request(&query)?).await?.into_parts();
            match head.status {
                status if status.is_success() => read(body).await,
                status => Err(format!("the search provider answered {status}").into()),
            }
        });
        let mut hits = provider.hits(&body.await?)?;
        let is_in = |url: &str, domains: &[String]| {
            let host = Url::parse(url).map(|url| format!(".{}", url.host())).unwrap_or_default();
            domains.iter().any(|domain| host.ends_with(&format!(".{}", domain.to_lowercase())))
        };
        hits.retain(|hit| {
            (allowed_domains.is_empty() || is_in(&hit.url, &allowed_domains))
                && !is_in(&hit.url, &blocked_domains)
        });
        let entries: Vec<_> =
            (1..).zip(hits).map(|(number, hit)| format!("{number}. {hit}")).collect();
        Ok(if entries.is_empty() { "Nothing was found.".into() } else { entries.join("\n\n") })
    }
}

/// Where the page is in the end, and its text. Each hop is judged.
async fn fetch(view: &View, mut url: Url) -> Result<(Url, String), ToolError> {
    for _ in 0..=MOST_REDIRECTS {
        let (head, body) = view.fetch(&url).await?.into_parts();
        let header = |name| {
            head.headers
                .get(name)
                .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        if let Some(next) = header(LOCATION).filter(|_| head.status.is_redirection()) {
            url = url.join(&next)?;
            continue;
        }
        if !head.status.is_success() {
            return Err(format!("{url} answered {}", head.status).into());
        }
        let (kind, bytes, base) =
            (header(CONTENT_TYPE).unwrap_or_default(), read(body).await?, url.clone());
        let text =
            tokio::task::spawn_blocking(move || page::text(&bytes, &kind.to_lowercase(), base))
                .await;
        return Ok((url, text.map_err(|error| Halt::Host(error.to_string()))??));
    }
    Err(format!("it redirects more than {MOST_REDIRECTS} times").into())
}

async fn read(mut body: Body) -> Result<Vec<u8>, ToolError> {
    let mut bytes = Vec::new();
    while let Some(part) = body.next().await {
        bytes.extend(part?);
        if bytes.len() > LARGEST_BODY {
            return Err(format!("the response is larger than {} MiB", LARGEST_BODY >> 20).into());
        }
    }
    Ok(bytes)
}

async fn in_time<T>(
    view: &View,
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    tokio::select! {
        done = work => done,
        () = view.stopwatch().run_for(LONGEST.min(view.rights().limits().time())) => Err(NetError::TimedOut.into()),
    }
}

impl From<NetError> for ToolError {
    fn from(error: NetError) -> Self {
        Self::Failed(error.to_string())
    }
}
