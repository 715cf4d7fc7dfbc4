"""File locks, and the descriptor flags that mean something in the sandbox."""

import errno
import os
from typing import Any

from _guildhall import errors, missing, waiting
from _guildhall.files import descriptors, locks
from _guildhall.files.transfer import number_of

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8
F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL = range(5)
FD_CLOEXEC = 1


def _apply(owner: object, number: int, operation: int) -> waiting.Steps[None]:
    kind = operation & ~LOCK_NB
    if kind == LOCK_UN:
        locks.unlock(owner)
    elif kind in (LOCK_SH, LOCK_EX):
        yield from locks.lock(owner, number, exclusive=kind == LOCK_EX, blocks=kind == operation)
    else:
        raise errors.of(errno.EINVAL)


@waiting.blocking
def flock(fd: Any, operation: int, /) -> waiting.Steps[None]:
    number = number_of(fd)
    return _apply(("flock", descriptors.real(number)), number, operation)


@waiting.blocking
def lockf(
    fd: Any, cmd: int, length: int = 0, start: int = 0, whence: int = 0, /
) -> waiting.Steps[None]:
    """The lock is the process's, and covers the whole file whatever the range."""
    number = number_of(fd)
    return _apply(("lockf", os.fstat(number).st_ino), number, cmd)


def fcntl(fd: Any, cmd: int, arg: Any = 0, /) -> int:
    description = descriptors.describe(number_of(fd))
    if cmd == F_GETFL:
        return os.O_RDWR | (0 if description.blocks else os.O_NONBLOCK)
    if cmd == F_SETFL:
        description.blocks = not arg & os.O_NONBLOCK
        return 0
    if cmd in (F_GETFD, F_SETFD):
        # A child inherits nothing but its standard streams.
        return FD_CLOEXEC if cmd == F_GETFD else 0
    raise missing.unsupported(f"fcntl command {cmd}", "For a lock, use fcntl.flock")


def ioctl(fd: Any, request: int, *arguments: Any) -> int:
    raise errors.of(errno.ENOTTY)
