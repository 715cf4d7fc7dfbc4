//! `wasi:http`. wasmtime keeps the resources, and every request goes to the member's broker.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use guildhall_access::{NetError, Timeouts, View};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Body, Frame};
use wasmtime_wasi_http::{Error, ForbiddenHeaderFilter, RequestOptions, WasiBody};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView};

use super::Guest;
use crate::fresh::Seat;

/// Headers and body chunks are held in the host's memory. These three bound that to 32 MiB a process.
const LARGEST_HEADERS: usize = 32 << 10;
const LARGEST_CHUNK: usize = 32 << 10;
const MOST_ENTRIES: usize = 1024;

pub(super) struct Web {
    context: WasiHttpCtx,
    broker: Broker,
}

struct Broker(View);

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl WasiHttpView for Seat {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Guest { web, table, share, .. } = self.guest();
        let Web { context, broker } = web.get_or_insert_with(|| {
            table.set_max_capacity(table.max_capacity().min(MOST_ENTRIES));
            let mut context = WasiHttpCtx::new();
            context.set_field_size_limit(LARGEST_HEADERS);
            Web { context, broker: Broker(share.tree.view.clone()) }
        });
        WasiHttpCtxView { hooks: broker, table, ctx: context }
    }
}

impl WasiHttpHooks for Broker {
    /// The broker judges `Host`, and drops the headers that concern the connection.
    fn forbidden_header_filter(&mut self) -> ForbiddenHeaderFilter {
        Arc::new(|_| false)
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        LARGEST_CHUNK
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Done), Error>> + Send> {
        let (view, options) = (self.0.clone(), options.unwrap_or_default());
        let timeouts = Timeouts {
            connect: options.connect_timeout,
            first_byte: options.first_byte_timeout,
            between_bytes: options.between_bytes_timeout,
        };
        let request = request.map(|body| {
            let failed = |error: Error| io::Error::other(error.to_string());
            (!body.is_end_stream()).then(|| body.into_data_stream().map_err(failed).boxed())
        });
        Box::new(async move {
            let response = view.send(request, timeouts).await.map_err(code)?;
            let response = response.map(|body| {
                StreamBody::new(body.map_ok(Frame::data).map_err(broken)).boxed_unsync()
            });
            Ok((response, Box::new(async { Ok(()) }) as Done))
        })
    }
}

fn code(error: NetError) -> Error {
    match error {
        NetError::Denied => Error::HttpRequestDenied,
        NetError::Lookup(error) => {
            Error::DnsError { rcode: Some(error.to_string()), info_code: None }
        }
        NetError::Connect(error) if error.kind() == ErrorKind::ConnectionRefused => {
            Error::ConnectionRefused
        }
        NetError::Connect(_) => Error::DestinationUnavailable,
        NetError::Tls(error) if error.to_string().contains("certificate") => {
            Error::TlsCertificateError
        }
        NetError::Tls(_) => Error::TlsProtocolError,
        NetError::TimedOut => Error::ConnectionTimeout,
        NetError::Invalid(why) => Error::InternalError(Some(why)),
        NetError::Failed(error) => broken(error),
    }
}

fn broken(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::TimedOut => Error::ConnectionReadTimeout,
        _ => Error::InternalError(Some(error.to_string())),
    }
}
