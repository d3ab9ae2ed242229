"""Limits on compressed input."""

import gzip
import io
from typing import Any, BinaryIO

from sketchexplain.common.errors import SketchExplainError

# Drawings pack to between a half and a twentieth of their size.
MAX_RATIO = 200
_ALWAYS_ALLOWED = 32 << 20


def check_unpacked_size(unpacked: int, packed: int, name: str, most: float = float("inf")) -> None:
    if unpacked > most:
        raise SketchExplainError(f"{name}: it unpacks past the limit of {most:,} bytes")
    if unpacked > max(_ALWAYS_ALLOWED, MAX_RATIO * packed):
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
        size = super().readinto(buffer)
        check_unpacked_size(self.count, self.packed.count, self.source)
        return size


def gunzipped(stream: BinaryIO, name: str) -> io.BufferedReader:
    return io.BufferedReader(_Gunzipped(stream, name), 1 << 16)
