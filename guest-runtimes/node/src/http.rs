//! `guildhall:http`: one request and its response, through the host's broker.

use crate::wasi::http::types::ErrorCode;

/// The code that Node has for a failure, and what to say about it.
fn describe(error: &ErrorCode) -> (&'static str, String) {
    use ErrorCode::*;
    let code = match error {
        HttpRequestDenied => {
            return ("EACCES", "the sandbox's policy does not allow this request".into());
        }
        DnsTimeout => "EAI_AGAIN",
        DnsError(_) | DestinationNotFound => "ENOTFOUND",
        ConnectionRefused | DestinationUnavailable => "ECONNREFUSED",
        ConnectionTimeout | ConnectionReadTimeout | ConnectionWriteTimeout => "ETIMEDOUT",
        HttpResponseTimeout => "ETIMEDOUT",
        TlsCertificateError => "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
        TlsProtocolError | TlsAlertReceived(_) => "EPROTO",
        _ => "ECONNRESET",
    };
    (code, error.to_string().replace("ErrorCode::", ""))
}

#[rquickjs::module]
pub(crate) mod native {
    use rquickjs::convert::List;
    use rquickjs::{Ctx, Error, Result};

    use super::ErrorCode;
    use crate::handles::Handle;
    use crate::throw;
    use crate::wasi::http::outgoing_handler;
    use crate::wasi::http::types::{Fields, HeaderError, Method, OutgoingRequest, Scheme};

    /// Header values are Latin-1, as in Node.
    type Headers = Vec<List<(String, String)>>;
    type Response = List<(u16, Headers, Option<u32>)>;

    fn failed(ctx: &Ctx, error: &ErrorCode) -> Error {
        let (code, message) = super::describe(error);
        throw(ctx, code, &message)
    }

    /// Returns the handles of the response and of the request's body, which `close` ends.
    #[rquickjs::function]
    pub fn send(
        ctx: Ctx<'_>,
        method: String,
        secure: bool,
        authority: String,
        path: String,
        headers: Headers,
    ) -> Result<Vec<u32>> {
        let invalid = |what: &str| throw(&ctx, "ERR_INVALID_ARG_VALUE", &format!("Invalid {what}"));
        let fields = Fields::new();
        for List((name, value)) in headers {
            match fields.append(&name, &value.chars().map(|it| it as u8).collect::<Vec<_>>()) {
                // The broker manages the connection, and the headers about it.
                Ok(()) | Err(HeaderError::Forbidden) => {}
                Err(_) => return Err(invalid(&format!("header {name}"))),
            }
        }
        let request = OutgoingRequest::new(fields);
        let scheme = if secure { Scheme::Https } else { Scheme::Http };
        request.set_method(&Method::Other(method)).map_err(|()| invalid("method"))?;
        request.set_scheme(Some(&scheme)).map_err(|()| invalid("scheme"))?;
        request.set_authority(Some(&authority)).map_err(|()| invalid("host"))?;
        request.set_path_with_query(Some(&path)).map_err(|()| invalid("path"))?;
        let body = request.body().map_err(|()| invalid("body"))?;
        let stream = body.write().map_err(|()| invalid("body"))?;
        let body = Handle::Output(stream, Some(body));
        let response = outgoing_handler::handle(request, None).map_err(|it| failed(&ctx, &it))?;
        Ok(vec![Handle::Response(response).keep(), body.keep()])
    }

    /// The status, the headers and the body's handle, once the response has begun.
    #[rquickjs::function]
    pub fn receive(ctx: Ctx<'_>, response: u32) -> Result<Option<Response>> {
        let arrived = Handle::with(response, |handle| match handle {
            Handle::Response(response) => response.get()?.ok(),
            _ => None,
        });
        let Some(response) = arrived.transpose().map_err(|it| failed(&ctx, &it))? else {
            return Ok(None);
        };
        let headers = response.headers().entries().into_iter();
        let headers =
            headers.map(|(name, value)| List((name, value.into_iter().map(char::from).collect())));
        let body = (response.consume().ok())
            .and_then(|body| Some(Handle::Input(body.stream().ok()?, Some(body)).keep()));
        Ok(Some(List((response.status(), headers.collect(), body))))
    }
}
