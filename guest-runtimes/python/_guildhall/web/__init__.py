"""Puts `http.client` and urllib3, and so `urllib.request` and requests, on `wasi:http`.

The libraries stay as they are, and are handed a `Channel` in place of a socket. Redirects, cookies,
retries and content codings therefore remain their own work.
"""

import http.client
import socket
from types import SimpleNamespace
from typing import Any

from .. import imports
from .channel import Channel


def _connect(address: tuple[str, int], timeout: Any = None, *more: Any, **options: Any) -> Channel:
    # Each library has a marker of its own for "the default".
    given = timeout is None or isinstance(timeout, int | float)
    return Channel(address, timeout if given else socket.getdefaulttimeout())


def _adjust_urllib3(module: Any) -> None:
    def connect(self: Any) -> Channel:
        channel = _connect((self.host, self.port), self.timeout)
        # By this class urllib3 knows that nothing was sent, and that a retry is safe.
        channel.on_unreachable = lambda error: module.NewConnectionError(
            self, f"Failed to establish a new connection: {error}"
        )
        return channel

    module.HTTPConnection._new_conn = connect
    # It asks this of an idle connection, to learn whether the server has closed it.
    module.wait_for_read = lambda sock, timeout=None: False


def install() -> None:
    stand_in = SimpleNamespace(**vars(socket) | {"create_connection": _connect})
    vars(http.client).update(socket=stand_in)
    imports.adjust("urllib3.connection", _adjust_urllib3)
