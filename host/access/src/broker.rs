//! The one way from a member to the network: HTTP requests, each judged by itself.
//!
//! The broker follows no redirect. The member's program does, so each hop comes here as a request
//! of its own, and carries only the secrets that are bound to its URL.

mod dial;
mod headers;
mod redact;
mod response;
mod vault;
mod web;

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use guildhall_policy::{Action, Url, Verdict};
use http::{Request, Response};

pub use self::dial::{Connection, Internet, Network};
pub use self::redact::{RedactedStream, Redactor};
pub use self::vault::Vault;
use crate::view::AUDIT_FLUSH_INTERVAL;
use crate::{AccessError, AuditEvent, View, abridge};

pub type Body = BoxStream<'static, io::Result<Bytes>>;

pub struct Broker {
    pub network: Arc<dyn Network>,
    pub vault: Vault,
}

/// What a program has asked for. The command's own deadline holds whatever these are.
#[derive(Clone, Copy, Default)]
pub struct Timeouts {
    pub connect: Option<Duration>,
    /// For the response's head, and then for each part of its body.
    pub first_byte: Option<Duration>,
    pub between_bytes: Option<Duration>,
}

/// Whose request it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sender {
    /// It may carry the member's secrets.
    Script,
    /// WebFetch's.
    Tool,
    /// To the search provider, whose address is the operator's own choice.
    Operator,
}

/// None holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum NetError {
    /// The reason is on the trail.
    #[error("denied")]
    Denied,
    #[error("{0}")]
    Invalid(String),
    #[error("the name was not found: {0}")]
    Lookup(io::Error),
    #[error("cannot connect: {0}")]
    Connect(io::Error),
    #[error("TLS failed: {0}")]
    Tls(io::Error),
    #[error("timed out")]
    TimedOut,
    #[error("{0}")]
    Failed(io::Error),
}

impl From<AccessError> for NetError {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Denied(_) | AccessError::Ask(_) => Self::Denied,
            AccessError::Io(error) => Self::Failed(error),
        }
    }
}

impl Default for Broker {
    fn default() -> Self {
        Self { network: Arc::new(Internet), vault: Vault::default() }
    }
}

/// A request's row in the audit log, which is written even if the request is abandoned.
struct Row<'a> {
    view: &'a View,
    method: &'a str,
    url: &'a Url,
    /// Set once they are about to be sent.
    secrets: OnceLock<Vec<String>>,
    outcome: String,
}

impl Row<'_> {
    fn push_event(&self, outcome: &str) {
        self.view.trail().push(AuditEvent::Request {
            method: abridge(self.method),
            url: abridge(&self.url.to_string()),
            secrets: self.secrets.get().cloned().unwrap_or_default(),
            outcome: outcome.into(),
        });
    }
}

impl Drop for Row<'_> {
    fn drop(&mut self) {
        self.push_event(&self.outcome);
    }
}

impl View {
    /// Sends a request whose URI is absolute. Until it is allowed, not even its name is looked up.
    pub async fn send(
        &self,
        request: Request<Option<Body>>,
        timeouts: Timeouts,
    ) -> Result<Response<Body>, NetError> {
        let url = Url::parse(&request.uri().to_string()).map_err(NetError::Invalid)?;
        let actions = headers::actions(self, &request, &url)?;
        self.send_as(Sender::Script, &actions, request, &url, timeouts).await
    }

    async fn send_as(
        &self,
        sender: Sender,
        actions: &[Action],
        request: Request<Option<Body>>,
        url: &Url,
        timeouts: Timeouts,
    ) -> Result<Response<Body>, NetError> {
        let method = headers::methods(&request).collect::<Vec<_>>().join(" as ");
        self.asking(|view| actions.iter().try_for_each(|action| view.check(action))).await?;
        self.check_interrupt().map_err(NetError::Failed)?;
        let outcome = "no response".into();
        let mut row = Row { view: self, method: &method, url, secrets: OnceLock::new(), outcome };
        let response = {
            let mut exchange = pin!(self.exchange(sender, request, url, timeouts, &row.secrets));
            match tokio::time::timeout(2 * AUDIT_FLUSH_INTERVAL, &mut exchange).await {
                Ok(response) => response,
                Err(_) => {
                    // The process may be killed before the response arrives.
                    row.push_event("no response yet");
                    exchange.await
                }
            }
        };
        row.outcome = match &response {
            Ok(response) => response.status().as_u16().to_string(),
            Err(error) => error.to_string(),
        };
        response
    }

    async fn exchange(
        &self,
        sender: Sender,
        mut request: Request<Option<Body>>,
        url: &Url,
        timeouts: Timeouts,
        secrets: &OnceLock<Vec<String>>,
    ) -> Result<Response<Body>, NetError> {
        let (broker, handle) =
            (&self.context().broker, self.hold_handle().map_err(NetError::Failed)?);
        let (target, sent) = match sender {
            Sender::Script => broker.vault.swap(self, &mut request, url)?,
            _ => (url.target().into(), Vec::new()),
        };
        headers::prepare(
            &mut request,
            url,
            &target,
            broker.vault.redactor().is_some(),
            !sent.is_empty(),
        )?;
        let addresses = match (sender, url.address()) {
            (Sender::Operator, Some(address)) => vec![SocketAddr::new(address, url.port())],
            (Sender::Operator, None) => self.resolve_host(url, timeouts.connect).await?,
            _ => self.addresses(url, timeouts.connect).await?,
        };
        let connection =
            within(timeouts.connect, dial::open(&*broker.network, &addresses, url)).await?;
        secrets.get_or_init(|| sent);
        let is_head = request.method() == http::Method::HEAD;
        let request = request.map(|body| body.map(|body| response::capped(self, body)));
        let response =
            within(timeouts.first_byte, dial::exchange(connection, request, handle)).await?;
        response::receive(self, response, is_head, sender != Sender::Script, timeouts.between_bytes)
    }

    /// The addresses of the URL's host that may be dialled. The name is looked up only this once.
    async fn addresses(
        &self,
        url: &Url,
        timeout: Option<Duration>,
    ) -> Result<Vec<SocketAddr>, NetError> {
        if let Some(address) = url.address() {
            // A person has already been asked about this very address, if policy wants that.
            let address = SocketAddr::new(address, url.port());
            return match self.verdict(&Action::Connect(address)) {
                Verdict::Deny(denial) => Err(self.record(*denial).into()),
                _ => Ok(vec![address]),
            };
        }
        let mut addresses = self.resolve_host(url, timeout).await?;
        let first =
            *addresses.first().ok_or_else(|| NetError::Lookup(io::ErrorKind::NotFound.into()))?;
        addresses.retain(|address| self.verdict(&Action::Connect(*address)) == Verdict::Allow);
        if addresses.is_empty() {
            self.asking(|view| view.check(&Action::Connect(first))).await?;
            addresses.push(first);
        }
        Ok(addresses)
    }

    async fn resolve_host(
        &self,
        url: &Url,
        timeout: Option<Duration>,
    ) -> Result<Vec<SocketAddr>, NetError> {
        let network = &self.context().broker.network;
        let lookup =
            async { network.resolve(url.host(), url.port()).await.map_err(NetError::Lookup) };
        let mut addresses = within(timeout, lookup).await?;
        // IPv4 first: it is what a person would list, and what more networks carry.
        addresses.sort_by_key(SocketAddr::is_ipv6);
        Ok(addresses)
    }
}

async fn within<T>(
    timeout: Option<Duration>,
    work: impl Future<Output = Result<T, NetError>>,
) -> Result<T, NetError> {
    tokio::time::timeout(timeout.unwrap_or(Duration::MAX), work)
        .await
        .unwrap_or(Err(NetError::TimedOut))
}
