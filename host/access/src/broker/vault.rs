//! The secrets' values. They leave here only in requests to where they are bound.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use guildhall_policy::{Action, Denial, Rule, Secret, Url, Verdict};
use http::{HeaderValue, Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::redact::Redactor;
use super::{NetError, headers};
use crate::View;

pub(super) const IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// It has no `Debug`, so that no message can print it.
#[derive(Default)]
pub struct Vault {
    values: HashMap<String, String>,
    redactor: Option<Redactor>,
}

impl Vault {
    /// From each secret's name and its value, which is not empty.
    pub fn new(values: HashMap<String, String>) -> Self {
        Self { redactor: Redactor::new(values.values()), values }
    }

    /// What a member that holds the secret finds in its variable.
    pub(crate) fn shown(&self, secret: &Secret) -> Option<String> {
        let value = self.values.get(&secret.name)?;
        Some(if secret.reveal { value.clone() } else { secret.placeholder() })
    }

    /// It masks every member's secrets, since a server may tell one member what another sent.
    pub(super) fn redactor(&self) -> Option<&Redactor> {
        self.redactor.as_ref()
    }

    /// Puts the member's secrets in the place of their placeholders. Returns the path and query to
    /// ask for, and the names of the secrets that the request now carries.
    pub(super) fn swap<B>(
        &self,
        view: &View,
        request: &mut Request<B>,
        url: &Url,
    ) -> Result<(String, Vec<String>), NetError> {
        let (mut query, mut sent) = (url.query().map(String::from), Vec::new());
        for secret in view.rights().secrets() {
            let (Some(value), Some(shown)) = (self.values.get(&secret.name), self.shown(secret))
            else {
                continue;
            };
            let in_headers = request.headers().values().any(|it| replace(it, &shown, "").is_some());
            let in_query = url
                .query()
                .is_some_and(|it| percent_decode_str(it).decode_utf8_lossy().contains(&shown));
            if !in_headers && !in_query {
                continue;
            }
            if secret.is_bound() && !headers::methods(request).all(|it| secret.may_go(&it, url)) {
                let denied = view.record(unbound(view, secret, url));
                // A placeholder is harmless, so the request goes on with it.
                if secret.reveal { return Err(denied.into()) } else { continue }
            }
            if !secret.reveal {
                for header in request.headers_mut().values_mut() {
                    let Some(swapped) = replace(header, &shown, value) else { continue };
                    let invalid =
                        |_| NetError::Invalid(format!("{} cannot go in a header", secret.name));
                    *header = HeaderValue::try_from(swapped).map_err(invalid)?;
                    header.set_sensitive(true);
                }
            }
            if in_query && secret.query && !secret.reveal {
                query = query.map(|it| {
                    it.replace(&shown, &utf8_percent_encode(value, IN_QUERY).to_string())
                });
            } else if in_query && !secret.reveal {
                let fix = Some(format!("put `query = true` under [secret.{}]", secret.name));
                view.record(Denial {
                    fix,
                    ..denial(view, secret, url, "it goes in headers alone")
                });
            }
            if in_headers || secret.query || secret.reveal {
                sent.push(secret.name.clone());
            }
        }
        Ok((query.map_or(url.path().into(), |query| format!("{}?{query}", url.path())), sent))
    }
}

/// A header with `to` in the place of `from`, if it holds that, plainly or in Basic credentials.
fn replace(header: &HeaderValue, from: &str, to: &str) -> Option<String> {
    let text = str::from_utf8(header.as_bytes()).ok()?;
    if text.contains(from) {
        return Some(text.replace(from, to));
    }
    let (scheme, encoded) =
        text.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    let credentials = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let swapped = BASE64_STANDARD.encode(credentials.replace(from, to));
    credentials.contains(from).then(|| format!("{scheme} {swapped}"))
}

fn unbound(view: &View, secret: &Secret, url: &Url) -> Denial {
    let plain = denial(view, secret, url, "its `to` does not cover this method");
    match view.verdict(&plain.action) {
        Verdict::Deny(denial) => *denial,
        _ => plain,
    }
}

fn denial(view: &View, secret: &Secret, url: &Url, why: &str) -> Denial {
    let action = Action::Secret { name: secret.name.clone(), to: Some(url.without_query()) };
    view.rights().denial(action, Rule { origin: secret.origin.clone(), text: why.into() })
}
