"""Random changes that keep a drawing's class, applied to a whole batch at once."""

from dataclasses import replace

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.sketches.geometry import fit_to_canvas
from sketchexplain.sketches.sketchset import SketchSet

_TILT, _SHEAR, _STRETCH = np.radians(5), 0.06, 0.09  # standard deviations
_MIRRORED_SHARE = 0.15
_REDRAWN_SHARE = 0.15
_PEN_LIFT_CHANCE = 0.04


def distorted(batch: SketchSet, rng: np.random.Generator, rotations: int = 1, strength: float = 1) -> SketchSet:
    """Tilted, sheared, stretched and sometimes mirrored, then turned by one of `rotations` even angles."""
    tilt, shear, stretch = strength * np.array([[_TILT], [_SHEAR], [_STRETCH]]) * rng.standard_normal((3, len(batch)))
    angle = tilt + rng.integers(rotations, size=len(batch)) * 2 * np.pi / rotations
    stretch = np.exp(stretch) * np.where(rng.random(len(batch)) < strength * _MIRRORED_SHARE, -1, 1)
    sketch = ragged.owners(batch.point_counts)
    x, y = batch.points.T
    turned = (x * stretch[sketch] + y * shear[sketch] + 1j * y) * np.exp(1j * angle)[sketch]
    return replace(batch, points=fit_to_canvas(np.column_stack([turned.real, turned.imag]), batch.point_counts))


def redrawn(
    batch: SketchSet, rng: np.random.Generator, max_strokes: int | None = None, max_points: int | None = None
) -> SketchSet:
    """Some sketches as a program might trace them: the same ink in other pieces, order and directions."""
    chosen = rng.random(len(batch)) < _REDRAWN_SHARE
    sketch = ragged.owners(batch.point_counts)
    inner = ~batch.pen_up & ~np.roll(batch.pen_up, 1)
    lifts = inner & chosen[sketch] & (rng.random(len(sketch)) < _PEN_LIFT_CHANCE)
    added = np.bincount(sketch, lifts)  # each lift adds a stroke and a point
    for counts, limit in ((batch.stroke_counts, max_strokes), (batch.point_counts, max_points)):
        if limit is not None:
            lifts &= (counts + added <= limit)[sketch]
    copies = 1 + lifts
    pen_up = np.repeat(batch.pen_up, copies)
    pen_up[ragged.offsets_of(copies)[:-1][lifts]] = True
    offsets = ragged.offsets_of(copies)[batch.offsets]
    cut = replace(batch, points=np.repeat(batch.points, copies, axis=0), pen_up=pen_up, offsets=offsets)

    sketch = ragged.owners(cut.stroke_counts)
    order = np.argsort(sketch + chosen[sketch] * rng.random(len(sketch)), kind="stable")
    lengths, ends = cut.stroke_lengths[order], cut.stroke_ends[order]
    backwards = np.repeat(chosen[sketch] & (rng.random(len(sketch)) < 0.5), lengths)
    step, last = ragged.ranges(0, lengths), np.repeat(lengths - 1, lengths)
    taken = np.repeat(ends, lengths) - np.where(backwards, step, last - step)
    return replace(cut, points=cut.points[taken], pen_up=step == last)
