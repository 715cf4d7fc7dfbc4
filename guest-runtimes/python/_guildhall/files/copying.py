"""Keeps `shutil` and `tarfile` from omitting an entry silently, or truncating a copy's source."""

import errno
import functools
import os
import shutil
import sys
import tarfile
from typing import Any

from wit_world.imports import system

from . import host, modes

_library: Any = shutil
_copytree = _library._copytree
_copystat = shutil.copystat
_make_archive = shutil.make_archive
_add = tarfile.TarFile.add


def _report_unlisted(directory: Any) -> None:
    host.call(system.report_unlisted, modes.absolute(directory))


def _copy_tree(entries: Any, src: Any, *arguments: Any, **options: Any) -> Any:
    _report_unlisted(src)
    return _copytree(entries, src, *arguments, **options)


@functools.wraps(_copystat)
def _copy_metadata(src: Any, dst: Any, *, follow_symlinks: bool = True) -> None:
    """The root of a mount keeps its mode, which must not fail a `copytree` into it."""
    try:
        _copystat(src, dst, follow_symlinks=follow_symlinks)
    except PermissionError as error:
        if error.errno != errno.EPERM or not os.path.isdir(dst):
            raise
        mode = os.stat(src).st_mode & 0o777
        if os.stat(dst).st_mode & ~mode & 0o055:
            print(f"shutil: cannot change mode to {mode:o}: {error}", file=sys.stderr)


@functools.wraps(_make_archive)
def _create_archive(
    base_name: Any,
    format: str,
    root_dir: Any = None,
    base_dir: Any = None,
    *arguments: Any,
    **options: Any,
) -> str:
    name = _make_archive(base_name, format, root_dir, base_dir, *arguments, **options)
    # The other formats go through `TarFile.add`.
    if format == "zip":
        for directory, _, _ in os.walk(os.path.join(root_dir or os.curdir, base_dir or "")):
            _report_unlisted(directory)
    return name


@functools.wraps(_add)
def _add_member(
    self: Any, name: Any, arcname: Any = None, recursive: bool = True, **options: Any
) -> None:
    index = len(self.members)
    _add(self, name, arcname, recursive, **options)
    # No member is added if `filter` excludes it.
    if recursive and len(self.members) > index and self.members[index].isdir():
        _report_unlisted(name)


def install() -> None:
    vars(shutil).update(
        _copytree=_copy_tree,
        copystat=_copy_metadata,
        make_archive=_create_archive,
    )
    archive_type: Any = tarfile.TarFile
    archive_type.add = _add_member
