"""Finds a function's twin: the same function, compiled again as a generator."""

import ast
import inspect
import linecache
import warnings
from collections.abc import Iterator
from functools import cache
from types import CodeType

from .. import libraries
from . import rewriting

# The libraries in which a thread waits for another. The rest are not worth compiling again.
PREPARED = (
    "concurrent/futures/_base.py",
    "concurrent/futures/thread.py",
    "queue.py",
    "selectors.py",
    "subprocess.py",
    "threading.py",
)
_LIBRARIES = {
    f"{libraries.ROOT}/{name}"
    for name in (*PREPARED, "asyncio/base_events.py", "asyncio/runners.py", "sched.py")
}


def _walk(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _walk(constant)


def _key(code: CodeType) -> tuple[str, int]:
    return code.co_qualname, code.co_firstlineno


def _is_twin(code: CodeType) -> bool:
    return rewriting.HELPERS in code.co_consts and bool(code.co_flags & inspect.CO_GENERATOR)


def _compile(path: str, source: str) -> dict[CodeType, CodeType]:
    from . import suspension

    tree = ast.parse(source)
    plain = {_key(code): code for code in _walk(compile(tree, path, "exec", dont_inherit=True))}
    rewriting.rewrite(tree)

    def restore(constant: object) -> object:
        """What a twin defines is an ordinary function or class again."""
        if isinstance(constant, CodeType):
            is_rewritten = any(
                rewriting.HELPERS in code.co_consts for code in (constant, *_walk(constant))
            )
            return plain[_key(constant)] if is_rewritten else constant
        return suspension if constant == rewriting.HELPERS else constant

    return {
        plain[_key(code)]: code.replace(co_consts=tuple(map(restore, code.co_consts)))
        for code in _walk(compile(tree, path, "exec", dont_inherit=True))
        if _is_twin(code)
    }


@cache
def _of_file(path: str) -> dict[CodeType, CodeType]:
    if libraries.owns(path) and path not in _LIBRARIES:
        return {}
    try:
        with warnings.catch_warnings(action="ignore"):
            return _compile(path, libraries.source(path) or "".join(linecache.getlines(path)))
    except SyntaxError, RecursionError:
        return {}


def prepare() -> None:
    for name in PREPARED:
        assert _of_file(f"{libraries.ROOT}/{name}")


def find(code: CodeType) -> CodeType | None:
    """Code compares by value, so a function whose source has changed since has no twin."""
    return _of_file(code.co_filename).get(code)
