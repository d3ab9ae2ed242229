"""A drawing as a dozen numbers that stay put when it is scaled, rounded or simplified. They serve to find copies.

The numbers are the slowest terms of a cosine transform, in 255ths of the drawing's longer side.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.sketches.geometry import DRAWING_SIZE, QUICKDRAW_PIXEL, resample
from sketchexplain.sketches.sketchset import SketchSet

_BATCH_POINTS = 100_000
_WAVES, _PATH_SAMPLES = 6, 64
_MANY_STROKES = 3
_INK_WAVES = 4
_INK_SCALE = 30  # makes a resized picture's numbers move about as far as a simplified drawing's


@dataclass(frozen=True)
class Outlines:
    """The `numbers` [rows, 12] of the sketches at `rows` of a set. A picture has 15 numbers and 0 strokes."""

    rows: np.ndarray
    numbers: np.ndarray
    stroke_counts: np.ndarray


def outlines_of(sketches: SketchSet, wanted: np.ndarray | None = None) -> Iterator[Outlines]:
    """The outline of every sketch that has ink, or of those at the rows `wanted`, in batches."""
    counts = sketches.point_counts
    inked = np.flatnonzero(counts) if wanted is None else wanted[counts[wanted] > 0]
    batch_sizes = np.unique(counts[inked].cumsum() // _BATCH_POINTS, return_counts=True)[1]
    for rows in ragged.split(inked, batch_sizes):
        batch = sketches[rows]
        stroke_counts = np.where(batch.records["from_image"], 0, batch.stroke_counts)
        kinds = [
            (stroke_counts == 0, _across_ink),
            ((stroke_counts > 0) & (stroke_counts < _MANY_STROKES), _along_path),
            (stroke_counts >= _MANY_STROKES, _through_anchors),
        ]
        for chosen, describe in kinds:
            if chosen.any():
                yield Outlines(rows[chosen], describe(batch[chosen]), stroke_counts[chosen])


def _along_path(batch: SketchSet) -> np.ndarray:
    """Along the pen's whole path, its moves between strokes included."""
    return _waves(resample(batch.points, batch.point_counts, _PATH_SAMPLES))


def _through_anchors(batch: SketchSet) -> np.ndarray:
    """Through each stroke's start, middle and end.

    QuickDraw's simplification can erase a line that is drawn back over itself, which changes the path but not these.
    """
    lowest, highest = (bound.reduceat(batch.points, batch.stroke_firsts) for bound in (np.minimum, np.maximum))
    anchors = np.stack([batch.locations, (lowest + highest) / 2, batch.points[batch.stroke_ends]], axis=1)
    numbers, counts = np.zeros((len(batch), 2 * _WAVES)), batch.stroke_counts
    for count in np.unique(counts):
        alike = counts == count
        numbers[alike] = _waves(anchors[np.repeat(alike, counts)].reshape(-1, 3 * count, 2))
    return numbers


def _waves(sequences: np.ndarray) -> np.ndarray:
    """From [sketches, points, 2] to [sketches, 12]."""
    length = sequences.shape[1]
    cosines = np.cos(np.pi * np.arange(_WAVES)[:, None] * (np.arange(length) + 0.5) / length)
    cosines[0] /= 2  # the mean moves most, because simplifying shifts the bounding box
    return (cosines @ sequences).reshape(len(sequences), -1) / (length * QUICKDRAW_PIXEL)


def _across_ink(batch: SketchSet) -> np.ndarray:
    """Across a picture in both directions, since its pixels have no order."""
    across = (batch.points.astype(float) / DRAWING_SIZE + 0.5).T
    x_waves, y_waves = np.cos(np.pi * across[:, :, None] * np.arange(_INK_WAVES))
    waves = (x_waves[:, :, None] * y_waves[:, None, :]).reshape(len(batch.points), -1)[:, 1:]
    return _INK_SCALE * np.add.reduceat(waves, batch.offsets[:-1]) / batch.point_counts[:, None]
