"""What an HTTP client takes for a socket. It reads the client's HTTP/1.1 and answers in kind."""

import io
import re
import ssl
from collections.abc import Buffer, Callable, Generator
from typing import Any
from urllib.parse import SplitResult, urlsplit

from .. import missing
from . import errors
from .exchange import Exchange

# Each step is sent more of the request, until it has what it needs.
type _Parser[Result] = Generator[None, None, Result]

_BUFFER = 64 * 1024


class Channel:
    def __init__(self, address: tuple[str, int], timeout: float | None) -> None:
        host, port = address
        host = host if host.isascii() else host.encode("idna").decode()
        self._authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._address, self._timeout, self._scheme = address, timeout, "http"
        self._written = memoryview(b"")
        self._parser: _Parser[None] | None = None
        self._exchange: Exchange | None = None
        # For a client that can be told of a failure to connect as late as when it reads.
        self.on_unreachable: Callable[[OSError], Exception] | None = None

    def secure(self) -> None:
        self._scheme = "https"

    def sendall(self, data: Buffer) -> None:
        self._written = memoryview(bytes(self._written) + bytes(data))
        parser, self._parser = self._parser or self._request(), None
        for _ in parser:
            self._parser = parser
            break

    def _request(self) -> _Parser[None]:
        start, *lines = (yield from self._through(b"\r\n\r\n")).split(b"\r\n")
        method, target, _ = start.decode("latin-1").split(" ")
        if method == "CONNECT":
            # The host is the only way out, so a proxy is passed over.
            self._authority, self._exchange = target, None
            return
        folded = re.sub(rb"\n[ \t]+", b" ", b"\n".join(lines)).splitlines()
        pairs = (line.partition(b":") for line in folded)
        headers = [(name.decode("latin-1").lower(), value.strip()) for name, _, value in pairs]
        named = dict(headers)
        if "upgrade" in named:
            raise missing.unsupported("WebSockets", "Use plain HTTP requests")
        is_chunked = b"chunked" in named.get("transfer-encoding", b"")
        length = int(named.get("content-length", 0))
        exchange = Exchange(method, self._url(target), headers, has_body=is_chunked or length > 0)
        self._exchange = exchange
        if is_chunked:
            while length := int((yield from self._through(b"\r\n")).partition(b";")[0], 16):
                yield from self._body(exchange, length)
                yield from self._through(b"\r\n")
            while (yield from self._through(b"\r\n")):
                pass
        else:
            yield from self._body(exchange, length)
        exchange.end_body()
        if not self.on_unreachable:
            self._await_response(exchange)

    def _await_response(self, exchange: Exchange) -> None:
        """Raises what natively `connect` would have. Any other failure is left for the reader."""
        exchange.await_response(self._timeout)
        if errors.is_unreachable(exchange.failure):
            raise self.on_unreachable(exchange.error()) if self.on_unreachable else exchange.error()
        if exchange.failure and isinstance(error := exchange.error(), ssl.SSLError):
            raise error

    def _url(self, target: str) -> SplitResult:
        if "://" in target and not target.startswith("/"):
            return urlsplit(target)
        path, _, query = target.partition("?")
        authority = self._authority.removesuffix(":443" if self._scheme == "https" else ":80")
        return SplitResult(self._scheme, authority, path, query, "")

    def _through(self, end: bytes) -> _Parser[bytes]:
        while (at := bytes(self._written).find(end)) < 0:
            yield
        part, self._written = bytes(self._written[:at]), self._written[at + len(end) :]
        return part

    def _body(self, exchange: Exchange, length: int) -> _Parser[None]:
        while length:
            if not self._written:
                yield
            part, self._written = self._written[:length], self._written[length:]
            exchange.write(part, self._timeout)
            length -= len(part)

    def makefile(self, mode: str = "rb", buffering: int = -1) -> io.BufferedIOBase:
        """The response. It owns the exchange, since a client may close its socket and read on."""
        exchange, self._exchange = self._exchange, None
        if exchange is None:
            return io.BytesIO(b"HTTP/1.1 200 Connection established\r\n\r\n")
        if self._parser:
            exchange.close()
            raise ConnectionError("the request's body is shorter than its headers say")
        self._await_response(exchange)
        return io.BufferedReader(_Response(self, exchange), _BUFFER)

    def close(self) -> None:
        self._exchange = self._parser = None

    def shutdown(self, how: int) -> None:
        self.close()

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def getpeername(self) -> tuple[str, int]:
        return self._address

    def setsockopt(self, *option: Any) -> None:
        """The connection and its options are the host's."""


class _Response(io.RawIOBase):
    def __init__(self, channel: Channel, exchange: Exchange) -> None:
        self._channel, self._exchange = channel, exchange

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._exchange.read(min(len(buffer), _BUFFER), self._channel.gettimeout())
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._exchange.close()
        super().close()
