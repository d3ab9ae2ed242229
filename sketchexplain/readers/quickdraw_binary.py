"""QuickDraw's binary format: a 17-byte header, then a point count, x bytes and y bytes per stroke."""

from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.reader import Item
from sketchexplain.sketches.geometry import fit_to_canvas
from sketchexplain.sketches.sketch import MAX_POINTS, MAX_STROKES, size_error
from sketchexplain.sketches.sketchset import RECORD, SketchSet

_HEADER = 17
_BLOCK = 1 << 16
# A record past the limits is skipped if it ends within this many bytes. A longer one is taken for damage.
_LONGEST_SKIPPED = 4 << 20


def read_binary(stream: BinaryIO, name: str) -> Iterator[Item]:
    done = 0
    for data, places, stroke_counts, _ in _blocks(stream, name):
        yield from _decode(data, places, stroke_counts, name, done)
        done += len(stroke_counts)


def whole_records(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """The bytes of each record."""
    for data, _, _, ends in _blocks(stream, name):
        yield from (data[start:end] for start, end in pairwise(ends))


def _blocks(stream: BinaryIO, name: str) -> Iterator[tuple[bytes, np.ndarray, np.ndarray, list[int]]]:
    data, done = b"", 0
    while len(data) <= _LONGEST_SKIPPED and (block := stream.read1(_BLOCK)):  # type: ignore[attr-defined]
        data += block
        places, stroke_counts, ends = _scan(data)
        yield data, places, stroke_counts, ends
        data, done = data[ends[-1] :], done + len(stroke_counts)
    if len(data) > _LONGEST_SKIPPED:
        raise BadSketch(
            f"{name}:{done + 1}: the drawing is far past the limit of {MAX_POINTS:,} points, or the file is not in "
            "QuickDraw's binary format; the rest is not read"
        )
    if data:
        raise BadSketch(
            f"{name}:{done + 1}: the drawing is cut short; the file is truncated or not in QuickDraw's binary format"
        )


def _scan(data: bytes) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Of the whole records in `data`: where each stroke starts, strokes per record, and their bounds."""
    places: list[int] = []
    counts: list[int] = []
    ends = [0]
    try:
        while True:
            place = ends[-1] + _HEADER
            count = data[place - 2] | data[place - 1] << 8
            for _ in range(count):
                places.append(place)
                place += 2 + 2 * (data[place] | data[place + 1] << 8)
            if place > len(data):
                break
            counts.append(count)
            ends.append(place)
    except IndexError:
        pass
    return np.array(places[: sum(counts)], int), np.array(counts, int), ends


def _decode(data: bytes, places: np.ndarray, stroke_counts: np.ndarray, name: str, done: int) -> Iterator[Item]:
    raw = np.frombuffer(data, np.uint8)
    lengths = raw[places] + 256 * raw[places + 1].astype(int)
    point_counts = np.diff(ragged.offsets_of(lengths)[ragged.offsets_of(stroke_counts)])
    numbers = done + 1 + np.arange(len(point_counts))
    good = (point_counts > 0) & (point_counts <= MAX_POINTS) & (stroke_counts <= MAX_STROKES)
    for bad in np.flatnonzero(~good):
        yield size_error(stroke_counts[bad], point_counts[bad], f"{name}:{numbers[bad]}")
    if not good.any():
        return

    kept_strokes = np.repeat(good, stroke_counts) & (lengths > 0)
    places, lengths, point_counts = places[kept_strokes], lengths[kept_strokes], point_counts[good]
    xs = ragged.ranges(places + 2, lengths)
    points = np.stack([raw[xs], raw[xs + np.repeat(lengths, lengths)]], axis=1)
    pen_up = np.zeros(len(points), bool)
    pen_up[np.cumsum(lengths) - 1] = True
    records = np.zeros(len(point_counts), RECORD)
    records["number"] = numbers[good]
    yield SketchSet(
        fit_to_canvas(points, point_counts), pen_up, ragged.offsets_of(point_counts), records, [None], [name]
    )
