"""Process pools and `multiprocessing` on threads, since a component cannot fork.

Tasks and results are copied by pickling, as they are natively. Global variables are shared.
"""

import concurrent.futures
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Any, Self


def _copy(value: Any) -> Any:
    return pickle.loads(pickle.dumps(value))


def _call_apart(task: Any) -> Any:
    function, arguments, options = _copy(task)
    return _copy(function(*arguments, **options))


class ProcessPoolExecutor(ThreadPoolExecutor):
    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: Any = None,
        initializer: Any = None,
        initargs: Any = (),
        *,
        max_tasks_per_child: int | None = None,
    ) -> None:
        workers = os.cpu_count() if max_workers is None else max_workers
        super().__init__(workers, "Process", initializer, initargs)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(_call_apart, (fn, args, kwargs))


class AsyncResult:
    def __init__(
        self, parts: list[Future[Any]], is_list: bool, callback: Any = None, on_error: Any = None
    ) -> None:
        self._parts, self._is_list, self._callbacks = parts, is_list, (callback, on_error)
        self._left = len(parts)
        for part in parts:
            part.add_done_callback(self._count)

    def _count(self, part: Future[Any]) -> None:
        self._left -= 1
        if self._left or any(part.cancelled() for part in self._parts):
            return
        callback, on_error = self._callbacks
        error = next(filter(None, (part.exception() for part in self._parts)), None)
        if notify := on_error if error else callback:
            notify(error or self.get())

    def ready(self) -> bool:
        return all(part.done() for part in self._parts)

    def successful(self) -> bool:
        if not self.ready():
            raise ValueError(f"{self!r} not ready")
        return not any(part.exception() for part in self._parts)

    def wait(self, timeout: float | None = None) -> None:
        concurrent.futures.wait(self._parts, timeout)

    def get(self, timeout: float | None = None) -> Any:
        self.wait(timeout)
        if not self.ready():
            raise TimeoutError
        results = [part.result() for part in self._parts]
        return results if self._is_list else results[0]


class ThreadPool:
    _executor_class: Any = ThreadPoolExecutor

    def __init__(
        self,
        processes: int | None = None,
        initializer: Any = None,
        initargs: Any = (),
        maxtasksperchild: int | None = None,
    ) -> None:
        self._executor = self._executor_class(processes, initializer=initializer, initargs=initargs)

    def apply_async(
        self,
        func: Any,
        args: Any = (),
        kwds: Any = None,
        callback: Any = None,
        error_callback: Any = None,
    ) -> AsyncResult:
        part = self._executor.submit(func, *args, **kwds or {})
        return AsyncResult([part], False, callback, error_callback)

    def starmap_async(
        self,
        func: Any,
        iterable: Iterable[Any],
        chunksize: int | None = None,
        callback: Any = None,
        error_callback: Any = None,
    ) -> AsyncResult:
        parts = [self._executor.submit(func, *arguments) for arguments in iterable]
        return AsyncResult(parts, True, callback, error_callback)

    def map_async(
        self, func: Any, iterable: Iterable[Any], *rest: Any, **named: Any
    ) -> AsyncResult:
        return self.starmap_async(func, zip(iterable), *rest, **named)

    def apply(self, func: Any, args: Any = (), kwds: Any = None) -> Any:
        return self.apply_async(func, args, kwds).get()

    def starmap(self, func: Any, iterable: Iterable[Any], chunksize: int | None = None) -> Any:
        return self.starmap_async(func, iterable).get()

    def map(self, func: Any, iterable: Iterable[Any], chunksize: int | None = None) -> Any:
        return self.map_async(func, iterable).get()

    def imap(self, func: Any, iterable: Iterable[Any], chunksize: int = 1) -> Any:
        return self._executor.map(func, iterable)

    def imap_unordered(
        self, func: Any, iterable: Iterable[Any], chunksize: int = 1
    ) -> Iterator[Any]:
        parts = [self._executor.submit(func, item) for item in iterable]
        return (part.result() for part in as_completed(parts))

    def close(self) -> None:
        self._executor.shutdown(wait=False)

    def terminate(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    def join(self) -> None:
        self._executor.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.terminate()


class Pool(ThreadPool):
    _executor_class = ProcessPoolExecutor


def install() -> None:
    vars(concurrent.futures).update(ProcessPoolExecutor=ProcessPoolExecutor)
