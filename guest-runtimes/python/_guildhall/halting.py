"""Ends the program at once. WASI's plain `exit` would reduce the status to 0 or 1."""

from typing import NoReturn

from wit_world.imports import exit as wasi_exit

from . import absent


def halt(status: int) -> NoReturn:
    absent.report()
    wasi_exit.exit_with_code(status & 0xFF)
    raise AssertionError("exit-with-code returned")
