"""Imports the common modules into the snapshot, and points them at the guest's own paths."""

import importlib
import linecache
import os
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

BUILD_ROOT, _BUILD_SITE = "/python", "/1"
ROOT = "/usr/lib/python3.14"
SITE = f"{ROOT}/site-packages"
_LAUNCHER = os.path.dirname(__file__)

# While the snapshot is made, the host's interfaces are absent and a call to one is a trap.
is_building = True

# An import costs a millisecond or more. A module in the snapshot costs nothing until it is used.
PRELOADED = """
    __future__ _colorize _strptime argparse ast asyncio atexit base64 bisect calendar collections
    collections.abc concurrent.futures concurrent.futures.thread configparser contextlib copy csv
    dataclasses datetime decimal difflib email.message email.utils encodings.ascii encodings.cp437
    encodings.gbk encodings.idna encodings.latin_1 encodings.utf_8_sig enum errno fnmatch fractions
    functools getpass gettext glob gzip hashlib heapq hmac html html.parser http.client
    http.cookiejar http.cookies importlib.metadata importlib.resources importlib.util inspect io
    itertools json linecache locale logging logging.handlers math mimetypes operator pathlib pickle
    pkgutil platform pprint queue random re runpy secrets shlex shutil signal socket sqlite3 stat
    statistics string struct subprocess sysconfig tarfile tempfile textwrap threading time tomllib
    traceback typing unicodedata unittest urllib.error urllib.parse urllib.request uuid warnings
    weakref webbrowser xml.dom.minidom xml.etree.ElementTree xml.sax.saxutils yaml zipfile zlib
    zoneinfo
"""

# What CPython itself has imported when a script starts. A script's own `random.py` or
# `statistics.py` shadows any other module, so the preloaded one has to step aside for it.
_AT_STARTUP = {"__main__", "abc", "codecs", "encodings", "genericpath", "io", "os", "posixpath"}
_AT_STARTUP |= {"site", "stat", *sys.builtin_module_names}


def _moved(path: str) -> str:
    for before, after in ((BUILD_ROOT, ROOT), (_BUILD_SITE, SITE)):
        if path.startswith(f"{before}/"):
            return after + path.removeprefix(before)
    return path


def owns(path: str) -> bool:
    """Whether code from this file is the runtime's own, and not a script's."""
    return path.startswith((ROOT, _LAUNCHER, "<frozen "))


def source(path: str) -> str | None:
    """A library's text while the snapshot is built, when it is not yet at `path`."""
    if not is_building or not path.startswith(ROOT):
        return None
    with open(BUILD_ROOT + path.removeprefix(ROOT), encoding="utf-8") as file:
        return file.read()


@contextmanager
def compiling_for_the_guest() -> Iterator[None]:
    """Compiles imports so that tracebacks name the files that a guest can open."""
    original = SourceFileLoader.source_to_code

    def source_to_code(self: Any, data: bytes, path: str, **options: Any) -> CodeType:
        return original(self, data, _moved(path), **options)

    loader: Any = SourceFileLoader
    loader.source_to_code = source_to_code
    yield
    del loader.source_to_code


def preload() -> None:
    for name in PRELOADED.split():
        importlib.import_module(name)


def relocate() -> None:
    """Forgets the folders and the environment of the build."""
    global is_building
    for module in list(sys.modules.values()):
        attributes = getattr(module, "__dict__", {})
        if isinstance(file := attributes.get("__file__"), str):
            if _moved(file) == file:
                # The launcher's files are not in the guest, and a traceback would go looking.
                linecache.cache[file] = (0, None, linecache.getlines(file), file)
            attributes["__file__"] = _moved(file)
            if spec := attributes.get("__spec__"):
                spec.origin = _moved(spec.origin)
                if isinstance(spec.loader, SourceFileLoader):
                    spec.loader.path = spec.origin
        if isinstance(folders := attributes.get("__path__"), list):
            folders[:] = map(_moved, folders)
    sys.path[:] = [ROOT, SITE]
    sys.path_importer_cache.clear()
    sys.prefix = sys.exec_prefix = sys.base_prefix = sys.base_exec_prefix = "/usr"
    vars(sys).update(_stdlib_dir=ROOT)
    site.PREFIXES[:] = [sys.prefix]
    sys.executable = vars(sys)["_base_executable"] = "/usr/bin/python3"
    # Packages are read-only, so each attempt would only be reported as a denial.
    sys.dont_write_bytecode = True
    os.environ.clear()
    is_building = False


def add_to_path(folder: str) -> None:
    """Puts `folder` first on the module path, ahead of the preloaded modules too."""
    sys.path.insert(0, folder)
    try:
        names = os.listdir(folder or ".")
    except OSError:
        return
    for name in names:
        module = name.removesuffix(".py")
        if module not in sys.modules or module in _AT_STARTUP:
            continue
        if name != module or os.path.isfile(os.path.join(folder, name, "__init__.py")):
            for loaded in [m for m in sys.modules if m.partition(".")[0] == module]:
                del sys.modules[loaded]
