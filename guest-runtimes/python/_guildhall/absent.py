"""Reports the modules that a script asked for and never got.

A library's own probes are left out, and so is a module that a later attempt finds.
"""

import sys
from collections.abc import Sequence
from types import ModuleType

from . import libraries, missing

# Scripts try these in order to run on Windows or on Python 2.
_ELSEWHERE = """
    ConfigParser HTMLParser Queue StringIO __builtin__ _winapi _winreg cPickle cStringIO cookielib
    httplib msvcrt nt urllib2 urlparse winreg winsound
"""

_MACHINERY = ("importlib", "_frozen_importlib")

_sought: dict[str, None] = {}


class _LastFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> None:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(_MACHINERY):
            frame = frame.f_back
        is_main = frame.f_globals.get("__name__") == "runpy"
        if path is None and (is_main or not libraries.owns(frame.f_code.co_filename)):
            _sought[name] = None


def report() -> None:
    for name in _sought:
        if name not in sys.modules and name not in _ELSEWHERE.split():
            missing.report(f"the Python module {name}")
    _sought.clear()


def advise(error: BaseException) -> None:
    """Adds to an uncaught error. Its own message stays as it is, since scripts print that."""
    if isinstance(error, ModuleNotFoundError) and error.name in _sought:
        error.add_note(
            "The sandbox cannot install packages or load C extensions. Use the standard library, "
            "or a package that `pip list` shows."
        )


def install() -> None:
    sys.meta_path.append(_LastFinder())
