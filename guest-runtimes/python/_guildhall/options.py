"""Reads the command line of `python3`."""

from dataclasses import dataclass, field
from typing import Literal


class UsageError(Exception):
    """The command line is one that this runtime cannot honour."""


@dataclass
class Options:
    kind: Literal["stdin", "file", "command", "module", "version", "help"] = "stdin"
    target: str = ""
    argv: list[str] = field(default_factory=lambda: [""])
    flags: list[str] = field(default_factory=list)
    extras: dict[str, str | bool] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


HELP = """\
usage: python3 [option] ... [-c cmd | -m mod | file | -] [arg] ...
Options: -b -B -E -I -O -P -q -s -S -u -V -W arg -X opt"""

# -B, -q and -s ask for what always holds here.
_FLAGS = "bBEIOPqsSu"
_WITH_VALUE = "cmWX"


def parse(arguments: list[str]) -> Options:
    options = Options()
    rest = arguments[::-1]
    while rest and rest[-1].startswith("-") and rest[-1] != "-":
        argument = rest.pop()
        if argument == "--":
            break
        if argument in ("-V", "-VV", "--version"):
            return Options("version")
        if argument in ("-h", "-?", "--help"):
            return Options("help")
        for end, letter in enumerate(argument[1:], start=2):
            if letter in _FLAGS:
                options.flags.append(letter)
                continue
            if letter not in _WITH_VALUE:
                raise UsageError(f"the option {argument} is not available in the sandbox")
            if not argument[end:] and not rest:
                raise UsageError(f"Argument expected for the -{letter} option")
            value = argument[end:] or rest.pop()
            if letter in "cm":
                options.kind = "command" if letter == "c" else "module"
                options.target, options.argv = value, [f"-{letter}", *rest[::-1]]
                return options
            if letter == "W":
                options.warnings.append(value)
            else:
                name, has_value, setting = value.partition("=")
                options.extras[name] = setting if has_value else True
            break
    if rest:
        options.argv = rest[::-1]
        if rest[-1] != "-":
            options.kind, options.target = "file", rest[-1]
    return options
