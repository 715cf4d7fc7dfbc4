"""Keeps pytest from asking for what is always denied, which would drown the real denials."""

from typing import Any

from . import imports


def _adjust_paths(module: Any) -> None:
    # `pytest-current` is a link for a person's convenience, which pytest does without if it must.
    module._force_symlink = lambda root, target, link_to: None


def install() -> None:
    imports.adjust("_pytest.pathlib", _adjust_paths)
