"""One request and its response on `wasi:http`."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import SplitResult

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as http

from .. import waiting
from ..waiting import keep, release
from . import errors

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_METHODS = {
    name.upper(): getattr(http, f"Method_{name}")
    for name in ("Get", "Head", "Post", "Put", "Delete", "Options", "Trace", "Patch")
}


class Exchange:
    """Writes the body, awaits the response and reads it, in that order."""

    _future: Any = None
    _sent: Any = None
    _sink: Any = None
    _response: Any = None
    _received: Any = None
    _source: Any = None

    def __init__(
        self, method: str, url: SplitResult, headers: list[tuple[str, bytes]], *, has_body: bool
    ) -> None:
        # The query may hold a key, and messages end up in logs.
        self._name = f"{method} {url.scheme}://{url.netloc}{url.path}"
        self._unread = b""
        self.failure: Any = None
        try:
            request = http.OutgoingRequest(http.Fields.from_list(headers))
            request.set_method(_METHODS.get(method, lambda: http.Method_Other(method))())
            request.set_scheme(http.Scheme_Https() if url.scheme == "https" else http.Scheme_Http())
            request.set_authority(url.netloc)
            request.set_path_with_query(f"{url.path}?{url.query}" if url.query else url.path)
        except Err:
            raise ConnectionError(f"{self._name} has a URL or header that HTTP forbids") from None
        if has_body:
            self._sent = keep(request.body())
            self._sink = keep(self._sent.write())
        try:
            self._future = keep(outgoing_handler.handle(request, None))
        except Err as refusal:
            self.failure = refusal.value

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        for name in ("_source", "_received", "_response", "_sink", "_sent", "_future"):
            release(vars(self).pop(name, None))

    def error(self) -> OSError:
        return errors.exception(self.failure, self._name)

    def write(self, data: memoryview, timeout: float | None) -> None:
        """If the host stops taking the body, the rest is dropped: the response will say why."""
        with suppress(Err):
            while data and not self.failure:
                if not waiting.until(self._sink.check_write, self._sink, waiting.after(timeout)):
                    raise errors.timed_out()
                room = self._sink.check_write()
                self._sink.write(bytes(data[:room]))
                data = data[room:]

    def end_body(self) -> None:
        release(vars(self).pop("_sink", None))
        if sent := vars(self).pop("_sent", None):
            with suppress(Err):
                http.OutgoingBody.finish(sent, None)
            release(sent)

    def await_response(self, timeout: float | None) -> None:
        if not waiting.until(self._is_answered, self._future, waiting.after(timeout)):
            self.failure = http.ErrorCode_ConnectionReadTimeout()

    def _is_answered(self) -> bool:
        if self.failure or self._response:
            return True
        match self._future.get():
            case Ok(Ok(response)):
                self._response = keep(response)
                self._unread = _head(response)
                self._received = keep(response.consume())
                self._source = keep(self._received.stream())
            case Ok(Err(code)):
                self.failure = code
        return bool(self.failure or self._response)

    def read(self, size: int, timeout: float | None) -> bytes:
        """The next part of the response, as HTTP/1.1."""

        def has_arrived() -> bool:
            if not self._unread and self._source:
                self._receive(size)
            return bool(self._unread) or not self._source

        if not waiting.until(has_arrived, self._source, waiting.after(timeout)):
            raise errors.timed_out()
        if self.failure:
            raise self.error()
        part, self._unread = self._unread[:size], self._unread[size:]
        return part

    def _receive(self, size: int) -> None:
        try:
            self._unread = bytes(self._source.read(size))
        except Err as end:
            if isinstance(end.value, streams.StreamError_LastOperationFailed):
                code = http.http_error_code(end.value.value)
                self.failure = code or http.ErrorCode_HttpResponseIncomplete()
            self.close()


def _head(response: Any) -> bytes:
    """The host passes on neither the reason nor the case of a name, so these are the usual ones."""
    status = response.status()
    with response.headers() as fields:
        headers = [b"%b: %b" % (name.title().encode(), value) for name, value in fields.entries()]
    start = f"HTTP/1.1 {status} {_PHRASES.get(status, '')}".encode()
    return b"\r\n".join([start, *headers, b"", b""])
