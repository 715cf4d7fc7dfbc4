"""The sandbox's one user."""

from typing import NamedTuple

from _guildhall.identity import NAME, USER


class struct_passwd(NamedTuple):
    pw_name: str
    pw_passwd: str
    pw_uid: int
    pw_gid: int
    pw_gecos: str
    pw_dir: str
    pw_shell: str


def getpwall() -> list[struct_passwd]:
    return [struct_passwd(NAME, "x", USER, USER, "", "/home", "/bin/bash")]


def getpwuid(uid: int, /) -> struct_passwd:
    if uid != USER:
        raise KeyError(f"getpwuid(): uid not found: {uid}")
    return getpwall()[0]


def getpwnam(name: str, /) -> struct_passwd:
    if name != NAME:
        raise KeyError(f"getpwnam(): name not found: {name!r}")
    return getpwall()[0]
