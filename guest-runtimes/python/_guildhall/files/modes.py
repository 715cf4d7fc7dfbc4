"""Permission bits and owners. WASI has neither, so the bits come from the host, by path."""

import errno
import genericpath
import operator
import os
import posix
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

from componentize_py_types import Err
from wit_world.imports import system

from .. import errors, libraries, patching
from ..identity import USER
from . import descriptors, host
from .paths import is_empty

_READ_ONLY = ("/bin/", "/experts/", "/usr/")
_entry_stat = os.DirEntry.stat


def absolute(path: Any, dir_fd: int | None = None) -> str:
    """The path from the root, or "" for a descriptor of unknown origin."""
    if isinstance(path, int):
        return origin.path if (origin := descriptors.origin(path)) else ""
    name = path if type(path) is str else os.fsdecode(path)
    if name.startswith("/"):
        return name
    return f"{posix.getcwd() if dir_fd is None else absolute(dir_fd)}/{name}"


def _complete(result: os.stat_result, path: str) -> os.stat_result:
    reduced: Any = result.__reduce__()
    fields, extras = reduced[1]
    mode = result.st_mode
    if stat.S_ISLNK(mode):
        mode |= 0o777
    elif (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) and not libraries.is_building:
        try:
            mode |= system.mode(host.text(path)) & 0o7777
        except Err, UnicodeError:
            # It is open, and has been renamed or removed since.
            mode |= 0o600
    else:
        mode |= 0o666
    extras.update(st_blksize=4096, st_blocks=(result.st_size + 4095) // 4096 * 8)
    return os.stat_result((mode, *fields[1:4], USER, USER, *fields[6:]), extras)


def _bare_stat(path: Any, **where: Any) -> os.stat_result:
    if is_empty(path):
        raise errors.of(errno.ENOENT, path)
    return posix.stat(path, **where)


def _stat(path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> os.stat_result:
    if isinstance(path, int):
        return _fstat(path)
    try:
        result = _bare_stat(path, dir_fd=dir_fd, follow_symlinks=False)
        if follow_symlinks and stat.S_ISLNK(result.st_mode):
            # wasi-libc follows a final symbolic link for every field except `st_ino`.
            _bare_stat(path, dir_fd=dir_fd)
            result = posix.stat(os.path.realpath(absolute(path, dir_fd)))
    except BaseException as error:
        error.__traceback__ = None
        raise
    return _complete(result, absolute(path, dir_fd))


def _lstat(path: Any, *, dir_fd: int | None = None) -> os.stat_result:
    return _stat(path, dir_fd=dir_fd, follow_symlinks=False)


@wraps(os.path.samefile)
def _is_same_file(f1: Any, f2: Any) -> bool:
    return os.path.samestat(_stat(f1), _stat(f2))


def _fstat(fd: int) -> os.stat_result:
    result = posix.fstat(descriptors.real(fd))
    if descriptors.origin(fd) is None and not stat.S_ISREG(result.st_mode):
        # The standard streams are pipes too.
        return os.stat_result((stat.S_IFIFO | 0o600, fd, 0, 1, USER, USER, 0, 0, 0, 0))
    return _complete(result, absolute(fd))


def _stat_entry(self: os.DirEntry[Any], *, follow_symlinks: bool = True) -> os.stat_result:
    return _complete(_entry_stat(self, follow_symlinks=follow_symlinks), absolute(self.path))


def _chmod(
    path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    if isinstance(path, int):
        posix.fstat(path)
        # Nobody can see the mode of a file that has no name any more.
        with suppress(FileNotFoundError):
            host.call(system.set_mode, absolute(path), mode)
    elif not stat.S_ISLNK(_bare_stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks).st_mode):
        host.call(system.set_mode, absolute(path, dir_fd), mode & 0o7777)


def _chown(path: Any, uid: int, gid: int, **where: Any) -> None:
    _stat(path, **where)
    if not {uid, gid} <= {-1, USER}:
        raise errors.of(errno.EPERM, path)


def _access(
    path: Any,
    mode: int,
    *,
    dir_fd: int | None = None,
    effective_ids: bool = False,
    follow_symlinks: bool = True,
) -> bool:
    try:
        bits = _stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks).st_mode >> 6
    except OSError:
        return False
    place = os.path.normpath(absolute(path, dir_fd))
    if f"{place}/".startswith(_READ_ONLY):
        # A command runs whatever its mode, and a search of PATH must find it.
        bits = bits & ~os.W_OK | (os.X_OK if os.path.dirname(place).endswith("/bin") else 0)
    return bits & mode == mode


def _umask(new: int, /) -> int:
    return int(system.set_umask(operator.index(new) & 0o777))


@contextmanager
def restrict_mode(mode: int) -> Iterator[int]:
    """Limits what is created in the context to `mode`, and yields `mode` under the umask."""
    mode = operator.index(mode)
    mask = _umask(0o777)
    _umask(mask | ~mode)
    try:
        yield mode & ~mask
    finally:
        _umask(mask)


def _mkdir(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    with restrict_mode(mode):
        posix.mkdir(path, dir_fd=dir_fd)


def install() -> None:
    patching.functions(
        os,
        access=_access,
        chmod=_chmod,
        chown=_chown,
        fchmod=_chmod,
        fchown=_chown,
        fstat=_fstat,
        lstat=_lstat,
        mkdir=_mkdir,
        stat=_stat,
        umask=_umask,
    )
    # `os.path.exists` and its like have no use for the mode, which is a second call to the host.
    bare = {"stat": _bare_stat, "lstat": partial(_bare_stat, follow_symlinks=False)}
    vars(genericpath).update(os=SimpleNamespace(**vars(os) | bare))
    vars(os.path).update(samefile=_is_same_file)
    patching.methods(os.DirEntry, stat=_stat_entry)
    os.supports_fd.add(os.chmod)
    os.supports_dir_fd.add(os.chmod)
    os.supports_follow_symlinks.add(os.chmod)
