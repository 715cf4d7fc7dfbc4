"""Sleep that lets the chores run, and processor time, which WASI does not measure."""

import os
import time

from . import patching, waiting

_started = 0


def start() -> None:
    global _started
    _started = time.monotonic_ns()


def _elapsed_ns() -> int:
    """Counts as processor time all but the program's own waits."""
    return time.monotonic_ns() - _started - waiting.idle_ns


def _elapsed() -> float:
    return _elapsed_ns() / 1e9


@waiting.blocking
def _sleep(seconds: float, /) -> waiting.Steps[None]:
    if not hasattr(seconds, "__index__") and not isinstance(seconds, float):
        raise TypeError(f"{type(seconds).__name__!r} object cannot be interpreted as an integer")
    if not seconds >= 0:
        raise ValueError("sleep length must be non-negative")
    yield waiting.Wait(bool, waiting.after(seconds))


def install() -> None:
    patching.functions(
        time,
        process_time=_elapsed,
        process_time_ns=_elapsed_ns,
        sleep=_sleep,
        thread_time=_elapsed,
        thread_time_ns=_elapsed_ns,
    )
    patching.functions(
        os, times=lambda: os.times_result((_elapsed(), 0.0, 0.0, 0.0, time.monotonic()))
    )
