"""The one place where a program blocks, and so where everything in the background gets its turn."""

import functools
import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from wit_world.imports import monotonic_clock, poll

from . import missing

_LONGEST_POLL = 86400.0
# Threads that block with the stack run on top of each other, and must not exhaust it.
_DEEPEST = 12


@dataclass(slots=True)
class Wait:
    """Something to wait for."""

    ready: Callable[[], object]
    # By `time.monotonic()`.
    deadline: float | None = None
    # The WASI resources whose readiness can change the answer. Each has `subscribe`.
    subjects: Callable[[], Iterable[Any]] = tuple

    def is_late(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    def is_over(self) -> bool:
        return bool(self.ready()) or self.is_late()


# A function that yields each thing that it waits for, and is resumed once that is over.
type Steps[Result] = Generator[Wait, None, Result]


class Chore(Protocol):
    """Work that natively goes on by itself: a thread, a timer, a child's output."""

    is_thread: bool

    def step(self) -> bool:
        """Does what it can now, and returns whether anything happened."""

    def awaited(self) -> Wait | None:
        """What holds it up."""


chores: list[Chore] = []
# The threads that are on the stack, above the main one.
running: list[Any] = []
# What other threads have asked the main one to do.
interruptions: list[Callable[[], object]] = []
# How long the program has had nothing to do.
idle_ns = 0
_kept: set[Any] = set()


def after(seconds: float | None) -> float | None:
    """The deadline of a timeout."""
    return None if seconds is None else time.monotonic() + seconds


def pump(*, threads: bool = True) -> bool:
    """Steps every chore once, and returns whether any moved."""
    moved = False
    for chore in list(chores):
        if (threads or not chore.is_thread) and chore in chores:
            moved |= chore.step()
    while interruptions and not running:
        interruptions.pop(0)()
    return moved


def block(wait: Wait) -> bool:
    """Does the chores until `wait` is ready, or returns False at its deadline."""
    while not wait.ready():
        threads = len(running) < _DEEPEST or not (wait.deadline or wait.subjects())
        moved = pump(threads=threads)
        if wait.is_late():
            return bool(wait.ready())
        if not moved and not wait.ready():
            others = (chore.awaited() for chore in chores if threads or not chore.is_thread)
            _sleep([wait, *filter(None, others)])
    return True


def blocking[**Given, Result](steps: Callable[Given, Steps[Result]]) -> Callable[Given, Result]:
    """Makes an ordinary function of `steps`. A thread calls `steps` itself, and so is suspended."""

    @functools.wraps(steps)
    def call(*arguments: Given.args, **options: Given.kwargs) -> Result:
        waits = steps(*arguments, **options)
        try:
            while True:
                block(next(waits))
        except StopIteration as end:
            result: Result = end.value
            return result

    vars(call)["steps"] = vars(call).pop("__wrapped__")
    return call


def until(ready: Callable[[], object], subject: Any, deadline: float | None = None) -> bool:
    """Waits on one WASI resource."""
    return block(Wait(ready, deadline, lambda: [subject]))


def _sleep(waits: list[Wait]) -> None:
    global idle_ns
    pollables = [subject.subscribe() for wait in waits for subject in wait.subjects()]
    if deadlines := [wait.deadline for wait in waits if wait.deadline is not None]:
        seconds = min(max(0, min(deadlines) - time.monotonic()), _LONGEST_POLL)
        pollables.append(monotonic_clock.subscribe_duration(int(seconds * 1e9) + 1))
    if not pollables:
        missing.report("parallel threads")
        raise RuntimeError(
            "this wait would never end. The sandbox's threads take turns, and none that can run "
            "now will end it. Do the work in sequence, or with concurrent.futures"
        )
    start = time.monotonic_ns()
    poll.poll(pollables)
    idle_ns += time.monotonic_ns() - start
    for pollable in pollables:
        release(pollable)


def release(resource: Any) -> None:
    """Drops a WASI resource now, where the collector would do it later."""
    _kept.discard(resource)
    if resource is not None and resource.finalizer.alive:
        resource.__exit__(None, None, None)


def keep[Resource](resource: Resource) -> Resource:
    """Leaves a WASI resource for `release` to drop.

    Neither the collector nor an exit handler would drop a stream before the resource that it
    belongs to, and the wrong order is a trap.
    """
    owned: Any = resource
    owned.finalizer.atexit = False
    _kept.add(owned)
    return resource
