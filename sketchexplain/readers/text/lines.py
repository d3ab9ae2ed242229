"""UTF-8 text, a line at a time, so that one bad line costs only itself."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import BinaryIO, TextIO, cast

from sketchexplain.common.errors import BadSketch
from sketchexplain.sketches.sketch import MAX_POINTS, MAX_STROKES

MAX_LINE = 16_000_000
# Room for the largest drawing with ten values to a point. Parsed, a value takes up to 100 bytes.
MAX_VALUES = 10 * MAX_POINTS
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def first_bytes(stream: BinaryIO) -> bytes:
    """How the text begins, without reading on."""
    return cast(io.BufferedReader, stream).peek(64).removeprefix(codecs.BOM_UTF8)


def as_text(stream: BinaryIO, name: str) -> TextIO:
    """Bytes that are not UTF-8 are kept as marks, for `check_text` to find."""
    if b"\0" in first_bytes(stream)[:4]:  # UTF-16, which would make every line a bad record
        raise BadSketch(f"{name}: not UTF-8 text; save it as UTF-8")
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")


def numbered_lines(text: TextIO, first: int = 1) -> Iterator[tuple[int, str]]:
    """Each line and its number. Of a line past the limit, only enough is kept for `check_text` to refuse it."""
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), first):
        yield number, line
        rest = line
        while len(line) > MAX_LINE and rest and not rest.endswith("\n"):
            rest = text.readline(1 << 20)


def check_text(record: str, source: str) -> None:
    """Refuses a record's text before anything is built from it."""
    if len(record) > MAX_LINE:
        raise BadSketch(f"{source}: the record is past the limit of {MAX_LINE:,} characters")
    if has_too_many_values(record):
        raise too_large(source)
    if not record.isascii() and _UNDECODED_BYTE.search(record):
        raise BadSketch(f"{source}: not UTF-8 text; save it as UTF-8")


def has_too_many_values(text: str) -> bool:
    return len(text) > MAX_VALUES and sum(map(text.count, ",[{")) > MAX_VALUES


def too_large(source: str) -> BadSketch:
    return BadSketch(f"{source}: the drawing is past the limit of {MAX_STROKES:,} strokes or {MAX_POINTS:,} points")
