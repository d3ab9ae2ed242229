"""Tracing a picture's lines into the strokes that a person may have drawn.

The lines are cut into branches at every junction. At each junction the branches are paired, straightest first, so a
stroke carries on through a crossing. Points are complex numbers, x + iy, on a drawing that is 256 across.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np

from sketchexplain.sketches.skeleton import branches_of, pixels_of
from sketchexplain.sketches.sketch import MAX_STROKES, Sketch

_SIZE = 256
_LONGEST_SPUR = 5  # thinning leaves stubs at the corners and ends of thick lines
_JUNCTION_WIDTH = 6
_LONGEST_OVERLAP = 36  # lines that cross or turn at a sharp angle share a stretch
_SIGHT = 16  # how much of a branch gives its direction
_COARSE_PIXEL = 2  # simplifying removes the stairs of smaller pixels, and keeps those of a small bitmap
_STAIRS = 1.0  # how far along a line they are smoothed, in pixels
_SHARPEST_TURN = np.radians(75)

End = tuple[int, int]  # a branch's number, and 0 for its first point or -1 for its last


def traced(sketch: Sketch) -> Sketch:
    """The strokes of a sketch that was read from a picture, marked `traced`. Any other sketch is returned as it is.

    A picture does not show how it was drawn, so order and direction follow people's habits: long strokes come first,
    lines run down and to the right, and loops start at the top and turn anticlockwise.
    """
    if not sketch.from_image:
        return sketch
    pixels = pixels_of(sketch.points)
    scale = _SIZE / max(1, np.max(pixels))
    branches = _without_spurs([np.array(branch) @ [scale, 1j * scale] for branch in branches_of(pixels)])
    partners: dict[End, End] = {}
    for junction in _junctions(branches):
        partners |= _paired(branches, junction)
    lines = sorted((_directed(line) for line in _chains(branches, partners)), key=_length, reverse=True)
    if scale > _COARSE_PIXEL:
        lines = [_without_stairs(line) for line in lines]
    strokes = [np.column_stack([line.real, line.imag]) for line in lines[:MAX_STROKES]]
    return replace(Sketch.from_strokes(strokes, sketch.label, sketch.source), traced=True)


def _without_stairs(line: np.ndarray) -> np.ndarray:
    """Smoothed between its ends, since a model of strokes takes a staircase for a wavy line."""
    from scipy.ndimage import gaussian_filter1d

    smooth = gaussian_filter1d(line, _STAIRS, mode="nearest")
    smooth[[0, -1]] = line[[0, -1]]
    return smooth


def _length(line: np.ndarray) -> float:
    return float(np.abs(np.diff(line)).sum())


def _ends_at(branches: list[np.ndarray]) -> dict[complex, list[End]]:
    ends = defaultdict(list)
    for number, branch in enumerate(branches):
        for side in (0, -1):
            ends[complex(branch[side])].append((number, side))
    return ends


def _without_spurs(branches: list[np.ndarray]) -> list[np.ndarray]:
    """Less the stubs and tiny loops that hang from longer lines. A dot or a dash on its own stays."""
    meeting = Counter(complex(branch[side]) for branch in branches for side in (0, -1))
    on_a_line = {complex(b[side]) for b in branches if _length(b) > _LONGEST_SPUR for side in (0, -1)}

    def is_spur(branch: np.ndarray) -> bool:
        first, last = complex(branch[0]), complex(branch[-1])
        if first == last:
            return meeting[first] > 2 and len(meeting) > 1 and _length(branch) < 2 * _LONGEST_SPUR
        is_loose = meeting[first] == 1 or meeting[last] == 1
        return is_loose and _length(branch) <= _LONGEST_SPUR and bool({first, last} & on_a_line)

    return [branch for branch in branches if not is_spur(branch)]


def _heading(branches: list[np.ndarray], end: End) -> complex:
    """The direction in which a branch leaves one of its ends, as a unit."""
    number, side = end
    line = branches[number] if side == 0 else branches[number][::-1]
    travelled = np.abs(np.diff(line, prepend=line[0])).cumsum()
    sight = min(_SIGHT, travelled[-1] / 2 if line[0] == line[-1] else travelled[-1])
    # Thinning bends a line just where it meets another, so the first quarter is passed over.
    near, far = line[np.searchsorted(travelled, sight / 4, "right") - 1], line[np.searchsorted(travelled, sight)]
    return complex(far - near) / (abs(far - near) or 1)


def _turn(branches: list[np.ndarray], one: End, other: End) -> float:
    """The angle by which the pen turns if it comes in by one end and leaves by the other."""
    return abs(np.angle(-_heading(branches, one) * _heading(branches, other).conjugate()))


def _junctions(branches: list[np.ndarray]) -> list[list[End]]:
    """The ends that meet in each place. Where a branch is only the inside of a crossing, its two places are one."""
    ends_at = _ends_at(branches)
    places = {point: frozenset([point]) for point in ends_at}
    inside = set()
    for number, branch in sorted(enumerate(branches), key=lambda item: _length(item[1])):
        first, last = complex(branch[0]), complex(branch[-1])
        if first == last or min(len(ends_at[first]), len(ends_at[last])) < 2 or _length(branch) > _LONGEST_OVERLAP:
            continue
        both = places[first] | places[last]
        is_small = max(abs(a - b) for a, b in combinations(both, 2)) <= 2 * _JUNCTION_WIDTH
        forks = (_forks(branches, (number, side), ends_at[point]) for side, point in ((0, first), (-1, last)))
        if (_length(branch) <= _JUNCTION_WIDTH and is_small) or (len(both) == 2 and all(forks)):
            places |= dict.fromkeys(both, both)
            inside.add(number)
    junctions = []
    for place in dict.fromkeys(places.values()):
        ends = sorted(end for point in place for end in ends_at[point])
        junctions.append([end for end in ends if end[0] not in inside] or ends)
    return junctions


def _forks(branches: list[np.ndarray], stem: End, ends: list[End]) -> bool:
    """Whether the stem splits in two like the letter Y, with the arms close together."""
    arms = [end for end in ends if end != stem]
    return len(arms) == 2 and all(_turn(branches, stem, arm) < np.radians(50) for arm in arms)


def _paired(branches: list[np.ndarray], ends: list[End]) -> dict[End, End]:
    """For each end at a junction, the end by which the pen goes on. An end at which the pen lifts is its own."""
    partners: dict[End, End] = {}
    for turn, one, other in sorted((_turn(branches, *pair), *pair) for pair in combinations(ends, 2)):
        is_last_pair = len(ends) - len(partners) == 2
        if one not in partners and other not in partners and (turn < _SHARPEST_TURN or is_last_pair or not partners):
            partners |= {one: other, other: one}
    return {end: partners.get(end, end) for end in ends}


def _chains(branches: list[np.ndarray], partners: dict[End, End]) -> list[np.ndarray]:
    """The lines that the pen draws by going from partner to partner."""
    drawn: set[int] = set()
    lines = []
    # Loose ends come first, so only loops are left for the others.
    for start in sorted(partners, key=lambda end: partners[end] != end):
        pieces, (number, side) = [], start
        while number not in drawn:
            drawn.add(number)
            pieces.append(branches[number] if side == 0 else branches[number][::-1])
            number, side = partners.get((number, -1 - side), (number, side))
        if pieces:
            is_loop = partners[start] != start
            line = np.concatenate(pieces + [pieces[0][:1]] * is_loop)
            lines.append(line[np.diff(line, prepend=np.inf) != 0])
    return lines


def _directed(line: np.ndarray) -> np.ndarray:
    """The line as most people draw it."""
    if len(line) < 3 or line[0] != line[-1]:
        span = line[-1] - line[0]
        return line if span.real + 1.5 * span.imag >= 0 else line[::-1]
    is_clockwise = (line[:-1].conjugate() * line[1:]).imag.sum() > 0  # on a canvas whose y runs down
    ring = line[:0:-1] if is_clockwise else line[:-1]
    ring = np.roll(ring, -np.argmin(ring.imag + 0.3 * ring.real))
    return np.append(ring, ring[0])
