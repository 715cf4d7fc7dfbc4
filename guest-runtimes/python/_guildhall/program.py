"""Runs what the command line names as `__main__`."""

import builtins
import importlib.util
import io
import linecache
import logging
import os
import posix
import runpy
import sys
import textwrap
import time
import warnings
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from itertools import islice
from types import CodeType, ModuleType
from typing import Any, NoReturn

import _guildhall_native as native
from wit_world.imports import environment

from . import absent, bytecode, clocks, libraries, options, shutdown, stdio, zones

_USAGE, _INTERRUPTED = 2, 130


def main() -> NoReturn:
    preloaded = len(sys.modules)
    status = 1
    # The report itself fails if the script has broken standard error or the exception hook.
    with suppress(BaseException):
        status = _run_and_report()
    added = islice(reversed(sys.modules), max(0, len(sys.modules) - preloaded))
    shutdown.finish(status, list({"__main__", *added}))


def _run_and_report() -> int:
    try:
        _run(_start())
    except options.UsageError as error:
        print(f"python3: {error}", file=sys.stderr)
        return _USAGE
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return request.code or 0
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        absent.advise(error)
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _start() -> options.Options:
    clocks.start()
    vars(logging).update(_startTime=time.time_ns())
    zones.tzset()
    posix.chdir(environment.initial_cwd() or "/")
    sys.orig_argv = sys.argv
    chosen = options.parse(sys.argv[1:])
    sys.argv = chosen.argv
    settings = {} if {"E", "I"} & set(chosen.flags) else os.environ
    stdio.open_streams(unbuffered="u" in chosen.flags or bool(settings.get("PYTHONUNBUFFERED")))
    sys._xoptions.update(chosen.extras)
    for letter, setting in (("O", b"optimization_level"), ("b", b"bytes_warning")):
        if count := chosen.flags.count(letter):
            native.configure((setting, count))
    if "S" in chosen.flags:
        sys.path.pop()
    if path := settings.get("PYTHONPATH"):
        for folder in reversed(path.split(":")):
            libraries.add_to_path(os.path.abspath(folder))
    if filters := [*filter(None, settings.get("PYTHONWARNINGS", "").split(",")), *chosen.warnings]:
        warnings._processoptions(filters)  # type: ignore[attr-defined]
    return chosen


def _run(chosen: options.Options) -> None:
    module = sys.modules["__main__"] = ModuleType("__main__")
    namespace = module.__dict__
    namespace["__builtins__"] = builtins
    private: Any = runpy

    def search_first(folder: str) -> None:
        if not {"I", "P"} & set(chosen.flags):
            libraries.add_to_path(folder)

    match chosen.kind:
        case "version":
            print("Python", sys.version.split()[0])
        case "help":
            print(options.HELP)
        case "command":
            search_first("")
            exec(_compile(_dedented(chosen.target), "<string>"), namespace)
        case "stdin":
            search_first("")
            namespace.update(__file__="<stdin>", __cached__=None)
            exec(_compile(sys.stdin.buffer.read(), "<stdin>"), namespace)
        case "module":
            search_first(os.getcwd())
            private._run_module_as_main(chosen.target)
        case "file":
            path = os.path.abspath(chosen.target)
            code = bytecode.find(path) or _compile_script(path)
            if code is None:
                libraries.add_to_path(path)
                private._run_module_as_main("__main__", alter_argv=False)
                return
            search_first(os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path))
            loader = SourceFileLoader("__main__", path)
            namespace.update(__file__=path, __cached__=None, __loader__=loader)
            exec(code, namespace)


def _dedented(command: str) -> str:
    """Only where it must be, since this also empties the blank lines in a string."""
    return textwrap.dedent(command) if command.lstrip("\n").startswith((" ", "\t")) else command


def _compile(source: str | bytes, name: str) -> CodeType:
    """Keeps the source of a script that has no file, for its tracebacks and its threads."""
    code = compile(source, name, "exec", dont_inherit=True)
    text = source if isinstance(source, str) else importlib.util.decode_source(source)
    linecache.cache[name] = (len(text), None, io.StringIO(text).readlines(), name)
    return code


def _compile_script(path: str) -> CodeType | None:
    """The script's code, or None for a folder or a zip that holds a `__main__` module."""
    try:
        with io.FileIO(path) as file:
            source = file.readall()
    except IsADirectoryError:
        return None
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        raise options.UsageError(f"can't open file {path!r}: {reason}") from None
    is_zip = source.startswith(b"PK\x03\x04")
    return None if is_zip else compile(source, path, "exec", dont_inherit=True)
