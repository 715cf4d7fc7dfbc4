"""Who and where a program is: an ordinary user on Linux, whoever runs the host and on what.

Scripts choose among Linux, macOS and Windows, and give up on anything else.
"""

import errno
import os
import sys
from functools import cache
from typing import NoReturn

from . import errors, patching

USER, NAME = 1000, "sandbox"
# Scripts size their pools at one or two fewer than this, and a pool of none is an error.
_PROCESSORS = 4
_LARGEST_PID = 1 << 22


def new_pid() -> int:
    """Random, because programs that run at once name their temporary files by it."""
    return 2 + int.from_bytes(os.urandom(4)) % (_LARGEST_PID - 2)


getpid = cache(new_pid)


def _no_terminal(fd: int = 1, /) -> NoReturn:
    raise errors.of(errno.ENOTTY)


def install() -> None:
    patching.functions(
        os,
        **dict.fromkeys(("getegid", "geteuid", "getgid", "getuid"), lambda: USER),
        cpu_count=lambda: _PROCESSORS,
        get_terminal_size=_no_terminal,
        getgroups=lambda: [USER],
        getlogin=lambda: NAME,
        getpgid=lambda pid: pid or getpid(),
        getpgrp=getpid,
        getpid=getpid,
        getppid=lambda: 1,
        getsid=lambda pid: pid or getpid(),
        process_cpu_count=lambda: _PROCESSORS,
        sched_getaffinity=lambda pid: set(range(_PROCESSORS)),
        uname=lambda: os.uname_result(("Linux", NAME, "0.0.0-wasi", "Guildhall", "wasm32")),
    )


def claim_linux() -> None:
    """Comes after the preloaded modules, which on Linux would look for what WASI lacks."""
    import platform
    import sysconfig
    import uuid

    data = vars(sysconfig)["_get_sysconfigdata_name"]()
    vars(sysconfig).update(_get_sysconfigdata_name=lambda: data)
    # The usual ways to these answers run `uname` and `ifconfig`, and read the executable.
    vars(platform)["_Processor"].get = lambda: ""
    vars(platform).update(libc_ver=lambda *arguments, **options: ("", ""))
    vars(platform).update(_syscmd_file=lambda target, default="": default)
    vars(uuid).update(_GETTERS=[])
    vars(sys).update(platform="linux")
    getpid.cache_clear()
