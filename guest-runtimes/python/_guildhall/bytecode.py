"""Takes a package's compiled modules from the host, since a package has no `__pycache__`."""

import _imp
import importlib.util
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from wit_world.imports import system

from .files import host

_get_code = SourceFileLoader.get_code
_cache_from_source = importlib.util.cache_from_source


def find(path: str) -> CodeType | None:
    if not path.startswith("/experts/") or not path.endswith(".py") or sys.flags.optimize:
        return None
    if (compiled := system.python_bytecode(host.text(path))) is None:
        return None
    code: CodeType = marshal.loads(compiled)
    vars(_imp)["_fix_co_filename"](code, path)
    return code


def _find_or_compile(self: SourceFileLoader, fullname: str) -> CodeType | None:
    # A subclass may compile in its own way.
    code = find(self.get_filename(fullname)) if type(self) is SourceFileLoader else None
    try:
        return code or _get_code(self, fullname)
    except BaseException as error:
        error.__traceback__ = None
        raise


def _get_cache_path(path: Any, *arguments: Any, **options: Any) -> str:
    """Scripts run `py_compile` to check syntax, and a `.pyc` in the workspace is protected."""
    cache_path = _cache_from_source(path, *arguments, **options)
    absolute_path = os.path.abspath(cache_path)
    is_sandbox_path = absolute_path.startswith(("/home/", "/mission/", "/tmp/", "/usr/"))
    return cache_path if is_sandbox_path else f"/tmp/pycache{absolute_path}"


def install() -> None:
    # The import system has its own reference, and writes no bytecode.
    vars(importlib.util)["cache_from_source"] = _get_cache_path
    loader: Any = SourceFileLoader
    loader.get_code = _find_or_compile
