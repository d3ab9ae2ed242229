"""Cutting a sketch's lines into segments, and drawing it with only some of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

USUAL_SEGMENT_COUNT = 16
# A dot has no length, but the pen leaves about as much ink there as on a line this long.
_INK_OF_A_DOT = 0.03
# A cut moves to a corner that turns by this much, if one lies within this share of a segment's length.
_GENTLEST_CORNER = np.radians(45)
_CORNER_REACH = 0.4


@dataclass(frozen=True, eq=False)
class Segments:
    """Stretches of a sketch's strokes, in drawing order, that do not overlap.

    `spans` is [segments, 2]: the places at which each begins and ends. A place counts along `sketch.points`, so 3 is
    the fourth point, and 3.25 lies a quarter of the way from there to the fifth.
    """

    sketch: Sketch
    spans: np.ndarray

    @classmethod
    def cut(cls, sketch: Sketch, count: int = USUAL_SEGMENT_COUNT) -> Segments:
        """About `count` segments of like length, cut at a corner where one is near. Each stroke has at least one."""
        travelled = _travelled(sketch)
        firsts, lasts = _stroke_ends(sketch)
        wanted_length = max(travelled[-1] / count, _INK_OF_A_DOT)
        spans: list[tuple[float, float]] = []
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
            stroke = slice(first, last + 1)
            piece_count = round((travelled[last] - travelled[first]) / wanted_length)
            cuts = first + _cuts(sketch.points[stroke], travelled[stroke], piece_count) if piece_count > 1 else []
            spans += zip([first, *cuts], [*cuts, last], strict=True)
        return cls(sketch, np.array(spans, float))

    @classmethod
    def around_points(cls, sketch: Sketch) -> Segments:
        """One segment for each point, reaching halfway to its neighbours in the stroke."""
        firsts, lasts = (np.repeat(ends, sketch.stroke_lengths)[:, None] for ends in _stroke_ends(sketch))
        halfway = np.arange(len(sketch.points))[:, None] + np.array([-0.5, 0.5])
        return cls(sketch, halfway.clip(firsts, lasts))

    def __len__(self) -> int:
        return len(self.spans)

    def are_valid(self) -> bool:
        """Whether the spans are in order, and each lies within one stroke."""
        if self.spans.shape[1:] != (2,) or not len(self) or not self.sketch.stroke_count:
            return False
        places = self.spans.ravel()
        if not (places[0] >= 0 and (np.diff(places) >= 0).all() and places[-1] <= len(self.sketch.points) - 1):
            return False
        return bool((self.spans[:, 1] <= _stroke_ends(self.sketch)[1][self.strokes]).all())

    @cached_property
    def strokes(self) -> np.ndarray:
        """[segments]: the stroke that each lies on."""
        return np.searchsorted(_stroke_ends(self.sketch)[0], self.spans[:, 0], side="right") - 1

    @cached_property
    def ink(self) -> np.ndarray:
        """[segments]: the length of each in canvas units. A dot counts as a very short line."""
        distances = self._distances()
        return np.maximum(distances[:, 1] - distances[:, 0], _INK_OF_A_DOT)

    @property
    def lines(self) -> list[np.ndarray]:
        """Each segment's points, [points, 2]."""
        places, point_counts = self._outlines
        return ragged.split(self.points_at(places), point_counts)

    def as_sketch(self) -> Sketch:
        """The same picture, with each segment as a stroke of its own."""
        places, point_counts = self._outlines
        pen_up = ragged.ranges(1, point_counts) == np.repeat(point_counts, point_counts)
        return Sketch(self.points_at(places), pen_up, self.sketch.label, self.sketch.source)

    def points_at(self, places: np.ndarray) -> np.ndarray:
        """[..., 2]: where places of any shape lie on the canvas."""
        numbers = np.arange(len(self.sketch.points))
        return np.stack([np.interp(places, numbers, axis) for axis in self.sketch.points.T], -1).astype(np.float32)

    def sample_places(self, count: int) -> np.ndarray:
        """[segments, count]: places spread evenly inside each segment."""
        begins, ends = self._distances().T[..., None]
        distances = begins + (ends - begins) * (np.arange(count) + 0.5) / count
        places = np.interp(distances, _travelled(self.sketch), np.arange(len(self.sketch.points)))
        return places.clip(self.spans[:, :1], self.spans[:, 1:])

    def keeping(self, kept: np.ndarray) -> SketchSet:
        """One sketch for each row of the mask `kept` [subsets, segments], with those segments where they were.

        Neighbours that are both kept are joined again, so a row that keeps everything gives the sketch itself.
        """
        places, point_counts = self._outlines
        lasts = np.cumsum(point_counts) - 1
        firsts = lasts - point_counts + 1
        # Column i says whether segment i runs on into segment i + 1.
        touching = self.spans[:-1, 1] == self.spans[1:, 0]
        joined = kept[:, :-1] & kept[:, 1:] & touching
        is_added_point = self.spans[:-1, 1] % 1 != 0

        drawn = np.repeat(kept, point_counts, axis=1)
        drawn[:, firsts[1:]] &= ~joined
        drawn[:, lasts[:-1]] &= ~(joined & is_added_point)
        pen_up = np.zeros_like(drawn)
        pen_up[:, lasts[:-1]] = ~joined
        pen_up[:, -1] = True

        blank = Sketch(np.zeros((0, 2)), np.zeros(0), self.sketch.label, self.sketch.source)
        return replace(
            SketchSet.of([blank])[np.zeros(len(kept), int)],
            points=self.points_at(places)[drawn.nonzero()[1]],
            pen_up=pen_up[drawn],
            offsets=ragged.offsets_of(drawn.sum(axis=1)),
        )

    def _distances(self) -> np.ndarray:
        """[segments, 2]: how far the pen has travelled where each begins and ends."""
        return np.interp(self.spans, np.arange(len(self.sketch.points)), _travelled(self.sketch))

    @cached_property
    def _outlines(self) -> tuple[np.ndarray, np.ndarray]:
        """The places of all the segments' points, end to end, and how many points each segment has."""
        before, after = np.floor(self.spans[:, 0]).astype(int), np.ceil(self.spans[:, 1]).astype(int)
        point_counts = after - before + 1
        begins, ends = np.repeat(self.spans, point_counts, axis=0).T
        return ragged.ranges(before, point_counts).clip(begins, ends), point_counts


def _stroke_ends(sketch: Sketch) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of each stroke's first point and last point."""
    offsets = ragged.offsets_of(sketch.stroke_lengths)
    return offsets[:-1], offsets[1:] - 1


def _travelled(sketch: Sketch) -> np.ndarray:
    """[points]: the length of all the ink up to each point."""
    steps = np.hypot(*np.diff(sketch.points.astype(float), axis=0).T)
    steps[sketch.pen_up[:-1]] = 0
    return np.concatenate([[0.0], np.cumsum(steps)])


def _cuts(points: np.ndarray, travelled: np.ndarray, piece_count: int) -> np.ndarray:
    """The places within one stroke that divide it into pieces."""
    distances = np.linspace(travelled[0], travelled[-1], piece_count + 1)[1:-1]
    reach = _CORNER_REACH * (travelled[-1] - travelled[0]) / piece_count
    steps = np.diff(points[:, 0] + 1j * points[:, 1])
    turns = np.pad(np.abs(np.angle(steps[1:] * steps[:-1].conj())), 1)
    cuts = np.interp(distances, travelled, np.arange(len(points)))
    windows = np.searchsorted(travelled, [distances - reach, distances + reach]).T
    for index, (nearest, farthest) in enumerate(windows):
        if turns[nearest:farthest].max(initial=0) >= _GENTLEST_CORNER:
            cuts[index] = nearest + turns[nearest:farthest].argmax()
    return cuts
