"""Loads `threading` on the stand-in for `_thread`."""

import sys
from typing import Any

from .. import imports


def install() -> None:
    assert "threading" not in sys.modules
    imports.stand_in("_thread")
    import _thread
    import threading
    from _threading_local import local

    # The library has versions of these in Python, which are made of our locks.
    private: Any = threading
    private.local = local
    vars(_thread).update(RLock=private._PyRLock, _local=local)
    # C's `SimpleQueue` would block every thread. Without it, `queue` uses its own.
    vars(sys)["modules"]["_queue"] = None

    # What `suspension.enter` asks.
    private._PyRLock._is_free = lambda self: self._owner in (None, threading.get_ident())
    private.Condition._is_free = lambda self: self._lock._is_free()
    private.Semaphore._is_free = lambda self: self._value > 0
