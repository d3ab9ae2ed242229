"""From the paths that an app exports to the strokes that the person drew.

Two lines can touch, or lie side by side, because they were drawn so. An app does it to most lines of a file, and to
lines that follow each other in it, so each decision looks at the whole file.
"""

import math
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from sketchexplain.readers.svg.lines import Line, size_of

_TOUCHING = 0.0015  # of the drawing's size
_FEWEST_JOINTS = 5
_SMOOTH = np.radians(30)
_SAMPLES = 32


def as_drawn(lines: list[Line]) -> list[Line]:
    """With each line that was drawn twice kept once, and the pieces of each stroke joined."""
    size = size_of(lines)
    lines, sketchy = _undoubled(lines, size)
    pairs = list(pairwise(lines))
    touching = np.array([_gap(*pair) <= _TOUCHING * size for pair in pairs], bool)
    # Where the width changes from piece to piece, a pen's pressure was recorded, and fewer joints are proof enough.
    width_changes = sum(one.pen_width != other.pen_width for one, other in compress(pairs, touching))
    in_pieces = touching.sum() + width_changes >= max(_FEWEST_JOINTS, 0.4 * len(pairs))
    joins = touching if in_pieces else _smooth_runs(pairs, touching)
    # A sketchy style draws each side of one shape by itself, and misses the corners a little.
    for place, (one, other) in enumerate(pairs):
        if one.shape == other.shape and one in sketchy and other in sketchy:
            joins[place] |= _gap(one, other) <= _wobble(one, size)
    starts = [0, *(np.flatnonzero(~joins) + 1).tolist(), len(lines)]
    return [_joined(lines[start:end]) for start, end in pairwise(starts)]


def _gap(one: Line, other: Line) -> float:
    """How far the pen would have to jump to draw on. It cannot do so from a fill, or in another colour."""
    if one.is_fill or other.is_fill or math.dist(one.colour, other.colour) > 0.4:
        return math.inf
    return math.dist(one.points[-1], other.points[0])


def _smooth_runs(pairs: list[tuple[Line, Line]], touching: np.ndarray) -> np.ndarray:
    """The joints at which a line carries straight on, where at least two of them follow each other."""
    smooth = touching.copy()
    for place in np.flatnonzero(touching):
        one, other = pairs[place]
        arriving, leaving = complex(*(one.points[-1] - one.points[-2])), complex(*(other.points[1] - other.points[0]))
        smooth[place] = abs(np.angle(leaving * arriving.conjugate())) < _SMOOTH
    padded = np.concatenate([[False], smooth, [False]])
    return smooth & (padded[:-2] | padded[2:])


def _joined(pieces: list[Line]) -> Line:
    if len(pieces) == 1:
        return pieces[0]
    return replace(pieces[0], points=np.concatenate([pieces[0].points, *(piece.points[1:] for piece in pieces[1:])]))


def _undoubled(lines: list[Line], size: float) -> tuple[list[Line], set[Line]]:
    """The lines without their second copies, and those that had one."""
    doubles: list[int] = []
    for place, pair in enumerate(pairwise(lines)):
        if place - 1 not in doubles[-1:] and _is_double(*pair, size):
            doubles.append(place)
    if 2 * len(doubles) < 0.6 * len(lines):  # the exception in this file, so only within one element
        doubles = [place for place in doubles if lines[place].shape == lines[place + 1].shape]
    seconds = {place + 1 for place in doubles}
    return [line for place, line in enumerate(lines) if place not in seconds], {lines[place] for place in doubles}


def _wobble(line: Line, size: float) -> float:
    """How far a sketchy style may stray from the line that it stands for."""
    return min(0.3 * line.extent, max(0.04 * size, min(3 * line.pen_width, 0.08 * size)))


def _is_double(one: Line, other: Line, size: float) -> bool:
    """Whether two lines run together all the way, in the same direction, and touch somewhere."""
    if one.is_fill or other.is_fill or one.colour != other.colour or not 0.5 < len(one.points) / len(other.points) < 2:
        return False
    wobble = _wobble(one, size)
    ends_apart = max(math.dist(one.points[end], other.points[end]) for end in (0, -1))
    if ends_apart > wobble and one.length < 2.5 * one.extent:  # the second of two loops may start anywhere
        return False
    if abs(one.extent - other.extent) >= wobble:
        return False
    if np.abs(one.points.min(axis=0) - other.points.min(axis=0)).max() > wobble:
        return False
    distances = np.concatenate([_distances(one, other), _distances(other, one)])
    return distances.max() <= wobble and distances.min() <= one.pen_width


def _distances(line: Line, to: Line) -> np.ndarray:
    points, targets = line.at(np.linspace(0, line.length, _SAMPLES)), to.at(np.linspace(0, to.length, 8 * _SAMPLES))
    return np.abs((points @ [1, 1j])[:, None] - targets @ [1, 1j]).min(axis=1)
