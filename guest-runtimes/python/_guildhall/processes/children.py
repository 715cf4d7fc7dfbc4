"""Starts a command, with descriptors of this program as its standard streams."""

import errno
import os
import posix
import stat
from typing import Any

from componentize_py_types import Err
from wit_world.imports import process

from .. import errors, identity, missing, waiting
from ..files import descriptors, host, pipes
from ..files.descriptors import Description, Real
from .relays import Drain, Feed

# For a child that was left to do some small thing in the background.
_GRACE_SECONDS = 1.0

unreaped: dict[int, Child] = {}


class Child:
    def __init__(
        self,
        argv: list[Any],
        cwd: Any = None,
        env: Any = None,
        streams: tuple[int, int, int] = (-1, -1, -1),
    ) -> None:
        """A stream of -1 is this program's own."""
        stdin, stdout, stderr = (
            descriptors.describe(own if given < 0 else given) for own, given in enumerate(streams)
        )
        command = process.Command(
            argv=[_text(word) for word in argv],
            cwd=_folder(cwd),
            env=_variables(os.environ if env is None else env),
            stdin=_input(stdin),
            stdout=_output(stdout, 1),
            stderr=None if stderr is stdout else _output(stderr, 2),
        )
        try:
            self.handle: Any = waiting.keep(process.spawn(command))
        except Err as refusal:
            raise _error(refusal.value, argv[0]) from None
        self.pid, self._signal = identity.new_pid(), 0
        self._status: int | None = None
        self.is_heard = any(isinstance(it, Real) and not _is_null(it) for it in (stdout, stderr))
        unreaped[self.pid] = self
        sink = self.handle.stdin()
        self._feed = sink and Feed(stdin, sink)
        outputs = ((self.handle.stdout(), stdout), (self.handle.stderr(), stderr))
        self._drains = [Drain(stream, sink) for stream, sink in outputs if stream]

    def poll(self) -> int | None:
        """The status as `waitpid` gives it, once the child has ended and its output is written."""
        if self._status is None and (code := self.handle.status()) is not None:
            self._status = self._signal or code << 8
            waiting.release(self.handle)
            if self._feed:
                self._feed.close()
            for drain in self._drains:
                while drain.step():
                    pass
        return self._status

    def kill(self, signal: int) -> None:
        if self.poll() is None:
            self._signal = self._signal or signal
            self.handle.kill()

    def wait(self, deadline: float | None) -> bool:
        return waiting.until(lambda: self.poll() is not None, self.handle, deadline)


def finish() -> None:
    """Children cannot outlive their parent, so it waits for those whose output goes somewhere."""
    if not unreaped:
        return
    pipes.hang_up()
    grace = waiting.after(_GRACE_SECONDS)
    for child in list(unreaped.values()):
        if not child.wait(None if child.is_heard else grace):
            missing.report("processes that outlive their parent")


def _text(word: Any) -> str:
    text = os.fsdecode(word)
    if "\0" in text:
        raise ValueError("embedded null byte")
    return host.text(text)


def _variables(env: Any) -> list[tuple[str, str]]:
    variables = [(_text(name), _text(value)) for name, value in env.items()]
    if any("=" in name for name, _ in variables):
        raise ValueError("illegal environment variable name")
    return variables


def _folder(cwd: Any) -> str:
    if cwd is None:
        return os.getcwd()
    if not stat.S_ISDIR(posix.stat(cwd).st_mode):
        raise errors.of(errno.ENOTDIR, cwd)
    return os.path.abspath(_text(cwd))


def _is_null(description: Description) -> bool:
    origin = isinstance(description, Real) and descriptors.origins.get(description.number)
    return bool(origin and origin.path == os.devnull)


def _input(source: Description) -> process.Input:
    if isinstance(source, Real) and source.number == 0:
        return process.Input.INHERIT
    return process.Input.EMPTY if _is_null(source) else process.Input.ON_DEMAND


def _output(sink: Description, own: int) -> process.Output:
    if isinstance(sink, Real) and sink.number == own:
        return process.Output.INHERIT
    return process.Output.DISCARD if _is_null(sink) else process.Output.PIPED


def _error(refusal: Any, program: Any) -> OSError:
    """The host tells the model what is missing, so a script sees the usual words for that."""
    if isinstance(refusal, process.SpawnError_NotFound):
        return errors.of(errno.ENOENT, program)
    number = errno.EACCES if isinstance(refusal, process.SpawnError_Denied) else errno.EAGAIN
    return OSError(number, refusal.value, program)
