"""Installs every stand-in for what WASI lacks.

The order matters, because a module keeps what it has imported from another by name. That is also
why each shim is imported only when its turn comes.
"""

import importlib

from . import imports, libraries

_BENEATH_THE_LIBRARY = """
    errors identity clocks files.modes files.opening files.paths files.transfer
    threads.primitives zones
"""
_STAND_INS = "fcntl grp pwd resource ssl"
_UPON_THE_LIBRARY = """
    absent bytecode databases files.copying hashing leniency processes signals sockets testing
    threads.event_loop threads.pools web
"""


def _install(names: str) -> None:
    for name in names.split():
        importlib.import_module(f"_guildhall.{name}").install()


def install() -> None:
    _install(_BENEATH_THE_LIBRARY)
    for name in _STAND_INS.split():
        imports.stand_in(name)
    libraries.preload()
    _install(_UPON_THE_LIBRARY)
    imports.stand_in("multiprocessing")

    from . import identity
    from .threads import twins

    twins.prepare()
    identity.claim_linux()
