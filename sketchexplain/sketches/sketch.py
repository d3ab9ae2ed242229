"""One drawing."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from operator import length_hint
from typing import Any

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.common.errors import BadSketch
from sketchexplain.sketches import geometry

MAX_STROKES = 5_000
MAX_POINTS = 100_000
MAX_COORDINATE = 1e30
_SMALLEST_SIZE = 1e-300  # scaling a smaller drawing to the canvas would overflow

Drawing = list[list[list[float]]]


@dataclass(frozen=True, eq=False)
class Sketch:
    """Immutable strokes on the canvas [-1, 1], x to the right and y down.

    `points` is [P, 2], and `pen_up` marks the last point of each stroke. A sketch read from an image
    has no strokes: `from_image` is set, and its points are the pixels along the middle of its lines.
    `traced` marks strokes that were found in a picture, whose order and direction are a guess.

    `parts` names what each stroke depicts, where the data says so. It becomes None after a change that
    leaves another number of strokes than of names. `source` is the record's name, such as `sun.ndjson:3`.
    """

    points: np.ndarray = field(repr=False)
    pen_up: np.ndarray = field(repr=False)
    label: str | None = None
    source: str = "sketch"
    from_image: bool = False
    traced: bool = False
    parts: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        for name, dtype in (("points", np.float32), ("pen_up", np.bool_)):
            frozen = np.array(getattr(self, name), dtype)
            frozen.flags.writeable = False
            object.__setattr__(self, name, frozen)
        if self.parts is not None:
            object.__setattr__(self, "parts", tuple(self.parts) if len(self.parts) == self.stroke_count else None)

    @classmethod
    def from_drawing(cls, drawing: Any, label: str | None = None, source: str = "sketch") -> Sketch:
        """From QuickDraw's `[[xs, ys], ...]`, in any unit; times, a stroke's third row, are ignored.

        Strokes that can only be lists of `[x, y]` points are read as such. Where they could be points or xs, ys
        and times, the drawing is refused.
        """
        try:
            filled = [stroke for stroke in drawing if len(stroke)]
            strokes = [np.array(stroke, float) for stroke in filled[: MAX_STROKES + 1]]
        except (TypeError, ValueError, OverflowError):
            filled, strokes = [], [np.empty(0)]
        check_size(len(filled), 0, source)
        if all(stroke.shape[1:] == (2,) for stroke in strokes):
            return cls.from_strokes(_points_of_short_rows(strokes, source), label, source)
        if all(stroke.ndim == 2 and stroke.shape[0] in (2, 3) for stroke in strokes):
            return cls.from_strokes([stroke[:2].T for stroke in strokes], label, source)
        raise BadSketch(f"{source}: each stroke must be [xs, ys], two lists of numbers of equal length")

    @classmethod
    def from_strokes(cls, strokes: Iterable[Any], label: str | None = None, source: str = "sketch") -> Sketch:
        """From one [points, 2] array per stroke, in any unit."""
        try:
            arrays = [array for stroke in strokes if (array := np.asarray(stroke, float)).size]
        except (TypeError, ValueError):
            arrays = [np.empty(1)]
        if any(array.shape[1:] != (2,) for array in arrays):
            raise BadSketch(f"{source}: each stroke must be an array of numbers, [points, 2]")
        points = np.concatenate([np.zeros((0, 2)), *arrays])
        pen_up = np.zeros(len(points), bool)
        pen_up[np.cumsum([len(array) for array in arrays], dtype=int) - 1] = True
        return cls._fitted(points, pen_up, label, source)

    @classmethod
    def from_offsets(cls, rows: Any, label: str | None = None, source: str = "sketch") -> Sketch:
        """From sketch-rnn's stroke-3 (`dx, dy, pen up`) or stroke-5 (`dx, dy, down, up, end`) rows."""
        check_size(0, length_hint(rows), source)
        try:
            rows = np.asarray(rows, float)
        except (TypeError, ValueError):
            rows = np.empty(0)
        if rows.shape[1:] not in ((3,), (5,)) or not ((rows[:, 2:] == 0) | (rows[:, 2:] == 1)).all():
            raise BadSketch(f"{source}: not a stroke-3 or stroke-5 array, with pen states of 0 and 1")
        if rows.shape[1] == 5 and rows[:, 4].any():
            end = rows[:, 4].argmax()
            rows = rows[: end + rows[end, :2].any()]  # the end mark may be a last point, or padding
        pen_up = rows[:, 2 if rows.shape[1] == 3 else 3] == 1
        if rows.shape[1] == 3 and pen_up.any() and not rows[(last := pen_up.nonzero()[0][-1] + 1) :].any():
            rows, pen_up = rows[:last], pen_up[:last]  # rows of zeros are padding
        pen_up[-1:] = True
        return cls._fitted(rows[:, :2].cumsum(0), pen_up, label, source)

    @classmethod
    def _fitted(cls, points: np.ndarray, pen_up: np.ndarray, label: str | None, source: str) -> Sketch:
        """On the canvas, and simplified if densely sampled."""
        if not len(points):
            raise size_error(0, 0, source)
        check_size(int(pen_up.sum()), len(points), source)
        if not np.abs(points).max() < MAX_COORDINATE:
            raise BadSketch(f"{source}: a coordinate is NaN, infinite or missing")
        if 0 < np.abs(points - points[0]).max() < _SMALLEST_SIZE:
            raise BadSketch(f"{source}: the drawing is too small to scale; its size is under {_SMALLEST_SIZE}")
        points = geometry.fit_to_canvas(points, np.array([len(points)]))
        if geometry.is_densely_sampled(points, pen_up):
            keep = geometry.corner_points(points, pen_up)
            points, pen_up = geometry.fit_to_canvas(points[keep], np.array([keep.sum()])), pen_up[keep]
        return cls(points, pen_up, label, source)

    @cached_property
    def stroke_lengths(self) -> np.ndarray:
        """The number of points in each stroke: [strokes]."""
        ends = np.flatnonzero(self.pen_up & (not self.from_image))
        return np.diff(ends, prepend=-1)

    @property
    def stroke_count(self) -> int:
        """The number of strokes, which is 0 for a picture."""
        return len(self.stroke_lengths)

    @property
    def strokes(self) -> list[np.ndarray]:
        """One [points, 2] array for each stroke, in the order of drawing."""
        return ragged.split(self.points, self.stroke_lengths)

    @cached_property
    def _first_points(self) -> np.ndarray:
        return ragged.offsets_of(self.stroke_lengths)[:-1]

    @property
    def locations(self) -> np.ndarray:
        """Each stroke's first point: [strokes, 2]."""
        return self.points[self._first_points]

    @property
    def ink_lengths(self) -> np.ndarray:
        """How far the pen travels in each stroke: [strokes]."""
        return np.array([np.hypot(*np.diff(stroke, axis=0).T).sum() for stroke in self.strokes])

    def rng(self, seed: int) -> np.random.Generator:
        """Random numbers of this sketch's own. They do not depend on where its strokes lie."""
        return np.random.default_rng([seed, len(self.points), *self.stroke_lengths.tolist()])

    def moved_to(self, locations: np.ndarray) -> Sketch:
        """The same shapes, starting at other `locations` [strokes, 2]."""
        shift = np.repeat(locations - self.locations, self.stroke_lengths, axis=0)
        return replace(self, points=self.points + shift)

    def keeping(self, strokes: np.ndarray) -> Sketch:
        """Only the strokes where the mask `strokes` [strokes] is true, left where they are."""
        kept = np.repeat(np.asarray(strokes, bool), self.stroke_lengths)
        parts = None if self.parts is None else tuple(compress(self.parts, strokes))
        return replace(self, points=self.points[kept], pen_up=self.pen_up[kept], parts=parts)

    def to_drawing(self) -> Drawing:
        """QuickDraw's `[[xs, ys], ...]`, on the canvas."""
        return [stroke.T.astype(float).round(6).tolist() for stroke in self.strokes]


def check_size(strokes: int, points: int, source: str) -> None:
    """Refuses a drawing that is past the limits."""
    if strokes > MAX_STROKES or points > MAX_POINTS:
        raise size_error(strokes, points, source)


def size_error(strokes: int, points: int, source: str) -> BadSketch:
    """What is wrong with a drawing that is empty or past the limits."""
    if strokes > MAX_STROKES:
        return BadSketch(f"{source}: the drawing has more than the limit of {MAX_STROKES:,} strokes")
    if points > MAX_POINTS:
        return BadSketch(f"{source}: the drawing has more than the limit of {MAX_POINTS:,} points")
    return BadSketch(f"{source}: the drawing has no strokes")


def _points_of_short_rows(strokes: list[np.ndarray], source: str) -> list[np.ndarray]:
    """Strokes whose rows all hold two numbers. Three such rows could be three points, or xs, ys and times."""
    if all(len(stroke) == 2 for stroke in strokes):
        return [stroke.T for stroke in strokes]
    could_be_rows = all(len(stroke) == 2 or (len(stroke) == 3 and stroke[2, 0] <= stroke[2, 1]) for stroke in strokes)
    if could_be_rows:
        raise BadSketch(
            f"{source}: ambiguous; a stroke of three pairs could be three [x, y] points, or the xs, ys and times of "
            'two. Write each stroke as [xs, ys], or each point as {"x":, "y":}'
        )
    return strokes
