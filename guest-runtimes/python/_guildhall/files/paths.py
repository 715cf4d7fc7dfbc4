"""Paths as Linux reads them. wasi-libc takes an empty one for the working folder, so that
`shutil.rmtree("")` would empty it, and keeps the `..` of a `chdir` in the folder's name."""

import errno
import os
import posix
from collections.abc import Callable
from typing import Any

from .. import errors, patching

_OF_ONE_PATH = "chdir listdir mkdir readlink remove rmdir scandir truncate unlink utime"


def is_empty(path: Any) -> bool:
    return isinstance(path, str | bytes) and not path


def _refusing_empty(function: Callable[..., Any], paths: int) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            if any(is_empty(path) for path in arguments[:paths]):
                raise errors.of(errno.ENOENT, arguments[0], None, *arguments[1:paths])
            return function(*arguments, **options)
        except BaseException as error:
            # A traceback ends at the script's own call.
            error.__traceback__ = None
            raise

    return call


def _chdir(path: Any) -> None:
    posix.chdir(path)
    posix.chdir(os.path.realpath(posix.getcwd()))


def install() -> None:
    patching.functions(os, chdir=_chdir)
    for names, paths in ((_OF_ONE_PATH, 1), ("rename replace", 2)):
        wrapped = {name: _refusing_empty(getattr(os, name), paths) for name in names.split()}
        patching.functions(os, **wrapped)
