"""The primitives under `threading`, on the threads of `_guildhall.threads`."""

import signal
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

from _guildhall import waiting
from _guildhall.threads.scheduling import MAIN, Thread, get_ident
from _guildhall.waiting import Steps, Wait

error = RuntimeError
TIMEOUT_MAX = 9223372036.0
get_native_id = get_ident
# Until `threading` has loaded, which the real one is made from.
_local = SimpleNamespace

_joined_at_exit: list[_ThreadHandle] = []


class lock:
    __slots__ = ("__weakref__", "_is_held")

    def __init__(self) -> None:
        self._is_held = False

    def _is_free(self) -> bool:
        return not self._is_held

    def _acquire(self, blocking: bool = True, timeout: float = -1) -> Steps[bool]:
        if not blocking and timeout != -1:
            raise ValueError("can't specify a timeout for a non-blocking call")
        if timeout < 0 and timeout != -1:
            raise ValueError("timeout value must be a non-negative number")
        if timeout > TIMEOUT_MAX:
            raise OverflowError("timeout value is too large")
        if self._is_held and blocking:
            yield Wait(self._is_free, waiting.after(None if timeout == -1 else timeout))
        was_free, self._is_held = not self._is_held, True
        return was_free

    acquire = waiting.blocking(_acquire)

    def __enter__(self) -> bool:
        if self._is_held:
            return self.acquire()
        self._is_held = True
        return True

    def release(self) -> None:
        if not self._is_held:
            raise RuntimeError("release unlocked lock")
        self._is_held = False

    def __exit__(self, *exception: object) -> None:
        self.release()

    def locked(self) -> bool:
        return self._is_held

    def _at_fork_reinit(self) -> None:
        self._is_held = False

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle '_thread.lock' object")

    def __repr__(self) -> str:
        return f"<{'' if self._is_held else 'un'}locked _thread.lock object at {id(self):#x}>"


LockType = allocate_lock = lock


class _ThreadHandle:
    def __init__(self, ident: int = 0) -> None:
        self.ident = ident
        self._thread: Thread | None = None
        self._is_done = False

    def _set_done(self) -> None:
        self._is_done = True

    def is_done(self) -> bool:
        return self._thread.is_done if self._thread else self._is_done

    @waiting.blocking
    def join(self, timeout: float | None = None) -> Steps[None]:
        if not self.ident:
            raise RuntimeError("thread not started")
        yield Wait(self.is_done, waiting.after(None if timeout == -1 else timeout))


_make_thread_handle = _ThreadHandle


def start_joinable_thread(
    function: Callable[[], object], handle: _ThreadHandle | None = None, daemon: bool = True
) -> _ThreadHandle:
    handle = handle or _ThreadHandle()
    handle._thread = Thread(function, (), {})
    handle.ident = handle._thread.ident
    if not daemon:
        _joined_at_exit.append(handle)
    return handle


def start_new_thread(function: Callable[..., object], args: Any, kwargs: Any = None) -> int:
    return Thread(function, args, kwargs or {}).ident


def _shutdown() -> None:
    while _joined_at_exit:
        _joined_at_exit.pop().join()


def _count() -> int:
    return sum(chore.is_thread for chore in waiting.chores)


def _get_main_thread_ident() -> int:
    return MAIN


def _is_main_interpreter() -> bool:
    return True


def daemon_threads_allowed() -> bool:
    return True


def stack_size(size: int = 0, /) -> int:
    """Every thread runs on the program's one stack."""
    return 0


def interrupt_main(number: int = signal.SIGINT, /) -> None:
    waiting.interruptions.append(lambda: signal.raise_signal(number))


def exit() -> NoReturn:
    sys.exit()
