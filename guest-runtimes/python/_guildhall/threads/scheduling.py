"""A thread as a chore."""

import itertools
import sys
import traceback
from collections.abc import Callable
from typing import Any

from .. import preemption, waiting
from ..waiting import Steps, Wait
from . import suspension

MAIN = 1
_idents = itertools.count(MAIN + 1)


def get_ident() -> int:
    return waiting.running[-1].ident if waiting.running else MAIN


class Thread:
    is_thread = True

    def __init__(self, function: Callable[..., object], args: Any, kwargs: Any) -> None:
        self.ident, self.is_done = next(_idents), False
        self._steps = self._run(function, args, kwargs)
        self._wait: Wait | None = None
        self._loop: Any = None
        preemption.begin(self)

    def _run(self, function: Callable[..., object], args: Any, kwargs: Any) -> Steps[None]:
        try:
            yield from suspension.call(function, *args, **kwargs)
        except SystemExit:
            pass
        except Exception:
            print(f"Exception ignored in thread started by {function!r}:", file=sys.stderr)
            traceback.print_exc()

    def step(self) -> bool:
        if self in waiting.running or (self._wait and not self._wait.is_over()):
            return False
        # CPython keeps asyncio's running loop for each real thread. This module loads before it.
        import _asyncio

        outer = _asyncio._get_running_loop()
        _asyncio._set_running_loop(self._loop)
        waiting.running.append(self)
        try:
            self._wait = next(self._steps, None)
        finally:
            waiting.running.pop()
            self._loop = _asyncio._get_running_loop()
            _asyncio._set_running_loop(outer)
        if self._wait is None:
            self.is_done = True
            preemption.end(self)
        return True

    def awaited(self) -> Wait | None:
        return None if self in waiting.running else self._wait
