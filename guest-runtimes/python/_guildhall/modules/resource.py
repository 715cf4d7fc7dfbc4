"""Processor time. Limits are the policy's, and a program can neither see nor set them."""

import time
from collections import namedtuple
from typing import Any, NoReturn

from _guildhall import missing

error = OSError
RUSAGE_SELF, RUSAGE_CHILDREN = 0, -1
RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE = range(5)
RLIMIT_RSS, RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS = range(5, 10)
RLIM_INFINITY = -1

# Only what is measured, so that asking for the rest fails.
struct_rusage = namedtuple("struct_rusage", ("ru_utime", "ru_stime"))


def getrusage(who: int, /) -> struct_rusage:
    if who != RUSAGE_SELF:
        raise missing.unsupported(
            "account of children's resources", "Time them with time.monotonic"
        )
    return struct_rusage(time.process_time(), 0.0)


def getrlimit(resource: int, /) -> tuple[int, int]:
    return RLIM_INFINITY, RLIM_INFINITY


def setrlimit(resource: int, limits: Any, /) -> NoReturn:
    raise missing.unsupported("setrlimit", "The policy sets the limits")
