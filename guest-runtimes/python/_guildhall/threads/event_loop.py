"""asyncio's loop, woken by a flag where it would use a pair of sockets."""

import asyncio
import os
import selectors
import signal
from asyncio import unix_events
from typing import Any

from .. import waiting
from ..files import descriptors
from ..processes import children
from ..waiting import Steps, Wait


class _Selector(selectors.SelectSelector):
    is_woken = False

    @waiting.blocking
    def select(self, timeout: float | None = None) -> Steps[list[Any]]:
        watched = [(key, descriptors.describe(key.fd)) for key in self.get_map().values()]

        def events() -> list[Any]:
            masks = (
                (key, key.events & (it.is_readable() | it.is_writable() << 1))
                for key, it in watched
            )
            return [(key, mask) for key, mask in masks if mask]

        if timeout == 0:
            yield Wait(bool, 0)
        else:
            yield Wait(
                lambda: self.is_woken or events(),
                waiting.after(timeout),
                lambda: [subject for _, it in watched for subject in it.subjects()],
            )
        self.is_woken = False
        return events()


class _ExitWatch:
    """Calls back once a child has ended."""

    is_thread = False

    def __init__(self, pid: int, callback: Any, arguments: Any) -> None:
        self._child, self._callback, self._arguments = children.unreaped[pid], callback, arguments

    def step(self) -> bool:
        if (status := self._child.poll()) is None:
            return False
        waiting.chores.remove(self)
        self._callback(self._child.pid, os.waitstatus_to_exitcode(status), *self._arguments)
        return True

    def awaited(self) -> Wait:
        return Wait(bool, None, lambda: [self._child.handle])


class _Watcher:
    def add_child_handler(self, pid: int, callback: Any, *arguments: Any) -> None:
        waiting.chores.append(_ExitWatch(pid, callback, arguments))


def _make_self_pipe(self: Any) -> None:
    self._selector = _Selector()


def _wake(self: Any) -> None:
    if self._selector:
        self._selector.is_woken = True


def _add_signal_handler(self: Any, number: int, callback: Any, *arguments: Any) -> None:
    self._signal_handlers[number] = callback
    signal.signal(number, lambda *_: self.call_soon_threadsafe(callback, *arguments))


def install() -> None:
    loop: Any = asyncio.SelectorEventLoop
    loop._make_self_pipe, loop._close_self_pipe = _make_self_pipe, lambda self: None
    loop._write_to_self, loop.add_signal_handler = _wake, _add_signal_handler
    vars(unix_events).update(_ThreadedChildWatcher=_Watcher)
