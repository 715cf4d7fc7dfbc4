"""The host's reasons for a failed request, as the exceptions that a socket would raise."""

import errno
import re
import socket
import ssl
from typing import Any

from wit_world.imports import wasi_http_types as http


def timed_out() -> TimeoutError:
    return TimeoutError("timed out")


def is_unreachable(code: Any) -> bool:
    """Whether the request never left, which natively is the failure of `connect`."""
    return isinstance(
        code,
        http.ErrorCode_HttpRequestDenied
        | http.ErrorCode_DnsError
        | http.ErrorCode_ConnectionRefused
        | http.ErrorCode_DestinationUnavailable,
    )


def exception(code: Any, request: str) -> OSError:
    match code:
        case http.ErrorCode_HttpRequestDenied():
            return PermissionError(errno.EACCES, f"the sandbox's policy denies {request}")
        case http.ErrorCode_DnsError() | http.ErrorCode_DnsTimeout():
            return socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        case http.ErrorCode_ConnectionRefused():
            return ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")
        case http.ErrorCode_DestinationUnavailable():
            return OSError(errno.ENETUNREACH, "Network is unreachable")
        case http.ErrorCode_ConnectionTimeout() | http.ErrorCode_ConnectionReadTimeout():
            return timed_out()
        case http.ErrorCode_TlsCertificateError():
            return ssl.SSLCertVerificationError(
                1,
                "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed. The sandbox's host "
                "verifies every certificate, whatever the script asks for",
            )
        case http.ErrorCode_TlsProtocolError() | http.ErrorCode_TlsAlertReceived():
            return ssl.SSLError(1, "[SSL] the TLS handshake failed")
        case http.ErrorCode_InternalError(str(reason)):
            return ConnectionError(f"{request} failed: {reason}")
    words = re.findall("[A-Z][a-z]*", type(code).__name__.removeprefix("ErrorCode_"))
    return ConnectionError(f"{request} failed: {' '.join(words).lower()}")
