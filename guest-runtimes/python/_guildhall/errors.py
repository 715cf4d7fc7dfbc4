"""Numbers errors as Linux does.

WASI has numbers of its own, and scripts print them (`[Errno 2]`) and compare them with literals.
"""

import errno
import gc
import os
from typing import Any

import _guildhall_native as native

from . import patching

# Runs of consecutive numbers, each by its first.
_RUNS = {
    1: """EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT
        ENOTBLK EBUSY EEXIST EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG
        ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM ERANGE EDEADLK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY
        ELOOP""",
    42: "ENOMSG EIDRM",
    61: "ENODATA",
    67: "ENOLINK",
    71: "EPROTO EMULTIHOP",
    74: "EBADMSG EOVERFLOW",
    84: "EILSEQ",
    88: "ENOTSOCK EDESTADDRREQ EMSGSIZE EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT",
    95: """ENOTSUP EPFNOSUPPORT EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL ENETDOWN ENETUNREACH ENETRESET
        ECONNABORTED ECONNRESET ENOBUFS EISCONN ENOTCONN ESHUTDOWN ETOOMANYREFS ETIMEDOUT
        ECONNREFUSED EHOSTDOWN EHOSTUNREACH EALREADY EINPROGRESS ESTALE""",
    122: "EDQUOT",
    125: "ECANCELED",
    130: "EOWNERDEAD ENOTRECOVERABLE",
}
_LINUX = {name: at for first, run in _RUNS.items() for at, name in enumerate(run.split(), first)}
_ALIASES = {"EWOULDBLOCK": "EAGAIN", "EOPNOTSUPP": "ENOTSUP", "EDEADLOCK": "EDEADLK"}
_WASI = {name: getattr(errno, name) for name in _LINUX if hasattr(errno, name)}
del _WASI["ESHUTDOWN"]

_MESSAGES = {_LINUX[name]: os.strerror(number) for name, number in _WASI.items()} | {
    _LINUX["EAGAIN"]: "Resource temporarily unavailable",
    _LINUX["EBUSY"]: "Device or resource busy",
    _LINUX["ECHILD"]: "No child processes",
    _LINUX["EDQUOT"]: "Disk quota exceeded",
    _LINUX["EIO"]: "Input/output error",
    _LINUX["ELOOP"]: "Too many levels of symbolic links",
    _LINUX["EMFILE"]: "Too many open files",
    _LINUX["ENAMETOOLONG"]: "File name too long",
    _LINUX["ENOTSUP"]: "Operation not supported",
    _LINUX["ENOTTY"]: "Inappropriate ioctl for device",
    _LINUX["ESPIPE"]: "Illegal seek",
    _LINUX["EXDEV"]: "Invalid cross-device link",
}

# Only an error from libc has both WASI's number and libc's words for it.
_FROM_LIBC = {(number, os.strerror(number)): _LINUX[name] for name, number in _WASI.items()}
# Linux's EFBIG is WASI's EINTR, on which a buffered file would try again for ever.
_FROM_LIBC[_WASI["EFBIG"], os.strerror(_WASI["EFBIG"])] = _LINUX["EDQUOT"]


def of(number: int, *paths: Any) -> OSError:
    return OSError(number, _strerror(number), *paths)


def _strerror(number: int, /) -> str:
    return _MESSAGES.get(number, f"Unknown error {number}")


def _construct(*arguments: Any, **options: Any) -> Any:
    match arguments:
        case (int(number), str(message), *paths) if linux := _FROM_LIBC.get((number, message)):
            arguments = (linux, _MESSAGES[linux], *paths)
    return type.__call__(OSError, *arguments, **options)


def install() -> None:
    # The table by which `OSError` chooses a subclass has no name in Python.
    tables = (it for it in gc.get_objects() if type(it) is dict)
    (subclasses,) = (it for it in tables if it.get(_WASI["ENOENT"]) is FileNotFoundError)
    renumbered = {_LINUX[name]: subclasses[n] for name, n in _WASI.items() if n in subclasses}
    subclasses.clear()
    subclasses.update(renumbered)

    vars(errno).update(_LINUX, errorcode={number: name for name, number in _LINUX.items()})
    vars(errno).update({alias: _LINUX[name] for alias, name in _ALIASES.items()})
    del vars(errno)["ENOTCAPABLE"]
    patching.functions(os, strerror=_strerror)
    native.construct_os_errors_with(_construct)
