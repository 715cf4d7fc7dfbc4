"""Steps into imports: to load a stand-in under a standard name, or adjust a library once loaded."""

import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_adjustments: dict[str, Callable[[Any], None]] = {}


def stand_in(name: str) -> None:
    """Loads `modules/NAME.py` as the module `name`."""
    path = os.path.join(os.path.dirname(__file__), "modules", f"{name}.py")
    loader = SourceFileLoader(name, path)
    spec = ModuleSpec(name, loader, origin=path)
    spec.has_location = True
    module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    sys.modules[name] = module


def adjust(name: str, adjustment: Callable[[Any], None]) -> None:
    """Has `adjustment` called with the module `name` when a program imports it."""
    if not _adjustments:
        sys.meta_path.insert(0, _AdjustingFinder())
    _adjustments[name] = adjustment


class _AdjustingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _adjustments[self.name](module)


class _AdjustingFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _adjustments else None
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = _AdjustingLoader(name, spec.origin)
        return spec
