"""Gives SQLite local time, and `sqlite3` the version of the library that it calls."""

import _sqlite3
import sqlite3
import time
from functools import cache, partial
from typing import Any

import _guildhall_native as native

from . import patching

_DATE_FUNCTIONS = ("date", "datetime", "julianday", "strftime", "time", "unixepoch")
_connect = sqlite3.Connection.__init__


@cache
def _plain() -> sqlite3.Connection:
    """A connection with SQLite's own date functions."""
    connection = sqlite3.Connection.__new__(sqlite3.Connection)
    _connect(connection, ":memory:")
    return connection


def _evaluate(function: str, arguments: list[Any]) -> Any:
    marks = ", ".join("?" * len(arguments))
    return _plain().execute(f"SELECT {function}({marks})", arguments).fetchone()[0]


def _date_function(function: str, *given: Any) -> Any:
    """This SQLite answers NULL to `localtime` and `utc`, so each becomes a shift in seconds."""
    arguments, start = list(given), int(function == "strftime")
    for at in range(start + 1, len(arguments)):
        if (sign := {"localtime": 1, "utc": -1}.get(str(arguments[at]).lower())) is None:
            continue
        if (moment := _evaluate("unixepoch", arguments[start:at])) is None:
            return None
        offset = time.localtime(moment).tm_gmtoff
        offset = offset if sign > 0 else time.localtime(moment - offset).tm_gmtoff
        arguments[at] = f"{sign * offset} seconds"
    return _evaluate(function, arguments)


def _init(self: sqlite3.Connection, *arguments: Any, **options: Any) -> None:
    _connect(self, *arguments, **options)
    for function in _DATE_FUNCTIONS:
        self.create_function(function, -1, partial(_date_function, function), deterministic=True)


def install() -> None:
    # Until the build redirects its calls, `_sqlite3` calls the SQLite inside CPython. The snapshot
    # must therefore hold no connection.
    version = native.get_sqlite_version(None)
    version_info = tuple(map(int, version.split(".")))
    vars(_sqlite3).update(sqlite_version=version)
    for module in sqlite3, sqlite3.dbapi2:
        vars(module).update(sqlite_version=version, sqlite_version_info=version_info)
    patching.methods(sqlite3.Connection, __init__=_init)
