"""Reports what the sandbox lacks to the host, which tells the model whatever the script does."""

import errno

from wit_world.imports import system

_reported: set[str] = set()


def report(name: str) -> None:
    if name not in _reported:
        _reported.add(name)
        system.missing(name)


def unsupported(name: str, advice: str) -> OSError:
    """Reports a feature, and returns the error to raise for it."""
    report(name)
    return OSError(errno.ENOTSUP, f"the sandbox has no {name}. {advice}")
