"""Opens files so that their paths are known later, and sends `FileIO` through the table."""

import errno
import os
import posix
from collections.abc import Callable
from contextlib import nullcontext, suppress
from io import FileIO
from typing import Any

import _guildhall_native as native

from .. import errors, patching
from . import descriptors, modes, transfer
from .descriptors import Origin, origins, table
from .paths import is_empty

_CHUNK = 256 * 1024
_built_in: dict[str, Any] = dict(vars(FileIO))


def _open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    if is_empty(path):
        raise errors.of(errno.ENOENT, path)
    # On Linux O_RDONLY is 0, and scripts leave it out.
    flags |= 0 if flags & os.O_ACCMODE else os.O_RDONLY
    seeks = bool(flags & os.O_APPEND and flags & os.O_RDONLY)
    flags &= ~os.O_APPEND if seeks else ~0
    # The host creates no file with execute bits, so they are added afterwards.
    is_executable = flags & os.O_CREAT and mode & 0o111
    is_new = is_executable and (flags & os.O_EXCL or not posix.access(path, os.F_OK, dir_fd=dir_fd))
    with modes.restrict_mode(mode) if flags & os.O_CREAT else nullcontext(mode) as new_mode:
        number = posix.open(path, flags, dir_fd=dir_fd)
    origins[number] = Origin(modes.absolute(path, dir_fd), seeks)
    if is_new:
        os.chmod(number, new_mode)
    return number


def _create(path: Any, flags: int) -> int:
    return _open(path, flags, 0o666)


def _init(
    self: FileIO, file: Any, mode: str = "r", closefd: bool = True, opener: Any = None
) -> None:
    if opener is None and "a" in mode and "+" in mode:
        opener = _create
    try:
        if is_empty(file):
            raise errors.of(errno.ENOENT, file)
        _built_in["__init__"](self, file, mode, closefd, opener)
    except BaseException as error:
        # A traceback ends at the script's own `open`.
        error.__traceback__ = None
        raise
    if opener is None and not hasattr(file, "__index__"):
        origins[self.fileno()] = Origin(modes.absolute(file))


def _close(self: FileIO) -> None:
    if self.closed or not self.closefd:
        _built_in["close"](self)
        return
    number = self.fileno()
    try:
        if getattr(self, "_finalizing", False):
            _built_in["_dealloc_warn"](self, self)
        super(FileIO, self).close()
    finally:
        native.disown(self)
        descriptors.close(number)


def _readinto(self: FileIO, buffer: Any, /) -> Any:
    if transfer.is_plain(self.fileno()) or not self.readable():
        return _built_in["readinto"](self, buffer)
    view = memoryview(buffer).cast("B")
    if (data := _read(self, len(view))) is None:
        return None
    view[: len(data)] = data
    return len(data)


def _read(self: FileIO, size: int | None = -1, /) -> Any:
    if transfer.is_plain(self.fileno()) or not self.readable():
        return _built_in["read"](self, size)
    if size is None or size < 0:
        return _readall(self)
    with suppress(BlockingIOError):
        return transfer.read(self.fileno(), size)
    return None


def _readall(self: FileIO) -> Any:
    if transfer.is_plain(self.fileno()):
        return _built_in["readall"](self)
    parts = []
    while part := _read(self, _CHUNK):
        parts.append(part)
    return b"".join(parts) if parts else part


def _write(self: FileIO, data: Any, /) -> Any:
    if not self.writable():
        return _built_in["write"](self, data)
    try:
        return transfer.write(self.fileno(), data)
    except BlockingIOError:
        return None


def _on_the_real_file(name: str) -> Callable[..., Any]:
    method = _built_in[name]

    def forward(self: FileIO, *arguments: Any) -> Any:
        if (number := self.fileno()) not in table:
            return method(self, *arguments)
        if name == "seekable" and not isinstance(table[number], descriptors.Real):
            return False
        return method(FileIO(transfer.seekable(number), self.mode, closefd=False), *arguments)

    return forward


def install() -> None:
    patching.functions(os, open=_open)
    patching.methods(
        FileIO,
        __init__=_init,
        close=_close,
        read=_read,
        readall=_readall,
        readinto=_readinto,
        write=_write,
        **{name: _on_the_real_file(name) for name in ("seek", "seekable", "tell", "truncate")},
    )
