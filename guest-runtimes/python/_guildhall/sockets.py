"""Fails each use of a socket with the way that does work."""

import ipaddress
import socket
from typing import Any, NoReturn

from . import missing
from .identity import NAME

_ADVICE = "For HTTP, use urllib.request, http.client or requests"


def _no_sockets(*arguments: Any, **options: Any) -> NoReturn:
    raise missing.unsupported("sockets", _ADVICE)


def _resolve(host: Any) -> str:
    name = host.decode() if isinstance(host, bytes) else host
    try:
        return str(ipaddress.ip_address("127.0.0.1" if name in (None, "localhost", NAME) else name))
    except ValueError:
        reason = missing.unsupported("DNS lookups", _ADVICE).strerror
        raise socket.gaierror(socket.EAI_FAIL, reason) from None


def _getaddrinfo(
    host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
) -> list[Any]:
    address = _resolve(host)
    number = socket.getservbyname(port) if str(port).isalpha() and port else int(port or 0)
    rest = (type or socket.SOCK_STREAM, proto or socket.IPPROTO_TCP, "")
    if ":" in address:
        return [(socket.AF_INET6, *rest, (address, number, 0, 0))]
    return [(socket.AF_INET, *rest, (address, number))]


def install() -> None:
    sockets: Any = socket.socket
    sockets.__init__ = _no_sockets
    vars(socket).update(
        AF_UNIX=3,
        create_connection=_no_sockets,
        getaddrinfo=_getaddrinfo,
        getfqdn=lambda name="": name or NAME,
        gethostbyaddr=_no_sockets,
        gethostbyname=_resolve,
        gethostbyname_ex=lambda host: (host, [], [_resolve(host)]),
        gethostname=lambda: NAME,
        # Or else urllib3 opens a socket to find out.
        has_ipv6=False,
        socketpair=_no_sockets,
    )
