"""Puts `subprocess`, and the functions of `os` that start programs, on the host's processes."""

import errno
import os
import signal
import subprocess
from typing import Any, NoReturn

from .. import errors, missing, patching, signals, waiting
from ..halting import halt
from ..waiting import Steps, Wait
from . import children
from .children import Child

_WNOHANG = 1
_SIGNAL_BITS = 0x7F


def _new_group() -> None:
    """A child's own children always end with it, which is all that a group is used for."""


def _execute_child(
    self: Any,
    args: Any,
    executable: Any,
    preexec_fn: Any,
    close_fds: bool,
    pass_fds: Any,
    cwd: Any,
    env: Any,
    startupinfo: Any,
    creationflags: int,
    shell: bool,
    *rest: Any,
) -> None:
    """Takes the place of the one method of `Popen` that forks."""
    ends, (_, gid, gids, uid, *_) = rest[:6], rest[6:]
    if pass_fds:
        raise missing.unsupported("Popen(pass_fds=...)", "Use the standard streams, or a file")
    if preexec_fn not in (None, os.setsid, os.setpgrp):
        raise missing.unsupported("Popen(preexec_fn=...)", "Leave it out")
    if gids or not {uid, gid} <= {None, os.getuid()}:
        raise errors.of(errno.EPERM)
    if shell and isinstance(args, os.PathLike):
        raise TypeError("path-like args is not allowed when shell is true")
    words = [args] if isinstance(args, str | bytes | os.PathLike) else list(args)
    if shell:
        words = ["/bin/sh", "-c", *words]
    stdin, _, _, stdout, _, stderr = ends
    self.pid = Child([executable or words[0], *words[1:]], cwd, env, (stdin, stdout, stderr)).pid
    self._child_created = True
    self._close_pipe_fds(*ends)


@waiting.blocking
def _waitpid(pid: int, options: int, /) -> Steps[tuple[int, int]]:
    chosen = [child for child in children.unreaped.values() if pid in (-1, 0, child.pid)]
    if not chosen:
        raise errors.of(errno.ECHILD)
    yield Wait(
        lambda: any(child.poll() is not None for child in chosen),
        0 if options & _WNOHANG else None,
        lambda: [child.handle for child in chosen],
    )
    for child in chosen:
        if (status := child.poll()) is not None:
            children.unreaped.pop(child.pid, None)
            return child.pid, status
    return 0, 0


def _exit_code(status: int) -> int:
    return -(status & _SIGNAL_BITS) or status >> 8


def _kill(pid: int, number: int, /) -> None:
    if pid in (0, os.getpid()):
        signals.deliver(number)
    elif child := children.unreaped.get(abs(pid)):
        if number in (signal.SIGSTOP, signal.SIGTSTP):
            raise missing.unsupported("stopped processes", "Let the child run, or end it")
        if number not in signals.IGNORED_BY_DEFAULT:
            child.kill(number)
    elif (pid, number) != (os.getppid(), 0):
        raise errors.of(errno.ESRCH)


def _system(command: Any) -> int:
    return _waitpid(Child(["/bin/sh", "-c", command]).pid, 0)[1]


def _execve(path: Any, argv: Any, env: Any = None) -> NoReturn:
    """Nothing can replace this program, so it waits for the other and ends as that did."""
    _, status = _waitpid(Child([path, *argv[1:]], env=env).pid, 0)
    halt(_exit_code(status))


def install() -> None:
    patching.functions(
        os,
        WEXITSTATUS=lambda status: status >> 8,
        WIFEXITED=lambda status: not status & _SIGNAL_BITS,
        WIFSIGNALED=lambda status: bool(status & _SIGNAL_BITS),
        WIFSTOPPED=lambda status: False,
        WTERMSIG=lambda status: status & _SIGNAL_BITS,
        _execvpe=_execve,
        _exit=halt,
        abort=lambda: halt(128 + signal.SIGABRT),
        execv=_execve,
        execve=_execve,
        kill=_kill,
        killpg=_kill,
        setpgrp=_new_group,
        setsid=_new_group,
        system=_system,
        wait=lambda: _waitpid(-1, 0),
        waitpid=_waitpid,
        waitstatus_to_exitcode=_exit_code,
    )
    vars(os).update(WNOHANG=_WNOHANG)
    private: Any = subprocess
    private._can_fork_exec = True
    private.Popen._execute_child = _execute_child
    for name in ("waitpid", "waitstatus_to_exitcode", "WIFSTOPPED", "WNOHANG"):
        setattr(private._del_safe, name, getattr(os, name))
