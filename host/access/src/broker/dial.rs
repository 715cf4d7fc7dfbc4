//! Connecting to an address that has been judged, and speaking HTTP/1.1 to it.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use http::{Request, Response};
use http_body_util::{BodyExt, Either, Empty, StreamBody};
use hyper::body::Frame;
use hyper_util::rt::TokioIo;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{self, ClientConfig};
use tokio_util::task::AbortOnDropHandle;

use super::{Body, NetError, Url, within};

/// How long one address has to answer, while there are others to try.
const PATIENCE: Duration = Duration::from_secs(5);

/// The system's certificates are read when the first request needs them.
static TLS: LazyLock<Result<TlsConnector, rustls::Error>> = LazyLock::new(|| {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_platform_verifier()?.with_no_client_auth()).into())
});

pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

/// Looking up and dialling are apart, so that what is dialled is what was judged.
#[async_trait]
pub trait Network: Send + Sync {
    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>>;

    async fn connect(&self, address: SocketAddr) -> io::Result<Box<dyn Connection>>;
}

/// The machine's own resolver and sockets. It uses no proxy, which would do its own looking up.
pub struct Internet;

#[async_trait]
impl Network for Internet {
    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        Ok(tokio::net::lookup_host((host, port)).await?.collect())
    }

    async fn connect(&self, address: SocketAddr) -> io::Result<Box<dyn Connection>> {
        let stream = tokio::net::TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Box::new(stream))
    }
}

pub(super) async fn open(
    network: &dyn Network,
    addresses: &[SocketAddr],
    url: &Url,
) -> Result<Box<dyn Connection>, NetError> {
    let mut connection = Err(NetError::TimedOut);
    for (index, address) in addresses.iter().enumerate() {
        let attempt = async { network.connect(*address).await.map_err(NetError::Connect) };
        connection = within((index + 1 < addresses.len()).then_some(PATIENCE), attempt).await;
        if connection.is_ok() {
            break;
        }
    }
    if !url.is_https() {
        return connection;
    }
    let name = ServerName::try_from(url.host().trim_matches(['[', ']']).to_owned());
    let name = name.map_err(|error| NetError::Invalid(error.to_string()))?;
    let tls = TLS.as_ref().map_err(|error| NetError::Tls(io::Error::other(error.clone())))?;
    Ok(Box::new(tls.connect(name, connection?).await.map_err(NetError::Tls)?))
}

/// The connection, and `held` with it, lasts as long as the response's body. Trailers are dropped.
pub(super) async fn exchange(
    connection: Box<dyn Connection>,
    request: Request<Option<Body>>,
    held: impl Send + 'static,
) -> Result<Response<Body>, NetError> {
    let failed = |error| NetError::Failed(io::Error::other(error));
    let mut client = hyper::client::conn::http1::Builder::new();
    // Some servers care, although none should.
    let client = client.title_case_headers(true).handshake(TokioIo::new(connection));
    let (mut sender, driver) = client.await.map_err(failed)?;
    let driver = AbortOnDropHandle::new(tokio::spawn(driver));
    let request = request.map(|body| match body {
        Some(body) => Either::Left(StreamBody::new(body.map_ok(Frame::data))),
        None => Either::Right(Empty::new()),
    });
    let response = sender.send_request(request).await.map_err(failed)?;
    let kept = (driver, held);
    Ok(response.map(|body| {
        let failed = move |error| {
            let _ = &kept;
            io::Error::other(error)
        };
        body.into_data_stream().map_err(failed).boxed()
    }))
}
