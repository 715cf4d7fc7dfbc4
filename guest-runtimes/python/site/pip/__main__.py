"""`pip install` succeeds for what the sandbox already has, and fails for anything else."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from _guildhall import missing

from . import __version__

_SITE = Path(__file__).parent.parent
# Options whose value is the next word.
_WITH_VALUE = """
    -c -f -i -t --cache-dir --constraint --default-timeout --extra-index-url --find-links --format
    --index-url --no-binary --only-binary --prefix --progress-bar --proxy --python --retries
    --root-user-action --target --timeout --trusted-host --upgrade-strategy
"""
# The installer's own tools, which scripts upgrade out of habit, and another name for one package.
_TOOLS = ("pip", "setuptools", "wheel")
_ALIASES = {"bs4": "beautifulsoup4"}


def _normal(name: str) -> str:
    name = re.sub(r"[-_.]+", "-", name).lower()
    return _ALIASES.get(name, name)


def _bundled() -> dict[str, str]:
    pairs = (folder.stem.split("-") for folder in _SITE.glob("*.dist-info"))
    return dict(sorted((_normal(name), version) for name, version in pairs))


def _requirements(words: list[str], folder: Path = Path()) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        if listed := re.fullmatch(r"(?:-r|--requirement=?)(.*)", word):
            file = folder / (listed[1] or next(rest, ""))
            for line in file.read_text("utf-8-sig").replace("\\\n", " ").splitlines():
                line = re.sub(r"(^|\s)(#|--hash).*", "", line).strip()
                parts = line.split() if line.startswith("-") else [line]
                yield from _requirements(parts, file.parent)
        elif word in _WITH_VALUE.split():
            next(rest, None)
        elif word and not word.startswith("-") and _applies(word):
            yield word


def _applies(requirement: str) -> bool:
    if ";" not in requirement:
        return True
    from packaging.markers import Marker

    return bool(Marker(requirement.partition(";")[2]).evaluate())


def _install(words: list[str]) -> int:
    bundled, absent = _bundled(), []
    is_quiet = any(re.fullmatch(r"-q+|--quiet", word) for word in words)
    if not (requirements := list(_requirements(words))) and "-r" not in words:
        sys.exit("ERROR: You must give at least one requirement to install")
    for requirement in requirements:
        name = re.split(r"[\s<>=!~;@\[]", requirement)[0]
        if _normal(name) not in (*bundled, *_TOOLS):
            absent.append(name)
            missing.report(f"the Python package {name}")
        elif not is_quiet:
            version = bundled.get(_normal(name), __version__)
            print(f"Requirement already satisfied: {requirement} in {_SITE} ({version})")
    if absent:
        sys.exit(
            f"ERROR: The sandbox cannot install {', '.join(absent)}, or any other package. "
            f"Use the standard library, or what is bundled: {', '.join(bundled)}"
        )
    return 0


def _show(names: list[str]) -> int:
    bundled = _bundled()
    found = [name for name in map(_normal, names) if name in bundled]
    if absent := [name for name in names if _normal(name) not in bundled]:
        print(f"WARNING: Package(s) not found: {', '.join(absent)}", file=sys.stderr)
    entries = [f"Name: {name}\nVersion: {bundled[name]}\nLocation: {_SITE}\n" for name in found]
    print("---\n".join(entries), end="")
    return 0 if found else 1


def _list(words: list[str]) -> int:
    bundled = _bundled()
    if any(word.endswith("json") for word in words):
        import json

        print(json.dumps([{"name": name, "version": it} for name, it in bundled.items()]))
    elif any(word.endswith("freeze") for word in words):
        print("\n".join(f"{name}=={version}" for name, version in bundled.items()))
    else:
        rows = [("Package", "Version"), ("-" * 18, "-" * 7), *bundled.items()]
        print("\n".join(f"{name:18} {version}" for name, version in rows))
    return 0


def main(words: list[str]) -> int:
    command = next((word for word in words if not word.startswith("-")), None)
    rest = [word for word in words if word != command]
    match command:
        case None if {"-V", "--version"} & set(words):
            print(f"pip {__version__} from {_SITE / 'pip'} (python 3.14)")
        case "install":
            return _install(rest)
        case "show":
            return _show([word for word in rest if not word.startswith("-")])
        case "list" | "freeze":
            return _list(words)
        case "check":
            print("No broken requirements found.")
        case _:
            sys.exit("ERROR: The sandbox's pip has only install, list, show, freeze and check")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except OSError as error:
        sys.exit(f"ERROR: Could not open requirements file: {error}")
