"""Lifting a mark off one sketch and pasting it on another."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

import sketchexplain as sx

_LEAST_SCALE = 0.55
_MIDST = 0.4  # of the drawing's width and height, from its middle
_GAP = 0.05  # on the canvas; ink that is nearer than this touches
_POINTS = 64  # along each stroke, to measure that


@dataclass(frozen=True)
class Mark:
    """A few `strokes` and the `drawing` that they were lifted off, both where they lay on the canvas.

    `when` is their place in the drawing order, from 0 (first) to 1 (last).
    """

    strokes: sx.Sketch
    drawing: sx.Sketch
    when: float

    @classmethod
    def lifted(cls, sketch: sx.Sketch, numbers: range) -> Mark:
        chosen = np.isin(np.arange(sketch.stroke_count), numbers)
        rest = sketch.keeping(~chosen)
        return cls(sketch.keeping(chosen), rest, numbers.start / rest.stroke_count)

    @cached_property
    def box(self) -> np.ndarray:
        """The drawing's least and greatest corner: [2, 2]."""
        return np.stack([self.drawing.points.min(0), self.drawing.points.max(0)])

    @cached_property
    def drawing_extent(self) -> float:
        """The longer side of the box, as a share of a whole sketch's."""
        return float(np.ptp(self.box, axis=0).max() / sx.DRAWING_SIZE)

    @property
    def extent(self) -> float:
        """The same for the mark."""
        return float(np.ptp(self.strokes.points, axis=0).max() / sx.DRAWING_SIZE)

    @property
    def lies_apart(self) -> bool:
        """Whether it is wholly to one side of the drawing, as an underline is."""
        points = self.strokes.points
        return bool(((points.min(0) > self.box[1] + _GAP) | (points.max(0) < self.box[0] - _GAP)).any())

    @property
    def belongs_to_drawing(self) -> bool:
        """Whether it lies in the midst of the drawing, as eyes do, or touches it, as legs do."""
        mine, theirs = (_along(each) for each in (self.strokes, self.drawing))
        from_middle = np.abs(mine - self.box.mean(0))
        if (from_middle < _MIDST * np.ptp(self.box, axis=0)).all():
            return True
        return _touch(mine, theirs)

    @property
    def is_loose_dashes(self) -> bool:
        """Whether its strokes are all straight, or dots, and none touches another as in a cross."""
        spans = np.array([np.linalg.norm(stroke[-1] - stroke[0]) for stroke in self.strokes.strokes])
        if (self.strokes.ink_lengths > 1.05 * spans + _GAP).any():
            return False
        lines = _along(self.strokes).reshape(len(spans), -1, 2)
        return not any(_touch(one, other, _GAP / 3) for one, other in combinations(lines, 2))

    def numbers_in(self, host: sx.Sketch) -> range:
        """The numbers that its strokes get when it is pasted on `host`."""
        first = round(self.when * host.stroke_count)
        return range(first, first + self.strokes.stroke_count)

    def pasted_on(self, host: sx.Sketch) -> sx.Sketch:
        """The host takes the old drawing's place, so that a mark that lay beside that drawing lies beside this one."""
        moved = host.points * max(self.drawing_extent, _LEAST_SCALE) + self.box.mean(0)
        at = host.stroke_lengths[: self.numbers_in(host).start].sum()
        points = np.concatenate([moved[:at], self.strokes.points, moved[at:]])
        pen_up = np.concatenate([host.pen_up[:at], self.strokes.pen_up, host.pen_up[at:]])
        return replace(host, points=sx.fit_to_canvas(points, np.array([len(points)])), pen_up=pen_up)


def _along(sketch: sx.Sketch) -> np.ndarray:
    return sx.resample(sketch.points, sketch.stroke_lengths, _POINTS).reshape(-1, 2)


def _touch(points: np.ndarray, others: np.ndarray, gap: float = _GAP) -> bool:
    return any(np.linalg.norm(others - point, axis=1).min() < gap for point in points)
