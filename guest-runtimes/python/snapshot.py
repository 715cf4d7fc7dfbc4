"""The Python runtime. This module runs once, at build time; each guest starts from its memory."""

import sys

from _guildhall import libraries

with libraries.compiling_for_the_guest():
    from _guildhall import shims

    shims.install()

    from wit_world import exports

    from _guildhall import program, sealing

libraries.relocate()


class Run(exports.Run):
    def run(self) -> None:
        # A script may have a module of its own by this name.
        del sys.modules[__name__]
        program.main()


sealing.seal()
