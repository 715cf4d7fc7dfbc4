"""Runs a hook in a fresh eryx sandbox for each event on standard input."""

import sys
from pathlib import Path

import eryx  # type: ignore[import-not-found]

hook = Path(sys.argv[1]).read_text()
for event in sys.stdin:
    # An eryx sandbox has no standard input.
    source = f"import io, sys; sys.stdin = io.StringIO({event!r})\n{hook}"
    print(eryx.Sandbox().execute(source).stdout.decode().strip())
