"""Puts stand-ins in the place of built-in functions and methods."""

import gc
import os
from collections.abc import Callable
from typing import Any

import _guildhall_native as native

_HEAP_TYPE = 1 << 9
_CAPABILITIES = (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks)


class Function(staticmethod[..., Any]):
    """Like a built-in function, it is no method when a class keeps it, and is pickled by name."""

    def __reduce__(self) -> str:
        return self.__name__


def functions(module: Any, **stand_ins: Callable[..., Any]) -> None:
    for name, function in stand_ins.items():
        stand_in = Function(function)
        vars(stand_in).update(__name__=name, __qualname__=name, __module__=module.__name__)
        for capable in _CAPABILITIES:
            if getattr(module, name, None) in capable:
                capable.add(stand_in)
        setattr(module, name, stand_in)


def methods(built_in: type, **stand_ins: Any) -> None:
    native.unseal(built_in)
    for name, method in stand_ins.items():
        if built_in.__flags__ & _HEAP_TYPE:
            setattr(built_in, name, method)
        else:
            # A static type's attributes are kept where `setattr` does not look.
            gc.get_referents(vars(built_in))[0][name] = method
