//! Who is let in, and what a browser may do with a response.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::Shared;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Another site can send a browser here, and can point a name of its own at loopback. Another
/// program of the machine, a guest included, can dial the port. None of them has the token.
pub(crate) async fn guard(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    let (headers, own) = (
        request.headers(),
        [shared.address.to_string(), format!("localhost:{}", shared.address.port())],
    );
    let host = own.iter().find(|own| headers.get_all(HOST).iter().eq([own.as_str()]));
    let is_own = host.is_some_and(|host| {
        headers.get_all(ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
    });
    // Comparing keyed hashes tells nothing by its time.
    let (token, keys) =
        (request.uri().path().get(..shared.root.len()).unwrap_or_default(), RandomState::new());
    let mut response = match (
        is_own,
        keys.hash_one(token) == keys.hash_one(&*shared.root) && token == shared.root,
    ) {
        (true, true) => next.run(request).await,
        (true, false) => {
            (StatusCode::UNAUTHORIZED, "Open the address that `guildhall serve` printed.\n")
                .into_response()
        }
        (false, _) => {
            (StatusCode::FORBIDDEN, "The request comes from another site.\n").into_response()
        }
    };
    let usual = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in usual {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
