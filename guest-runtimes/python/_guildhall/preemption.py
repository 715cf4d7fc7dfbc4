"""Does the chores from within a script's loops, for one that computes or polls and never blocks."""

import dis
import sys
import time
from types import CodeType

from . import libraries, waiting

_TOOL = 4
_SLICE_SECONDS = 0.005
_FOR_ITER = dis.opmap["FOR_ITER"]

_threads: set[object] = set()
_timers: set[object] = set()
_due = 0.0


def is_due() -> bool:
    """True once in each time slice."""
    global _due
    if (now := time.monotonic()) < _due:
        return False
    _due = now + _SLICE_SECONDS
    return True


def _on_jump(code: CodeType, source: int, target: int) -> object:
    # A library may hold a lock. A `for` loop waits for no thread, so only a timer need slow it.
    is_for = code.co_code[target] == _FOR_ITER
    if target > source or libraries.owns(code.co_filename) or (is_for and not _timers):
        return sys.monitoring.DISABLE
    if is_due():
        waiting.pump(threads=not is_for and not waiting.running)
    return None


def begin(chore: waiting.Chore) -> None:
    """Adds a chore that has to go on even while the program is busy."""
    waiting.chores.append(chore)
    if sys.monitoring.get_tool(_TOOL) is None:
        sys.monitoring.use_tool_id(_TOOL, "guildhall")
        sys.monitoring.register_callback(_TOOL, sys.monitoring.events.JUMP, _on_jump)
    if not _threads and not _timers:
        sys.monitoring.set_events(_TOOL, sys.monitoring.events.JUMP)
    if chore.is_thread:
        _threads.add(chore)
    else:
        _timers.add(chore)
        sys.monitoring.restart_events()


def end(chore: waiting.Chore) -> None:
    waiting.chores.remove(chore)
    (_threads if chore.is_thread else _timers).remove(chore)
    if not _threads and not _timers:
        sys.monitoring.set_events(_TOOL, sys.monitoring.events.NO_EVENTS)
