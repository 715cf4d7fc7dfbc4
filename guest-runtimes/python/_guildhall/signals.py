"""The signals that a program sends itself, and its timer. None arrives from outside."""

import signal
import time
from typing import Any

from . import missing, patching, preemption, waiting
from .halting import halt
from .waiting import Wait

IGNORED_BY_DEFAULT = frozenset({0, signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH})
_ITIMER_REAL = 0
_raise_in_libc = signal.raise_signal
_handled = 0


def deliver(number: int, /) -> None:
    global _handled
    handler: Any = number and signal.getsignal(number)
    if callable(handler):
        _handled += 1
        _raise_in_libc(number)
    elif number not in IGNORED_BY_DEFAULT and handler != signal.SIG_IGN:
        halt(128 + number)


class _Timer:
    is_thread = False
    deadline = interval = 0.0

    def set(self, which: int, seconds: float, interval: float = 0.0, /) -> tuple[float, float]:
        former = self.get(which)
        if self in waiting.chores:
            preemption.end(self)
        self.deadline, self.interval = time.monotonic() + seconds, interval
        if seconds:
            preemption.begin(self)
        return former

    def get(self, which: int, /) -> tuple[float, float]:
        if which != _ITIMER_REAL:
            raise missing.unsupported("processor timers", "Use ITIMER_REAL")
        if self not in waiting.chores:
            return 0.0, 0.0
        return max(self.deadline - time.monotonic(), 1e-6), self.interval

    def step(self) -> bool:
        if time.monotonic() < self.deadline:
            return False
        self.set(_ITIMER_REAL, self.interval, self.interval)
        deliver(signal.SIGALRM)
        return True

    def awaited(self) -> Wait:
        return Wait(bool, self.deadline)


def _pause() -> None:
    before = _handled
    waiting.block(Wait(lambda: _handled > before))


def install() -> None:
    timer = _Timer()

    def alarm(seconds: int, /) -> int:
        left, _ = timer.set(_ITIMER_REAL, seconds)
        return max(round(left), 1) if left else 0

    patching.functions(
        signal,
        alarm=alarm,
        getitimer=timer.get,
        pause=_pause,
        raise_signal=deliver,
        setitimer=timer.set,
        siginterrupt=lambda number, flag: None,
    )
    vars(signal).update(ITIMER_REAL=_ITIMER_REAL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
