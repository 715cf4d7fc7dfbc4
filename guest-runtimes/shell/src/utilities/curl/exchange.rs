//! One request and its response, through the host.

use std::sync::Arc;

use url::{Position, Url};

use super::report::Failure;
use super::request::Request;
use crate::reactor::Signal;
use crate::stream::Stream;
use crate::wasi::http::outgoing_handler;
use crate::wasi::http::types::{ErrorCode, Fields, IncomingBody, Method, OutgoingBody};
use crate::wasi::http::types::{OutgoingRequest, RequestOptions, Scheme};

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Arc<Stream>,
    /// Declared after its stream, which must be dropped first.
    _source: IncomingBody,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|it| it.1.as_str())
    }

    /// The status line and the headers. `wasi:http` keeps neither the server's own reason phrase
    /// nor the case of its names, so these are the usual ones.
    pub fn head(&self) -> String {
        let reason =
            http::StatusCode::from_u16(self.status).ok().and_then(|it| it.canonical_reason());
        let mut head = format!("HTTP/1.1 {} {}\r\n", self.status, reason.unwrap_or_default());
        for (name, value) in &self.headers {
            let words = name.split_inclusive('-').map(|it| it[..1].to_uppercase() + &it[1..]);
            head += &format!("{}: {value}\r\n", words.collect::<String>());
        }
        head + "\r\n"
    }
}

pub async fn send(request: &Request) -> Result<Response, Failure> {
    let invalid =
        |()| Failure::new(Failure::BAD_ARGUMENT, "the method, the URL or a header is not valid");
    let outgoing = prepare(request).map_err(invalid)?;
    let body = outgoing.body().map_err(invalid)?;
    let options = RequestOptions::new();
    let connect_timeout = request.connect_timeout.filter(|limit| !limit.is_zero());
    options.set_connect_timeout(connect_timeout.map(|it| it.as_nanos() as u64)).map_err(invalid)?;
    let failed = |code| failure(code, &request.url);
    let answer = outgoing_handler::handle(outgoing, Some(options)).map_err(failed)?;
    // A server may answer without reading the body, so the answer tells whether this went well.
    let upload = async {
        if let (Some(bytes), Ok(stream)) = (&request.body, body.write()) {
            drop(Stream::output(stream).write(bytes).await);
        }
        drop(OutgoingBody::finish(body, None));
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = upload => {}
        () = Signal::new(answer.subscribe()).ready() => {}
    }
    let response = answer.get().unwrap_or(Err(())).map_err(invalid)?.map_err(failed)?;
    let text = |(name, value): (String, Vec<u8>)| {
        (name.to_lowercase(), String::from_utf8_lossy(&value).into())
    };
    let headers = response.headers().entries().into_iter().map(text).collect();
    let source = response.consume().map_err(invalid)?;
    let body = Stream::input(source.stream().map_err(invalid)?);
    Ok(Response { status: response.status(), headers, body, _source: source })
}

fn prepare(Request { method, url, headers, body, .. }: &Request) -> Result<OutgoingRequest, ()> {
    let fields = Fields::new();
    for (name, value) in headers {
        fields.append(name, value.as_bytes()).map_err(drop)?;
    }
    // Without a length, even an empty body would be sent in chunks, which simple servers refuse.
    if body.is_some() || !matches!(method.as_str(), "GET" | "HEAD") {
        let length = body.as_ref().map_or(0, |body| body.len());
        fields.set("Content-Length", &[length.to_string().into()]).map_err(drop)?;
    }
    let request = OutgoingRequest::new(fields);
    request.set_method(&Method::Other(method.clone()))?;
    request.set_scheme(Some(if url.scheme() == "https" {
        &Scheme::Https
    } else {
        &Scheme::Http
    }))?;
    request.set_authority(Some(&url[Position::BeforeHost..Position::AfterPort]))?;
    request.set_path_with_query(Some(&url[Position::BeforePath..Position::AfterQuery]))?;
    Ok(request)
}

fn failure(code: ErrorCode, url: &Url) -> Failure {
    use ErrorCode::*;
    let (host, port) =
        (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
    let unconnected = |why| format!("Failed to connect to {host} port {port}: {why}");
    let (status, message) = match code {
        HttpRequestDenied => (Failure::NO_CONNECTION, unconnected("the policy does not allow it")),
        DnsError(_) | DnsTimeout => (Failure::NO_HOST, format!("Could not resolve host: {host}")),
        ConnectionRefused | DestinationUnavailable | DestinationNotFound => {
            (Failure::NO_CONNECTION, unconnected("Couldn't connect to server"))
        }
        ConnectionTimeout | ConnectionReadTimeout | HttpResponseTimeout => {
            (Failure::TIMED_OUT, "Connection timed out".into())
        }
        TlsCertificateError => (
            Failure::CERTIFICATE,
            "SSL certificate problem; this sandbox verifies even with -k".into(),
        ),
        TlsProtocolError | TlsAlertReceived(_) => (Failure::TLS, "TLS handshake failed".into()),
        InternalError(Some(why)) => (Failure::CANNOT_RECEIVE, why),
        other => (Failure::CANNOT_RECEIVE, format!("{other:?}")),
    };
    Failure { status, message }
}
