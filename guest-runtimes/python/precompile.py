"""Writes the libraries' bytecode at build time, which only the guest's own interpreter can do."""

import compileall
import py_compile

from wit_world import exports

# The files never change, so an import need not read the source to check the bytecode.
if not compileall.compile_dir(
    "/1",
    ddir="/usr/lib/python3.14",
    quiet=1,
    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
):
    raise RuntimeError("a library does not compile")


class Run(exports.Run):
    """componentize-py wants the world's export. The recipe discards this component."""

    def run(self) -> None:
        raise NotImplementedError
