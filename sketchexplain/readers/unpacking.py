"""Compressed input, and its limits."""

import gzip
import io
from typing import Any, BinaryIO

from sketchexplain.common.errors import SketchExplainError

# Drawings pack to between a half and a twentieth of their size.
MAX_RATIO = 200
_ALWAYS_ALLOWED = 32 << 20


def check_unpacked_size(size: int, packed: int, name: str, most: float = float("inf")) -> None:
    if size > most:
        raise SketchExplainError(f"{name}: it unpacks past the limit of {most:,} bytes")
    if size > max(_ALWAYS_ALLOWED, MAX_RATIO * packed):
        raise SketchExplainError(f"{name}: it unpacks past the limit of {MAX_RATIO} times its size")


class _Counting(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self.stream, self.count = stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.count += (size := self.stream.readinto(buffer))
        return size


class _Gunzipped(_Counting):
    def __init__(self, stream: BinaryIO, name: str) -> None:
        self.packed, self.source = _Counting(stream), name
        super().__init__(gzip.GzipFile(fileobj=self.packed))

    def readinto(self, buffer: Any) -> int:
        size = self.stream.readinto1(buffer)  # `readinto` would lose what it had unpacked just before a cut
        self.count += size
        check_unpacked_size(self.count, self.packed.count, self.source)
        return size


def unpacked(stream: io.BufferedReader, name: str) -> io.BufferedReader:
    """The stream as it is, or its content if it is gzipped."""
    if not stream.peek(3).startswith(b"\x1f\x8b\x08"):
        return stream
    return io.BufferedReader(_Gunzipped(stream, name), 1 << 16)
