"""A zip of files of any size, written as it is sent and readable from any offset.

Members are deflate streams of uncompressed blocks with their checksum behind them. So every
offset is known in advance, and nothing is read before the client asks for it.
"""

import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_BLOCK = 0xFFFF
_FRAMED_BLOCK = _BLOCK + 5
_BLOCKS_AT_ONCE = 16
_ZIP64 = 45
# The checksum follows the data; names are UTF-8.
_FLAGS = 0x0808
_DEFLATE = 8
_JANUARY_1980 = 0x21
_SEE_EXTRA = 0xFFFFFFFF
_DESCRIPTOR = struct.Struct("<4sIQQ")


@dataclass
class Member:
    name: str
    size: int
    # (offset, length) -> bytes
    read: Callable[[int, int], bytes]
    crc: int | None = None

    @classmethod
    def of(cls, name: str, data: bytes) -> "Member":
        return cls(name, len(data), lambda at, length: data[at : at + length], zlib.crc32(data))

    @property
    def blocks(self) -> int:
        return max(1, -(-self.size // _BLOCK))

    @property
    def packed_size(self) -> int:
        return self.size + 5 * self.blocks

    def checksum(self) -> int:
        if self.crc is None:
            for _ in self.packed(0):
                pass
        return self.crc or 0

    def packed(self, start: int) -> Iterator[bytes]:
        first, skipped = divmod(start, _FRAMED_BLOCK)
        crc = 0
        for block in range(first, self.blocks, _BLOCKS_AT_ONCE):
            data = self.read(block * _BLOCK, _BLOCKS_AT_ONCE * _BLOCK)
            crc = zlib.crc32(data, crc)
            yield b"".join(self._framed(block, memoryview(data)))[skipped:]
            skipped = 0
        if first == 0:
            self.crc = crc

    def _framed(self, first: int, data: memoryview) -> Iterator[bytes | memoryview]:
        for block, at in enumerate(range(0, len(data) or 1, _BLOCK), first):
            part = data[at : at + _BLOCK]
            yield struct.pack("<?HH", block == self.blocks - 1, len(part), len(part) ^ 0xFFFF)
            yield part


def _local_header(member: Member) -> bytes:
    name, extra = member.name.encode(), struct.pack("<HHQQ", 1, 16, 0, 0)
    fields = (_ZIP64, _FLAGS, _DEFLATE, 0, _JANUARY_1980, 0, _SEE_EXTRA, _SEE_EXTRA)
    return struct.pack("<4s5H3IHH", b"PK\x03\x04", *fields, len(name), len(extra)) + name + extra


def _descriptor(member: Member) -> bytes:
    return _DESCRIPTOR.pack(b"PK\x07\x08", member.checksum(), member.packed_size, member.size)


def _directory_entry(member: Member, offset: int, crc: int) -> bytes:
    name = member.name.encode()
    extra = struct.pack("<HHQQQ", 1, 24, member.size, member.packed_size, offset)
    fields = (_ZIP64, _ZIP64, _FLAGS, _DEFLATE, 0, _JANUARY_1980, crc, _SEE_EXTRA, _SEE_EXTRA)
    lengths = (len(name), len(extra), 0, 0, 0, 0, _SEE_EXTRA)
    return struct.pack("<4s6H3I5HII", b"PK\x01\x02", *fields, *lengths) + name + extra


def _ending(count: int, offset: int, size: int) -> bytes:
    end64 = ("<4sQHHIIQQQQ", b"PK\x06\x06", 44, _ZIP64, _ZIP64, 0, 0, count, count, size, offset)
    locator = ("<4sIQI", b"PK\x06\x07", 0, offset + size, 1)
    end = ("<4s4HIIH", b"PK\x05\x06", 0, 0, count, count, size, min(offset, _SEE_EXTRA), 0)
    return struct.pack(*end64) + struct.pack(*locator) + struct.pack(*end)


class ZipStream:
    def __init__(self, members: list[Member]) -> None:
        # Each part: its length, and what yields its bytes from an offset on.
        self._parts: list[tuple[int, Callable[[int], Iterator[bytes]]]] = []
        self._placed = []
        for member in members:
            self._placed.append((member, len(self)))
            self._add_small(len(_local_header(member)), _local_header, member)
            self._parts.append((member.packed_size, member.packed))
            self._add_small(_DESCRIPTOR.size, _descriptor, member)
        self._directory_offset = len(self)
        size = len(self._directory(lambda _: 0))
        self._parts.append((size, lambda at: iter([self._directory(Member.checksum)[at:]])))

    def _add_small(self, size: int, write: Callable[[Member], bytes], member: Member) -> None:
        self._parts.append((size, lambda at: iter([write(member)[at:]])))

    def _directory(self, checksum: Callable[[Member], int]) -> bytes:
        entries = b"".join(_directory_entry(m, offset, checksum(m)) for m, offset in self._placed)
        return entries + _ending(len(self._placed), self._directory_offset, len(entries))

    def __len__(self) -> int:
        return sum(size for size, _ in self._parts)

    def read(self, start: int, stop: int) -> Iterator[bytes]:
        part_start = 0
        for size, pieces in self._parts:
            if start < min(stop, part_start + size):
                for piece in pieces(start - part_start):
                    yield piece[: stop - start]
                    start += len(piece)
                    if start >= stop:
                        return
            part_start += size
