"""Copies between a child's streams and this program's descriptors, as chores."""

from contextlib import suppress
from typing import Any

from componentize_py_types import Err

from .. import waiting
from ..files.descriptors import Description
from ..files.pipes import WriteEnd
from ..waiting import Wait

_CHUNK = 256 * 1024


class _Relay:
    is_thread = False

    def __init__(self, description: Description, stream: Any) -> None:
        self._description, self._stream = description.join(), waiting.keep(stream)
        waiting.chores.append(self)

    def step(self) -> bool:
        if self not in waiting.chores:
            return False
        # Either end may have closed, and then closing the other is how it learns of that.
        with suppress(Err, BrokenPipeError, EOFError):
            return self._move()
        self.close()
        return True

    def _move(self) -> bool:
        raise NotImplementedError

    def awaited(self) -> Wait | None:
        raise NotImplementedError

    def close(self) -> None:
        if self in waiting.chores:
            waiting.chores.remove(self)
            waiting.release(self._stream)
            self._description.leave()


class Feed(_Relay):
    """To a child's input."""

    def _move(self) -> bool:
        room = self._stream.check_write()
        if not room or not self._description.is_readable():
            return False
        if not (data := self._description.read(min(room, _CHUNK))):
            raise EOFError
        self._stream.write(data)
        return True

    def awaited(self) -> Wait | None:
        is_held_by_child = self._description.is_readable()
        return Wait(bool, None, lambda: [self._stream]) if is_held_by_child else None


class Drain(_Relay):
    """From a child's output."""

    def __init__(self, stream: Any, sink: Description) -> None:
        super().__init__(sink, stream)

    def _move(self) -> bool:
        if isinstance(self._description, WriteEnd) and not self._description.pipe.has_reader:
            raise BrokenPipeError
        if not self._description.is_writable() or not (data := self._stream.read(_CHUNK)):
            return False
        self._description.write(memoryview(data))
        return True

    def awaited(self) -> Wait | None:
        is_held_by_child = self._description.is_writable()
        return Wait(bool, None, lambda: [self._stream]) if is_held_by_child else None
