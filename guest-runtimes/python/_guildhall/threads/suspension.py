"""What the code that `rewriting` generates calls."""

import builtins
import contextvars
import io
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType
from typing import Any

from .. import patching, preemption
from ..files import descriptors, pipes, transfer
from ..waiting import Steps, Wait
from . import twins

# The generated code reaches these through this module, since a script may rebind any built-in name.
type, StopIteration, is_due = builtins.type, builtins.StopIteration, preemption.is_due
NOW = Wait(bool, 0)

_CALLABLE_ITERATOR = type(iter(int, 0))
# Every function that `waiting.blocking` makes has this code.
_BLOCKING = transfer.read.__code__

# By identity, which is much faster to hash than code is. Each entry keeps its code alive.
_twins: dict[int, tuple[CodeType, CodeType | None]] = {}


@dataclass(slots=True)
class Started:
    """A call to a twin, which its caller has yet to run."""

    steps: Steps[Any]


@dataclass(slots=True)
class Stopped:
    """A `StopIteration` on its way out of a twin. A generator may not raise one."""

    error: BaseException


def finish(result: Any) -> Any:
    if type(result) is Stopped:
        raise result.error
    return result


def call(function: Any, *arguments: Any, **options: Any) -> Steps[Any]:
    result = twin(function)(*arguments, **options)
    return finish((yield from result.steps)) if type(result) is Started else result


def twin(function: Any) -> Any:
    """`function`, or one that returns `Started` for the same call."""
    kind = type(function)
    if kind is FunctionType:
        code = function.__code__
        if code is _BLOCKING:
            return partial(_start, function.steps)
        if (known := _twins.get(id(code))) is None:
            known = _twins[id(code)] = code, twins.find(code)
        return partial(_start, _with_code(function, known[1])) if known[1] else function
    if kind is MethodType:
        inner = twin(function.__func__)
        return function if inner is function.__func__ else partial(inner, function.__self__)
    if kind is patching.Function:
        return twin(function.__func__)
    if kind is partial:
        return partial(twin(function.func), *function.args, **function.keywords)
    return _built_in(function) if kind is BuiltinFunctionType else function


def _start(steps: Callable[..., Steps[Any]], /, *arguments: Any, **options: Any) -> Started:
    return Started(steps(*arguments, **options))


def _with_code(function: FunctionType, code: CodeType) -> FunctionType:
    return FunctionType(
        code,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
        function.__kwdefaults__,
    )


def _built_in(function: Any) -> Any:
    owner = function.__self__
    if type(owner) is contextvars.Context and function.__name__ == "run":
        return partial(_start, _run_in, owner)
    if function.__name__ in ("read", "readline", "readlines") and (pipe := _pipe(owner)):
        return partial(_start, _read, pipe, function)
    return function


def _run_in(context: contextvars.Context, /, *arguments: Any, **options: Any) -> Steps[Any]:
    steps = call(*arguments, **options)
    while True:
        try:
            wait = context.run(next, steps)
        except builtins.StopIteration as end:
            return end.value
        yield wait


def _pipe(file: Any) -> pipes.Pipe | None:
    if type(file) not in (io.TextIOWrapper, io.BufferedReader, io.FileIO) or not descriptors.table:
        return None
    try:
        end = descriptors.table.get(file.fileno())
    except OSError, ValueError:
        return None
    return end.pipe if isinstance(end, pipes.ReadEnd) and end.blocks else None


def _read(pipe: pipes.Pipe, method: Any, *size: Any) -> Steps[Any]:
    """Waits until the pipe holds all that the method will ask for. Part of a size is not known."""
    if not size:
        pipe.capacity, pipe.by_line = math.inf, method.__name__ == "readline"
        yield Wait(lambda: not pipe.has_writer or (pipe.by_line and b"\n" in pipe.data))
    return method(*size)


def items(iterable: Any) -> Any:
    """The items of a `for` loop, and among them a `Wait` wherever getting the next would block."""
    if type(iterable) is _CALLABLE_ITERATOR and len(parts := iterable.__reduce__()[1]) == 2:
        return _results(*parts)
    if _pipe(iterable):
        return _results(iterable.readline, "" if hasattr(iterable, "encoding") else b"")
    return iterable


def _results(function: Callable[[], Any], sentinel: Any) -> Iterator[Any]:
    try:
        while (item := (yield from call(function))) != sentinel:
            yield item
    except builtins.StopIteration:
        return


def enter(manager: Any) -> Steps[Any]:
    """Waits until a lock is free, so that the `with` statement takes it without blocking."""
    if (is_free := getattr(type(manager), "_is_free", None)) and not is_free(manager):
        yield Wait(lambda: is_free(manager))
    return manager
