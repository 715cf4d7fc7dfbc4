"""Ends a program as CPython's finalisation would, which never runs in a component."""

import _io
import atexit
import gc
import sys
import threading
import traceback
from contextlib import suppress
from typing import NoReturn

from . import absent
from .halting import halt
from .processes import children

# CPython's status when the last of standard output cannot be written.
_FLUSH_FAILED = 120


def finish(status: int, own_modules: list[str]) -> NoReturn:
    """Runs exit handlers and destructors, and writes out what the program left in buffers."""
    try:
        vars(threading)["_shutdown"]()
    except BaseException:
        with suppress(Exception):
            traceback.print_exc()
        status = status or 1
    atexit._run_exitfuncs()
    absent.report()
    # The collector may close a file's descriptor before its buffer, so flush first.
    _flush_files()
    children.finish()
    for name in own_modules:
        sys.modules.pop(name, None)
    gc.collect()
    _flush_files()
    halt(status if _flush_output() else _FLUSH_FAILED)


def _flush_output() -> bool:
    """A script may have closed, detached or replaced either stream, with an object of any kind."""
    is_whole = True
    for name in ("stdout", "__stdout__", "stderr", "__stderr__"):
        try:
            getattr(sys, name).flush()
        except OSError:
            is_whole = False
        except Exception:
            pass
    return is_whole


def _flush_files() -> None:
    # The snapshot's objects are frozen, so this visits only what the program made.
    for candidate in gc.get_objects():
        if issubclass(type(candidate), _io._IOBase):
            with suppress(Exception):
                candidate.flush()
