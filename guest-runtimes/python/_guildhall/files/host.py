"""The host's `system` interface, with its failures as `OSError`."""

import errno
from collections.abc import Callable
from typing import Any

from componentize_py_types import Err

from .. import errors

_NUMBERS = {
    "ACCESS": errno.EACCES,
    "INVALID": errno.EINVAL,
    "LOOP": errno.ELOOP,
    "NAME_TOO_LONG": errno.ENAMETOOLONG,
    "NO_ENTRY": errno.ENOENT,
    "NOT_DIRECTORY": errno.ENOTDIR,
    "NOT_PERMITTED": errno.EPERM,
    "QUOTA": errno.EDQUOT,
    "READ_ONLY": errno.EROFS,
    "UNSUPPORTED": errno.ENOTSUP,
    "WOULD_BLOCK": errno.EAGAIN,
}


def text(path: str) -> str:
    """Raises for a name that is not Unicode, which would trap on its way to the host."""
    path.encode()
    return path


def call[Result](function: Callable[..., Result], path: str, *arguments: Any) -> Result:
    try:
        return function(text(path), *arguments)
    except Err as failure:
        raise errors.of(_NUMBERS.get(failure.value.name, errno.EIO), path) from None
