"""QuickDraw's binary format: a 17-byte header, then a point count, x bytes and y bytes per stroke."""

from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.common.errors import BadSketch, SketchExplainError
from sketchexplain.readers.reader import Item
from sketchexplain.sketches.geometry import fit_to_canvas
from sketchexplain.sketches.sketch import MAX_POINTS, MAX_STROKES
from sketchexplain.sketches.sketchset import RECORD, SketchSet

_HEADER = 17
_BLOCK = 1 << 16
_LARGEST_RECORD = _HEADER + 2 * MAX_STROKES + 2 * MAX_POINTS


def read_binary(stream: BinaryIO, name: str) -> Iterator[Item]:
    done = 0
    for data, places, stroke_counts, _ in _blocks(stream, name):
        yield from _decode(data, places, stroke_counts, name, done)
        done += len(stroke_counts)


def whole_records(stream: BinaryIO, name: str) -> Iterator[bytes]:
    for data, _, _, ends in _blocks(stream, name):
        yield from (data[start:end] for start, end in pairwise(ends))


def _blocks(stream: BinaryIO, name: str) -> Iterator[tuple[bytes, np.ndarray, np.ndarray, list[int]]]:
    data, done = b"", 0
    while len(data) <= _LARGEST_RECORD and (block := stream.read(_BLOCK)):
        data += block
        places, stroke_counts, ends = _scan(data)
        yield data, places, stroke_counts, ends
        data, done = data[ends[-1] :], done + len(stroke_counts)
    if data:
        raise SketchExplainError(
            f"{name}: drawing {done + 1} is cut short; the file is truncated or not in QuickDraw's binary format"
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


def _decode(data: bytes, places: np.ndarray, stroke_counts: np.ndarray, name: str, done: int) -> list[Item]:
    raw = np.frombuffer(data, np.uint8)
    lengths = raw[places] + 256 * raw[places + 1].astype(int)
    xs = ragged.ranges(places + 2, lengths)
    points = np.stack([raw[xs], raw[xs + np.repeat(lengths, lengths)]], axis=1)
    stroke_offsets = ragged.offsets_of(lengths)
    pen_up = np.zeros(len(points), bool)
    pen_up[stroke_offsets[1:][lengths > 0] - 1] = True
    point_counts = np.diff(stroke_offsets[ragged.offsets_of(stroke_counts)])
    numbers = done + 1 + np.arange(len(point_counts))
    drawn = point_counts > 0
    items: list[Item] = [BadSketch(f"{name}:{number}: the drawing has no strokes") for number in numbers[~drawn]]
    if drawn.any():
        records = np.zeros(drawn.sum(), RECORD)
        records["number"] = numbers[drawn]
        points = fit_to_canvas(points, point_counts[drawn])
        items.append(SketchSet(points, pen_up, ragged.offsets_of(point_counts[drawn]), records, [None], [name]))
    return items
