//! What a member is given of a response: no more than its limit, and no secret.

use std::io::{self, ErrorKind};
use std::time::Duration;

use async_compression::tokio::bufread::{GzipDecoder, ZlibDecoder};
use bytes::Bytes;
use futures::{StreamExt, stream};
use guildhall_policy::Limit;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue, Response};
use tokio_util::io::{ReaderStream, StreamReader};

use super::redact::Redactor;
use super::{Body, NetError, headers};
use crate::{AuditEvent, View};

pub(super) fn receive(
    view: &View,
    response: Response<Body>,
    is_head: bool,
    decodes: bool,
    timeout: Option<Duration>,
) -> Result<Response<Body>, NetError> {
    let (mut head, body) = response.into_parts();
    let mut body = timed(body, timeout.unwrap_or(Duration::MAX));
    let redactor = view.context().broker.vault.redactor();
    let is_empty = is_head
        || [204, 304].contains(&head.status.as_u16())
        || head.headers.get(CONTENT_LENGTH).is_some_and(|length| length == "0");
    if (decodes || redactor.is_some()) && !is_empty {
        body = decoded(&mut head.headers, body).ok_or_else(|| {
            let cannot = if decodes { "read" } else { "checked for secrets" };
            let message = format!("a response's encoding cannot be {cannot}");
            view.trail().push(AuditEvent::Fault { message: message.clone() });
            NetError::Failed(io::Error::other(message))
        })?;
    }
    if let Some(redactor) = redactor {
        head.headers = masked(redactor, &head.headers);
        body = redacted(redactor, body);
    }
    headers::strip_hop_by_hop(&mut head.headers);
    head.extensions.clear();
    Ok(Response::from_parts(head, capped(view, body)))
}

/// Ends with an error at `limits.transfer`.
pub(super) fn capped(view: &View, body: Body) -> Body {
    let (view, mut left) = (view.clone(), view.rights().limits().get(Limit::Transfer));
    let count = move |part: io::Result<Bytes>| {
        let part = part?;
        left = left.checked_sub(part.len() as u64).ok_or_else(|| view.exceeded(Limit::Transfer))?;
        Ok(part)
    };
    body.map(count).boxed()
}

fn timed(body: Body, timeout: Duration) -> Body {
    let next = move |mut body: Body| async move {
        let part = tokio::time::timeout(timeout, body.next()).await;
        Some((part.unwrap_or(Some(Err(ErrorKind::TimedOut.into())))?, body))
    };
    stream::unfold(body, next).boxed()
}

/// A server may compress although it was asked not to. There is no body for a coding that is not known.
fn decoded(headers: &mut HeaderMap, body: Body) -> Option<Body> {
    let values = [CONTENT_ENCODING, TRANSFER_ENCODING].map(|name| headers.get_all(name));
    let values =
        values.iter().flatten().map(|it| String::from_utf8_lossy(it.as_bytes()).to_lowercase());
    let values = values.collect::<Vec<_>>().join(",");
    let codings =
        values.split(',').map(str::trim).filter(|it| !["", "identity", "chunked"].contains(it));
    let body = match codings.collect::<Vec<_>>()[..] {
        [] => return Some(body),
        ["gzip" | "x-gzip"] => {
            let mut decoder = GzipDecoder::new(StreamReader::new(body));
            decoder.multiple_members(true);
            ReaderStream::with_capacity(decoder, 64 << 10).boxed()
        }
        ["deflate"] => {
            ReaderStream::with_capacity(ZlibDecoder::new(StreamReader::new(body)), 64 << 10).boxed()
        }
        _ => return None,
    };
    headers.remove(CONTENT_ENCODING);
    headers.remove(CONTENT_LENGTH);
    Some(body)
}

fn masked(redactor: &Redactor, headers: &HeaderMap) -> HeaderMap {
    let clean =
        headers.iter().filter(|(name, _)| !redactor.mask(&mut name.as_str().as_bytes().to_vec()));
    let masked = clean.filter_map(|(name, value)| {
        let mut value = value.as_bytes().to_vec();
        redactor.mask(&mut value);
        Some((name.clone(), HeaderValue::from_bytes(&value).ok()?))
    });
    masked.collect()
}

/// After an error, what was held back is not given out.
fn redacted(redactor: &Redactor, body: Body) -> Body {
    let parts = stream::try_unfold(Some((redactor.start_stream(), body)), |state| async move {
        let Some((mut redacted, mut body)) = state else { return Ok(None) };
        let Some(part) = body.next().await else { return Ok(Some((redacted.finish(), None))) };
        Ok(Some((redacted.push(&part?), Some((redacted, body)))))
    });
    parts.filter(|part| std::future::ready(!part.as_ref().is_ok_and(Bytes::is_empty))).boxed()
}
