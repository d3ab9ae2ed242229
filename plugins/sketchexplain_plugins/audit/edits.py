"""Changes to a sketch that leave it the same drawing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

import sketchexplain as sx

_CUT_EVERY = 3  # points
_JOINED_WITHIN = 0.08  # on the canvas, where a drawing is 1.48 across
_STRAY_DISTANCES = (1.5, 2.0)  # from the middle: about a drawing's width
_TURN_DEGREES = 10


@dataclass(frozen=True)
class Edit:
    """One way to make a `change`. `doing` begins a sentence. `is_fault` is false if it may rightly matter."""

    change: str
    doing: str
    apply: Callable[[sx.Sketch, np.random.Generator], sx.Sketch]
    needs_strokes: bool = True
    is_fault: bool = True


def _with_strokes(sketch: sx.Sketch, strokes: Sequence[np.ndarray]) -> sx.Sketch:
    pen_up = np.concatenate([np.arange(len(stroke)) == len(stroke) - 1 for stroke in strokes])
    return replace(sketch, points=np.concatenate(strokes), pen_up=pen_up, parts=None)


def _fitted(points: np.ndarray) -> np.ndarray:
    return sx.fit_to_canvas(points, np.array([len(points)]))


def shuffled(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    strokes = sketch.strokes
    return _with_strokes(sketch, [strokes[number] for number in rng.permutation(len(strokes))])


def last_first(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    return _with_strokes(sketch, sketch.strokes[::-1])


def backwards(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    return _with_strokes(sketch, [stroke[::-1] for stroke in sketch.strokes])


def cut(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    """Each piece starts where the one before it ended, so no ink is lost."""
    pieces = [
        stroke[start : start + _CUT_EVERY + 1]
        for stroke in sketch.strokes
        for start in range(0, max(1, len(stroke) - 1), _CUT_EVERY)
    ]
    return _with_strokes(sketch, pieces)


def joined(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    """The pen stays down wherever the next stroke starts close to the end of the last."""
    is_close = np.linalg.norm(np.diff(sketch.points, axis=0), axis=1) < _JOINED_WITHIN
    return replace(sketch, pen_up=sketch.pen_up & ~np.append(is_close, False))


def denser(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    doubled = [np.repeat(stroke, 2, axis=0) for stroke in sketch.strokes]
    return _with_strokes(sketch, [(stroke[:-1] + stroke[1:]) / 2 for stroke in doubled])


def with_stray_dot(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    """The drawing shrinks to make room, as it does when a file with such a dot is read."""
    angle = rng.uniform(0, 2 * np.pi)
    place = rng.uniform(*_STRAY_DISTANCES) * np.array([np.cos(angle), np.sin(angle)])
    points = _fitted(np.vstack([sketch.points, place, place + 0.01]))
    return replace(sketch, points=points, pen_up=np.append(sketch.pen_up, [sketch.from_image, True]))


def mirrored(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    return replace(sketch, points=sketch.points * [-1, 1])


def turned(sketch: sx.Sketch, rng: np.random.Generator) -> sx.Sketch:
    angle = np.radians(_TURN_DEGREES) * rng.choice([-1, 1])
    turning = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return replace(sketch, points=_fitted(sketch.points @ turning))


EDITS = [
    Edit("order", "Shuffling the strokes", shuffled),
    Edit("order", "Drawing the strokes in reverse order", last_first),
    Edit("direction", "Drawing each stroke backwards", backwards),
    Edit("cuts", f"Lifting the pen every {_CUT_EVERY} points", cut),
    Edit("joins", "Joining strokes that meet", joined),
    Edit("sampling", "Drawing the same lines with twice the points", denser),
    Edit("stray-mark", "A stray dot far from the drawing", with_stray_dot, needs_strokes=False),
    Edit("mirror", "Mirroring", mirrored, needs_strokes=False, is_fault=False),
    Edit("turn", f"Turning by {_TURN_DEGREES} degrees", turned, needs_strokes=False, is_fault=False),
]
