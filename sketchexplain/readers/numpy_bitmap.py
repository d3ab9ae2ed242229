"""Google's `numpy_bitmap` files: one small picture in each row of a `.npy` array."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from tokenize import TokenError
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.pictures.bitmaps import sketches_from_bitmaps
from sketchexplain.readers.reader import Item, PendingSketch
from sketchexplain.sketches.sketch import Sketch

_SIDES = range(8, 257)
_ROWS_AT_ONCE = 128


def read_bitmaps(stream: BinaryIO, name: str) -> Iterator[Item]:
    """The file is memory-mapped, and only the rows that are wanted become sketches."""
    try:
        header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, by_columns, dtype = header(stream)
    except (ValueError, SyntaxError, TokenError):
        raise BadSketch(f"{name}: damaged, or not a NumPy .npy file") from None
    count, side = _count_and_side(shape, dtype, name)

    content = _remaining_bytes(stream)
    bitmap_bytes = side * side * dtype.itemsize
    whole = min(count, len(content) // bitmap_bytes)
    values = content[: whole * bitmap_bytes].view(dtype)
    if by_columns:  # then a cut file has lost some of every bitmap
        whole = count if whole == count else 0
        values = values.reshape(shape, order="F") if whole else values[:0]
    bitmaps = values.reshape(whole, side, side)

    for start in range(0, whole, _ROWS_AT_ONCE):
        block = cache(partial(_converted, bitmaps[start : start + _ROWS_AT_ONCE], name, start + 1))
        for number in range(start + 1, min(start + _ROWS_AT_ONCE, whole) + 1):
            yield PendingSketch(f"{name}:{number}", None, partial(_one_of, block, f"{name}:{number}"))
    if whole < count:
        yield BadSketch(f"{name}:{whole + 1}: cut short; the file is truncated, and lacks {count - whole:,} bitmaps")


def _count_and_side(shape: tuple[int, ...], dtype: np.dtype, name: str) -> tuple[int, int]:
    """Bitmaps are [count, side * side] or [count, side, side], with or without one channel, or there is just one."""
    if dtype.kind in "buif" and shape and min(shape) >= 0:
        sizes = [size for size in shape[1:] if size != 1]
        if len(sizes) == 2 and sizes[0] == sizes[1] and sizes[0] in _SIDES:
            return shape[0], sizes[0]
        if len(sizes) == 1 and sizes[0] == shape[0] and shape[0] in _SIDES:
            return 1, shape[0]
        count, pixels = (shape[0], sizes[0]) if sizes else (1, shape[0])
        side = math.isqrt(pixels)
        if len(sizes) <= 1 and side * side == pixels and side in _SIDES:
            return count, side
    raise BadSketch(
        f"{name}: it holds {dtype} values of shape {list(shape)}, not square bitmaps of {_SIDES[0]} to {_SIDES[-1]} "
        "pixels a side, such as [count, 784]; save stroke arrays in an .npz file"
    )


def _remaining_bytes(stream: BinaryIO) -> np.ndarray:
    if not stream.seekable():  # gzipped, or a pipe
        return np.frombuffer(stream.read(), np.uint8)
    start = stream.tell()
    return np.asarray(np.memmap(stream, np.uint8, "r"))[start:]


def _converted(bitmaps: np.ndarray, name: str, first_number: int) -> dict[str, Sketch | BadSketch]:
    """Each bitmap's sketch or error, by its source."""
    outcomes: dict[str, Sketch | BadSketch] = {}
    for item in sketches_from_bitmaps(bitmaps, name, first_number):
        if isinstance(item, BadSketch):
            number = str(item).removeprefix(f"{name}:").partition(":")[0]
            outcomes[f"{name}:{number}"] = item
        else:
            outcomes |= {sketch.source: sketch for sketch in item}
    return outcomes


def _one_of(block: Callable[[], dict[str, Sketch | BadSketch]], source: str) -> Sketch:
    outcome = block()[source]
    if isinstance(outcome, BadSketch):
        raise outcome
    return outcome
