"""`os.pipe`. A pipe lives in this program's memory, and relays join it to a child."""

import errno
from dataclasses import dataclass, field

from .. import errors
from . import descriptors
from .descriptors import Description

_CAPACITY = 256 * 1024


@dataclass
class Pipe:
    data: bytearray = field(default_factory=bytearray)
    has_reader: bool = True
    has_writer: bool = True
    capacity: float = _CAPACITY
    # A read stops at a line's end, so that no line waits unseen in the reader's own buffer.
    by_line: bool = False


@dataclass(eq=False)
class ReadEnd(Description):
    pipe: Pipe

    def is_readable(self) -> bool:
        return bool(self.pipe.data) or not self.pipe.has_writer

    def read(self, size: int) -> bytes:
        data = self.pipe.data
        if self.pipe.by_line:
            size = data.find(b"\n", 0, size) + 1 or size
        part = bytes(data[:size])
        del data[:size]
        return part

    def release(self) -> None:
        self.pipe.has_reader = False


@dataclass(eq=False)
class WriteEnd(Description):
    pipe: Pipe

    def is_readable(self) -> bool:
        """As on Linux, this is how `select` tells that the reader has gone."""
        return not self.pipe.has_reader

    def is_writable(self) -> bool:
        return len(self.pipe.data) < self.pipe.capacity or not self.pipe.has_reader

    def write(self, data: memoryview) -> int:
        if not self.pipe.has_reader:
            raise errors.of(errno.EPIPE)
        self.pipe.data += data[:_CAPACITY]
        return min(len(data), _CAPACITY)

    def release(self) -> None:
        self.pipe.has_writer = False


def pipe() -> tuple[int, int]:
    shared = Pipe()
    return descriptors.add(ReadEnd(shared)), descriptors.add(WriteEnd(shared))


def hang_up() -> None:
    """Ends this program's part in every pipe. The descriptors are left for their owners."""
    for number, description in list(descriptors.table.items()):
        if isinstance(description, ReadEnd | WriteEnd):
            descriptors.table[number] = Description().join()
            description.leave()
