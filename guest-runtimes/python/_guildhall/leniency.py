"""Allows again what worked up to Python 3.13. Most packages were last run on an older version."""

import argparse
import asyncio
import threading
from typing import Any

_get_event_loop = asyncio.get_event_loop


def _get_or_make_event_loop() -> asyncio.AbstractEventLoop:
    try:
        return _get_event_loop()
    except RuntimeError:
        if threading.current_thread() is not threading.main_thread():
            raise
    asyncio.set_event_loop(asyncio.new_event_loop())
    return _get_event_loop()


def install() -> None:
    # A lone `%` in an option's help used to fail only `--help`, and not every run.
    options: Any = vars(argparse)["_ActionsContainer"]
    options._check_help = lambda self, action: None
    vars(asyncio).update(get_event_loop=_get_or_make_event_loop)
