"""A table of descriptors in front of libc's, which can neither duplicate one nor make a pipe.

A descriptor that is not in the table is libc's own. One that is has its number reserved in libc.
"""

import errno
import posix
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from wit_world.imports import stdin

from .. import errors, waiting

_MOST_DESCRIPTORS = 1024


@dataclass(slots=True)
class Origin:
    """How one of libc's descriptors was opened."""

    path: str
    # wasi-libc cannot read from a descriptor that appends, so such writes seek for themselves.
    seeks_to_append: bool = False
    on_close: list[Callable[[], object]] = field(default_factory=list)


class Description:
    """What a descriptor and its duplicates share. `read` and `write` are called when ready."""

    users = 0
    blocks = True

    def is_readable(self) -> bool:
        return True

    def is_writable(self) -> bool:
        return True

    def subjects(self) -> list[Any]:
        return []

    def read(self, size: int) -> bytes:
        raise errors.of(errno.EBADF)

    def write(self, data: memoryview) -> int:
        raise errors.of(errno.EBADF)

    def release(self) -> None:
        """Called when the last user has left."""

    def join(self) -> Description:
        self.users += 1
        return self

    def leave(self) -> None:
        self.users -= 1
        if not self.users:
            self.release()


class Real(Description):
    """One of libc's descriptors, which stays open for as long as anything refers to it."""

    def __init__(self, number: int) -> None:
        posix.fstat(number)
        self.number = number
        _pinned.add(number)

    def is_readable(self) -> bool:
        if self.number:
            return True
        with _input().subscribe() as pollable:
            return bool(pollable.ready())

    def subjects(self) -> list[Any]:
        return [] if self.number else [_input()]

    def read(self, size: int) -> bytes:
        return posix.read(self.number, size)

    def write(self, data: memoryview) -> int:
        return write_all(self.number, data)

    def release(self) -> None:
        _pinned.remove(self.number)
        if self.number not in table:
            _close_in_libc(self.number)


table: dict[int, Description] = {}
origins: dict[int, Origin] = {}
_pinned: set[int] = set()


@cache
def _input() -> Any:
    return waiting.keep(stdin.get_stdin())


def write_all(number: int, data: memoryview) -> int:
    """libc writes only as much as the host takes at once, even to a file."""
    if (origin := origins.get(number)) and origin.seeks_to_append:
        posix.lseek(number, 0, 2)
    written = posix.write(number, data)
    while written < len(data):
        written += posix.write(number, data[written:])
    return written


def describe(number: int) -> Description:
    if number not in table:
        table[number] = Real(number).join()
    return table[number]


def real(number: int) -> int:
    """libc's descriptor for the same file, or for a pipe the one that reserves its number."""
    description = table.get(number)
    return description.number if isinstance(description, Real) else number


def origin(number: int) -> Origin | None:
    return origins.get(real(number))


def add(description: Description) -> int:
    number = _reserve()
    table[number] = description.join()
    return number


def _reserve() -> int:
    return posix.open("/dev/null", posix.O_RDWR)


def dup(number: int, /) -> int:
    return add(describe(number))


def dup2(fd: int, fd2: int, inheritable: bool = True) -> int:
    if not 0 <= fd2 < _MOST_DESCRIPTORS:
        raise errors.of(errno.EBADF)
    description, former = describe(fd).join(), table.get(fd2)
    table[fd2] = description
    if former:
        former.leave()
    elif fd2 > 2 and not _is_open(fd2):
        lower = list(iter(_reserve, fd2))
        for number in lower:
            posix.close(number)
    return fd2


def _is_open(number: int) -> bool:
    try:
        posix.fstat(number)
    except OSError:
        return False
    return True


def close(fd: int) -> None:
    description, is_pinned = table.pop(fd, None), fd in _pinned
    if description:
        description.leave()
    elif is_pinned:
        raise errors.of(errno.EBADF)
    if not is_pinned:
        _close_in_libc(fd)


def _close_in_libc(number: int) -> None:
    if origin := origins.pop(number, None):
        for action in origin.on_close:
            action()
    posix.close(number)
