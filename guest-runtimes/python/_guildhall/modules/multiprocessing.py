"""`multiprocessing` on threads. `_guildhall.threads.pools` says how that differs."""

import builtins
import concurrent.futures
import os
import queue
import sys
import threading
import traceback
from threading import Barrier, BoundedSemaphore, Condition, Event, Lock, RLock, Semaphore
from types import ModuleType, SimpleNamespace
from typing import Any, Self

from _guildhall import missing, preemption, waiting
from _guildhall.threads import pools, suspension
from _guildhall.threads.pools import Pool

__all__ = ["Barrier", "BoundedSemaphore", "Condition", "Event", "Lock", "Pool", "RLock"]
__all__ += ["JoinableQueue", "Manager", "Process", "Queue", "Semaphore", "Value", "cpu_count"]
__path__: list[str] = []

TimeoutError = builtins.TimeoutError
cpu_count = os.cpu_count


class Process(threading.Thread):
    exitcode: int | None = None

    @property
    def pid(self) -> int | None:
        return self.ident

    def start(self) -> None:
        run = self.run

        @waiting.blocking
        def record_exit() -> waiting.Steps[None]:
            try:
                yield from suspension.call(run)
                self.exitcode = 0
            except SystemExit as request:
                self.exitcode = (
                    request.code if isinstance(request.code, int) else bool(request.code)
                )
            except Exception:
                print(f"Process {self.name}:", file=sys.stderr)
                traceback.print_exc()
                self.exitcode = 1

        vars(self).update(run=record_exit)
        super().start()

    def terminate(self) -> None:
        """The thread is never resumed, so as natively it cleans nothing up."""
        if self.is_alive():
            thread = vars(self)["_os_thread_handle"]._thread
            thread.is_done, self.exitcode = True, -15
            preemption.end(thread)

    kill = terminate


class Queue(queue.Queue[Any]):
    def close(self) -> None:
        """No thread feeds this queue, so there is none to end or join."""

    join_thread = cancel_join_thread = close


JoinableQueue = SimpleQueue = Queue


class Value:
    def __init__(self, typecode: Any, value: Any = 0, *, lock: Any = True) -> None:
        self.value, self._lock = value, RLock()

    def get_lock(self) -> Any:
        return self._lock


class Manager:
    dict, list, Namespace = builtins.dict, builtins.list, SimpleNamespace
    Event, Lock, Queue, Semaphore, Value = Event, Lock, Queue, Semaphore, Value

    def __enter__(self) -> Self:
        return self

    def shutdown(self, *exception: object) -> None:
        """There is no server to stop."""

    __exit__ = shutdown


def current_process() -> Any:
    thread = threading.current_thread()
    return SimpleNamespace(name="MainProcess", pid=os.getpid()) if thread.ident == 1 else thread


def active_children() -> list[Process]:
    return [it for it in threading.enumerate() if isinstance(it, Process) and it.is_alive()]


def get_context(method: str | None = None) -> ModuleType:
    return sys.modules[__name__]


def freeze_support() -> None:
    """Only a frozen Windows program needs it."""


def set_start_method(method: str, force: bool = False) -> None:
    """Every method starts a thread."""


def __getattr__(name: str) -> Any:
    if name in ("Array", "Pipe", "connection", "managers", "shared_memory"):
        raise missing.unsupported(f"multiprocessing.{name}", "Use a Pool or a Queue")
    raise AttributeError(f"module 'multiprocessing' has no attribute {name!r}")


def _submodule(name: str, **attributes: Any) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(attributes)
    return module


pool = _submodule("multiprocessing.pool", Pool=Pool, ThreadPool=pools.ThreadPool)
dummy = _submodule("multiprocessing.dummy", **{name: globals()[name] for name in __all__})
vars(dummy).update(Pool=pools.ThreadPool)
vars(concurrent.futures)["process"] = _submodule(
    "concurrent.futures.process",
    BrokenProcessPool=concurrent.futures.BrokenExecutor,
    ProcessPoolExecutor=pools.ProcessPoolExecutor,
)
