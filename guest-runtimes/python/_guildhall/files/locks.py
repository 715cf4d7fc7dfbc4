"""Advisory locks on whole files. The host holds them, and frees them however a guest ends."""

import errno
import os
import posix
import time
from typing import Any

from wit_world.imports import system

from .. import errors, missing, waiting
from ..waiting import Steps, Wait
from . import descriptors, host

# The host can only be asked whether a lock is free now.
_RETRY_SECONDS = 0.005

# By their owners, each with whether it is exclusive.
_held: dict[object, tuple[Any, bool]] = {}


def attempt(owner: object, path: str, *, exclusive: bool) -> bool:
    """As with `flock`, a lock that changes its kind is given up first."""
    if owner in _held and _held[owner][1] == exclusive:
        return True
    unlock(owner)
    try:
        _held[owner] = waiting.keep(host.call(system.try_lock, path, exclusive)), exclusive
    except BlockingIOError:
        return False
    return True


def unlock(owner: object) -> None:
    if owner in _held:
        waiting.release(_held.pop(owner)[0])


def lock(owner: object, number: int, *, exclusive: bool, blocks: bool) -> Steps[None]:
    """Locks an open file until it is unlocked or closed."""
    origin, opened = descriptors.origin(number), os.fstat(number)
    if origin is None or os.path.isdir(origin.path):
        raise missing.unsupported("locks on folders and pipes", "Lock a regular file")
    if owner not in _held:
        origin.on_close.append(lambda: unlock(owner))
    # Once the path leads elsewhere, no other program can open this file to contend for it.
    while os.path.exists(origin.path) and posix.stat(origin.path).st_ino == opened.st_ino:
        if attempt(owner, origin.path, exclusive=exclusive):
            return
        if not blocks:
            raise errors.of(errno.EAGAIN)
        yield Wait(bool, time.monotonic() + _RETRY_SECONDS)
