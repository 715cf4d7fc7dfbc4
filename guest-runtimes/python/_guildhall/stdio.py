"""Opens the standard streams as CPython does for pipes."""

import io
import os
import sys
from typing import Any

_BUFFER = 64 * 1024


def _raw(descriptor: int, mode: str, name: str) -> io.FileIO:
    raw = io.FileIO(descriptor, mode, closefd=False)
    raw.name = name
    return raw


def _text(buffer: Any, mode: str, encoding: str, errors: str, **options: bool) -> io.TextIOWrapper:
    stream = io.TextIOWrapper(buffer, encoding, errors, "\n", **options)
    stream.__dict__["mode"] = mode
    return stream


def open_streams(*, unbuffered: bool) -> None:
    encoding, _, errors = os.environ.get("PYTHONIOENCODING", "").partition(":")
    encoding, errors = encoding or "utf-8", errors or "surrogateescape"

    def writer(raw: io.FileIO) -> Any:
        return raw if unbuffered else io.BufferedWriter(raw, _BUFFER)

    streams = {
        "stdin": _text(io.BufferedReader(_raw(0, "r", "<stdin>"), _BUFFER), "r", encoding, errors),
        "stdout": _text(
            writer(_raw(1, "w", "<stdout>")),
            "w",
            encoding,
            errors,
            write_through=unbuffered,
        ),
        "stderr": _text(
            writer(_raw(2, "w", "<stderr>")),
            "w",
            encoding,
            "backslashreplace",
            line_buffering=True,
            write_through=unbuffered,
        ),
    }
    for name, stream in streams.items():
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
