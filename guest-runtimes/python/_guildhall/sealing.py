"""Leaves the snapshot so that a program writes to few of its pages, since each write is a copy."""

import gc
import importlib
import pkgutil
import sys
from collections.abc import Iterable
from types import CodeType

import _guildhall_native as native
import wit_world


def _parts(whole: object) -> Iterable[object]:
    """The collector does not follow what can be in no cycle."""
    if type(whole) is CodeType:
        names = (*whole.co_varnames, *whole.co_cellvars, *whole.co_freevars)
        return (whole.co_consts, whole.co_names, whole.co_name, whole.co_qualname, *names)
    keys = dict.keys(whole) if type(whole) is dict else ()
    return (*gc.get_referents(whole), *keys)


def _immortalize(root: object) -> None:
    pending = [root]
    while pending:
        if not sys._is_immortal(found := pending.pop()):
            native.immortalize(found)
            pending += _parts(found)


def seal() -> None:
    # componentize-py would import the rest of its bindings afterwards.
    for binding in pkgutil.walk_packages(wit_world.__path__, "wit_world."):
        importlib.import_module(binding.name)
    sys.path_importer_cache.clear()
    gc.collect()
    # Merely to use an object is to write to its reference count, unless it is immortal.
    for tracked in gc.get_objects():
        _immortalize(tracked)
    # This empties the interpreter's lists of free objects, which lie all over.
    gc.collect()
    # A collection would otherwise write to every object.
    gc.freeze()
    native.pool_small_objects(None)
