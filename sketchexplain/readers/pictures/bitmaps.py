"""Small bitmaps, such as QuickDraw's of 28 pixels, many at a time.

Lines that are a pixel apart run together in such a bitmap. Sharpening parts them again, and enlarging gives their
middles room to lie between the bitmap's pixels.
"""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from PIL import Image

from sketchexplain.common import ragged
from sketchexplain.common.errors import BadSketch
from sketchexplain.sketches.geometry import fit_to_canvas
from sketchexplain.sketches.sketchset import RECORD, SketchSet

_BATCH = 256
_ENLARGED_SIDE = 84
_SHARPENING, _SHARPENING_RADIUS = 5.0, 0.7
_INK_LEVEL = 0.95  # after sharpening; just under 1, so that a solid area is ink throughout


def sketches_from_bitmaps(bitmaps: np.ndarray, source: str, first_number: int = 1) -> Iterator[SketchSet | BadSketch]:
    """Sets of unlabelled pictures from square bitmaps, [count, side * side] or [count, side, side], in order.

    They are named `source:first_number` and so on. Each blank bitmap gives a `BadSketch`.
    """
    side = math.isqrt(math.prod(bitmaps.shape[1:]))
    for start in range(0, len(bitmaps), _BATCH):
        middles = _middle_lines(_as_ink(bitmaps[start : start + _BATCH].reshape(-1, side, side)))
        has_ink = [middle.any() for middle in middles]
        for inked, run in groupby(range(len(middles)), has_ink.__getitem__):
            rows = np.array(list(run))
            numbers = first_number + start + rows
            if inked:
                yield _as_set(middles[rows], source, numbers)
            else:
                yield from (BadSketch(f"{source}:{number}: the bitmap is blank") for number in numbers)


def _as_ink(bitmaps: np.ndarray) -> np.ndarray:
    """0 for paper and 1 for the strongest ink, whatever the range of values and whichever of the two is darker."""
    values = bitmaps.astype(np.float32)
    low, high = values.min(axis=(1, 2), keepdims=True), values.max(axis=(1, 2), keepdims=True)
    ink = (values - low) / np.where(high > low, high - low, 1)
    rim = np.concatenate([ink[:, 0], ink[:, -1], ink[:, :, 0], ink[:, :, -1]], axis=1)
    paper_is_light = rim.mean(axis=1) > 0.5
    return np.where(paper_is_light[:, None, None], 1 - ink, ink)


def _middle_lines(ink: np.ndarray) -> np.ndarray:
    """A mask [count, enlarged side + 1, enlarged side] of the middle of every line."""
    from scipy import ndimage
    from skimage.morphology import skeletonize

    side = ink.shape[1]
    blurred = ndimage.gaussian_filter(ink, _SHARPENING_RADIUS, axes=(1, 2))
    sharp = ink + _SHARPENING * (ink - blurred)
    # Resizing the identity gives the matrix that resizes any picture along one axis.
    identity = Image.fromarray(np.eye(side, dtype=np.float32))
    enlarge = np.asarray(identity.resize((side, max(side, _ENLARGED_SIDE)), Image.Resampling.BICUBIC))
    lines = enlarge @ sharp @ enlarge.T > _INK_LEVEL
    # With a blank row between them, the bitmaps can be thinned as one tall picture.
    parted = np.pad(lines, ((0, 0), (0, 1), (0, 0)))
    return skeletonize(parted.reshape(-1, parted.shape[2])).reshape(parted.shape)


def _as_set(middles: np.ndarray, source: str, numbers: np.ndarray) -> SketchSet:
    owners, rows, columns = np.unravel_index(np.flatnonzero(middles), middles.shape)
    counts = np.bincount(owners)
    records = np.zeros(len(counts), RECORD)
    records["number"], records["from_image"] = numbers, True
    points = fit_to_canvas(np.column_stack([columns, rows]), counts)
    return SketchSet(points, np.ones(len(points), bool), ragged.offsets_of(counts), records, [None], [source])
