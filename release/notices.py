"""Prints the licences of all that a built binary embeds: notices.py BINARY."""

from __future__ import annotations

import html
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

# What it covers, and its text.
Notice = tuple[str, str]

NAMES = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense)([-_.].*)?", re.IGNORECASE)
CODE = {".c", ".h", ".js", ".py", ".pyc", ".rs"}
METADATA = ["metadata", "--locked", "--format-version=1", "--filter-platform"]


def output(*argv: str, **options: Any) -> bytes:
    return bytes(subprocess.check_output(argv, **options))


def is_notice(path: Path) -> bool:
    return bool(NAMES.fullmatch(path.name)) and path.suffix not in CODE


def notices_in(name: str, folder: Path) -> list[Notice]:
    paths = sorted(path for path in folder.rglob("*") if is_notice(path) and path.is_file())
    return [(name, path.read_text("utf-8", "replace")) for path in paths]


def crates(metadata: Any) -> Iterator[Notice]:
    """Of the crates that a workspace links. Those that only build or test it are left out."""
    nodes = {node["id"]: node for node in metadata["resolve"]["nodes"]}
    own = {it["id"] for it in metadata["packages"] if it["id"] in metadata["workspace_members"]}
    linked = list(own)
    for package in linked:
        for edge in nodes[package]["deps"]:
            if edge["pkg"] not in linked and any(not it["kind"] for it in edge["dep_kinds"]):
                linked.append(edge["pkg"])
    for package in metadata["packages"]:
        if package["id"] in linked and package["id"] not in own:
            name = f"{package['name']} {package['version']}"
            authors = ", ".join(package["authors"]) or f"the authors of {package['name']}"
            stated = f"{package['license']}. Copyright {authors}. {package['repository'] or ''}"
            yield from notices_in(name, Path(package["manifest_path"]).parent) or [(name, stated)]


def python(binary: str) -> Iterator[Notice]:
    """Of CPython and the bundled packages, from the binary's own /usr."""
    script = "cd /usr/lib/python3.14; tar -cf - LICENSE.txt site-packages/*.dist-info"
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as workspace:
        environment = {**os.environ, "GUILDHALL_HOME": home}
        argv = binary, "exec", "crew", "--", "bash", "-c", script
        packed = output(*argv, cwd=workspace, env=environment)
    with tarfile.open(fileobj=BytesIO(packed)) as archive:
        for entry in archive:
            if is_notice(path := Path(entry.name)) and (file := archive.extractfile(entry)):
                name = path.parts[1].removesuffix(".dist-info") if path.parts[1:] else "CPython"
                yield name, file.read().decode()


def everything(binary: str) -> Iterator[Notice]:
    yield "Parts of the runtimes", Path(__file__).with_name("incorporated.txt").read_text()
    yield from python(binary)
    host = output("rustc", "--print=host-tuple").decode().strip()
    yield from crates(json.loads(output("cargo", *METADATA, host)))
    guest_cargo = "cargo", "run", "--quiet", "--release", "--locked", "--bin", "guest-cargo", "--"
    for line in output(*guest_cargo, *METADATA, "wasm32-wasip2").splitlines():
        guests = json.loads(line)
        yield from crates(guests)

    cache = Path(guests["target_directory"]).parent
    for name in "libc/wasi", "libc/musl", "libcxx", "libcxxabi":
        found = notices_in(f"WASI's C library ({name})", cache / "zig/ziglang/lib" / name)
        yield from found or sys.exit(f"{name} has no licence file")
    scripts = (path.read_text() for path in (cache / "stage/wasm-rquickjs").rglob("*.js"))
    holders = {it for text in scripts for it in re.findall(r"\bCopyright .*\w", text)}
    yield "The JavaScript in wasm-rquickjs", "\n".join(sorted(holders))

    rust = Path(output("rustc", "--print=sysroot").decode().strip()) / "share/doc/rust"
    page = (rust / "COPYRIGHT-library.html").read_text()
    yield "Rust's standard library", html.unescape(re.sub(r"<[^>]*>", "", page))
    for name in "Apache-2.0", "LLVM-exception", "BSD-2-Clause", "MIT":
        yield f"What names {name} alone", (rust / f"licenses/{name}.txt").read_text()


def main() -> None:
    covered: dict[str, set[str]] = defaultdict(set)
    for name, text in everything(sys.argv[1]):
        covered[re.sub(r"\n\s*\n", "\n\n", text.strip())].add(name)
    print("Guildhall's binary embeds the software below. Each heading names what its text covers.")
    print("The source of each crate and wheel is on crates.io or PyPI, by its name and version.")
    for text, names in covered.items():
        print(f"\n{'=' * 100}\n{', '.join(sorted(names))}\n{'-' * 100}\n{text}")


if __name__ == "__main__":
    main()
