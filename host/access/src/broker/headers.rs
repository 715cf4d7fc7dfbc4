//! A request's headers must not tell the server anything other than what was judged.

use guildhall_policy::{Action, Url};
use http::header::{ACCEPT_ENCODING, HOST, IF_RANGE, RANGE};
use http::{HeaderMap, HeaderValue, Request};

use super::NetError;
use crate::View;

/// These concern one connection, which is the broker's.
const HOP_BY_HOP: [&str; 11] = [
    "connection",
    "expect",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

const OTHER_METHOD: [&str; 3] = ["x-http-method", "x-http-method-override", "x-method-override"];
const OTHER_HOST: [&str; 3] = ["host", "x-forwarded-host", "x-host"];
const OTHER_PATH: [&str; 2] = ["x-original-url", "x-rewrite-url"];

/// Each thing that a server could take the request for.
pub(super) fn actions<B>(
    view: &View,
    request: &Request<B>,
    url: &Url,
) -> Result<Vec<Action>, NetError> {
    let values = |names: &'static [&'static str]| {
        let values = names.iter().flat_map(|name| request.headers().get_all(*name));
        values.map(|value| String::from_utf8_lossy(value.as_bytes()))
    };
    let action = |method: &str| Action::Request {
        method: method.trim().to_ascii_uppercase(),
        url: url.clone(),
    };
    let own = action(request.method().as_str());
    let scheme = if url.is_https() { "https" } else { "http" };
    let is_own = |host: &str| {
        Url::parse(&format!("{scheme}://{host}")).is_ok_and(|it| it.authority() == url.authority())
    };
    if values(&OTHER_HOST).any(|host| !is_own(&host)) || values(&OTHER_PATH).next().is_some() {
        return Err(view.forbid(own, "a header names another host or path").into());
    }
    Ok(methods(request).map(|method| action(&method)).collect())
}

/// The request's own method, and each that a header asks the server to take in its place.
pub(super) fn methods<B>(request: &Request<B>) -> impl Iterator<Item = String> {
    let others = OTHER_METHOD.iter().flat_map(|name| request.headers().get_all(*name));
    let others =
        others.map(|value| String::from_utf8_lossy(value.as_bytes()).trim().to_ascii_uppercase());
    [request.method().to_string()].into_iter().chain(others)
}

/// Makes the request fit to send. `target` is its path and query.
pub(super) fn prepare<B>(
    request: &mut Request<B>,
    url: &Url,
    target: &str,
    redacts: bool,
    carries_secret: bool,
) -> Result<(), NetError> {
    let invalid =
        || NetError::Invalid("the URL is too long, or holds what HTTP does not allow".into());
    *request.uri_mut() = target.parse().map_err(|_| invalid())?;
    let mut headers =
        HeaderMap::from_iter([(HOST, url.authority().parse().map_err(|_| invalid())?)]);
    let own = request.headers_mut();
    strip_hop_by_hop(own);
    OTHER_HOST.iter().for_each(|name| drop(own.remove(*name)));
    if redacts {
        own.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }
    // An echo that is fetched a few bytes at a time would not be recognised.
    if carries_secret {
        own.remove(RANGE);
        own.remove(IF_RANGE);
    }
    headers.extend(own.drain());
    *own = headers;
    Ok(())
}

pub(super) fn strip_hop_by_hop(headers: &mut HeaderMap) {
    HOP_BY_HOP.iter().for_each(|name| drop(headers.remove(*name)));
}
