"""Reads, writes and `select` on any descriptor, with the chores going on while they wait."""

import errno
import os
import posix
import select
from collections.abc import Iterable
from typing import Any

from .. import errors, patching, waiting
from ..waiting import Steps, Wait
from . import descriptors, pipes
from .descriptors import Real, table


def is_plain(number: int) -> bool:
    """Whether libc can read this descriptor, without holding up a chore as it does."""
    return number not in table and not (number == 0 and waiting.chores)


@waiting.blocking
def read(number: int, size: int, /) -> Steps[bytes]:
    if is_plain(number):
        return posix.read(number, size)
    description = descriptors.describe(number)
    yield Wait(description.is_readable, None if description.blocks else 0, description.subjects)
    if not description.is_readable():
        raise errors.of(errno.EAGAIN)
    return description.read(size)


def _readinto(number: int, buffer: Any, /) -> int:
    view = memoryview(buffer).cast("B")
    data = read(number, len(view))
    view[: len(data)] = data
    return len(data)


def write(number: int, data: Any, /) -> int:
    view = memoryview(data).cast("B")
    if (description := table.get(number)) is None:
        return descriptors.write_all(number, view)
    written = 0
    while written < len(view):
        if waiting.block(Wait(description.is_writable, None if description.blocks else 0)):
            written += description.write(view[written:])
        elif written:
            break
        else:
            raise errors.of(errno.EAGAIN)
    if isinstance(description, pipes.WriteEnd):
        # A child should not have to wait for its input until this program blocks.
        waiting.pump(threads=False)
    return written


def seekable(number: int) -> int:
    """libc's descriptor, for an operation that a pipe does not have."""
    if number in table and not isinstance(table[number], Real):
        raise errors.of(errno.ESPIPE)
    return descriptors.real(number)


def number_of(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


@waiting.blocking
def _select(
    readers: Iterable[Any],
    writers: Iterable[Any],
    others: Iterable[Any],
    timeout: float | None = None,
    /,
) -> Steps[tuple[list[Any], list[Any], list[Any]]]:
    if timeout is not None and timeout < 0:
        raise ValueError("timeout must be non-negative")
    sources = [(file, descriptors.describe(number_of(file))) for file in readers]
    sinks = [(file, descriptors.describe(number_of(file))) for file in writers]

    def ready() -> tuple[list[Any], list[Any], list[Any]]:
        readable = [file for file, source in sources if source.is_readable()]
        return readable, [file for file, sink in sinks if sink.is_writable()], []

    def subjects() -> list[Any]:
        return [subject for _, source in sources for subject in source.subjects()]

    yield Wait(lambda: any(ready()), waiting.after(timeout), subjects)
    return ready()


def _set_blocking(number: int, blocking: bool, /) -> None:
    descriptors.describe(number).blocks = bool(blocking)


def install() -> None:
    patching.functions(
        os,
        close=descriptors.close,
        dup=descriptors.dup,
        dup2=descriptors.dup2,
        fsync=lambda fd: posix.fsync(descriptors.real(number_of(fd))),
        ftruncate=lambda fd, length: posix.ftruncate(seekable(fd), length),
        get_blocking=lambda fd: descriptors.describe(fd).blocks,
        lseek=lambda fd, position, whence: posix.lseek(seekable(fd), position, whence),
        pipe=pipes.pipe,
        read=read,
        readinto=_readinto,
        set_blocking=_set_blocking,
        write=write,
    )
    patching.functions(select, select=_select)
    # A pipe takes this much whenever it takes anything.
    vars(select).update(PIPE_BUF=64 * 1024)
    del select.poll
