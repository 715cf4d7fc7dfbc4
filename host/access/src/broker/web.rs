//! The requests of WebFetch and WebSearch, which `web` governs. They carry no secret of a member's.

use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use guildhall_policy::{Action, Url};
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH, USER_AGENT};
use http::{HeaderValue, Request, Response};

use super::{Body, NetError, Sender, Timeouts};
use crate::View;

const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));
const TIMEOUTS: Timeouts =
    Timeouts { connect: PATIENCE, first_byte: PATIENCE, between_bytes: PATIENCE };
const AGENT: &str = concat!("Mozilla/5.0 (compatible; Guildhall/", env!("CARGO_PKG_VERSION"), ")");

impl View {
    /// One GET, whose body is decompressed. A redirect is another.
    pub async fn fetch(&self, url: &Url) -> Result<Response<Body>, NetError> {
        let mut request = Request::new(None);
        let wanted = HeaderValue::from_static("text/markdown, text/html;q=0.9, */*;q=0.8");
        request.headers_mut().insert(ACCEPT, wanted);
        self.send_as(
            Sender::Tool,
            &[Action::Fetch(url.clone())],
            introduced(request),
            url,
            TIMEOUTS,
        )
        .await
    }

    /// `request` puts `query` to the operator's provider.
    pub async fn search(
        &self,
        query: &str,
        mut request: Request<Option<Vec<u8>>>,
    ) -> Result<Response<Body>, NetError> {
        let url = Url::parse(&request.uri().to_string()).map_err(NetError::Invalid)?;
        if let Some(length) = request.body().as_ref().map(Vec::len) {
            request.headers_mut().insert(CONTENT_LENGTH, length.into());
        }
        let request =
            request.map(|body| body.map(|it| futures::stream::iter([Ok(Bytes::from(it))]).boxed()));
        self.send_as(
            Sender::Operator,
            &[Action::Search(query.into())],
            introduced(request),
            &url,
            TIMEOUTS,
        )
        .await
    }
}

fn introduced<B>(mut request: Request<B>) -> Request<B> {
    request.headers_mut().insert(USER_AGENT, HeaderValue::from_static(AGENT));
    request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    request
}
