"""Cutting away the parts of lines that do not show: off the page, clipped, masked, erased or painted over."""

from dataclasses import replace

import numpy as np

from sketchexplain.readers.svg.lines import Line, points_of, size_of, total_length
from sketchexplain.readers.svg.rendering import View
from sketchexplain.readers.svg.scene import Scene

_MOST_SAMPLES = 300_000
_SAME_COLOUR = 24  # of 255
_FAINTEST_EDGE = 3
_NEIGHBOURS = np.indices((3, 3)).reshape(2, 9, 1)


def on_page(lines: list[Line], page: tuple[float, float] | None) -> list[Line]:
    """The parts of the lines that lie on the page, or just over its edge."""
    if page is None or (((points := points_of(lines)) >= 0) & (points <= page)).all():
        return lines
    parts = []
    for line in lines:
        margin = line.pen_width / 2 + 0.01 * max(page)
        low, high = np.array([-margin, -margin]), np.add(page, margin)
        is_inside = (line.points >= low).all() and (line.points <= high).all()
        parts += [line] if is_inside else _parts(line, _spans_within(line, low, high))
    return parts


def may_be_hidden(scene: Scene, lines: list[Line]) -> bool:
    """Whether a clip, a mask, or any paint but a line's own could hide some of it. If not, nothing need be rendered."""
    # Where all the ink has one colour, a dot or a wheel in that colour hides nothing.
    is_one_colour = len({line.colour for line in lines}) == 1
    harmless = {line.shape for line in lines if (is_one_colour if line.is_fill else not scene.shapes[line.shape].fill)}
    later = range(lines[0].shape + 1, len(scene.shapes))
    return any(shape.is_cut for shape in scene.shapes) or not harmless.issuperset(later)


def shown_in(view: View, lines: list[Line]) -> list[Line]:
    """The parts of the lines where the picture has their colour, or, for a line too fine for that, an edge."""
    pixels = np.pad(np.asarray(view.picture), ((1, 1), (1, 1), (0, 0)), "edge")
    spacing = max(1 / view.scale, total_length(lines) / _MOST_SAMPLES)
    widest_pen, size, parts = max(line.pen_width for line in lines), size_of(lines), []
    for line in lines:
        steps = line.steps(spacing)
        x, y = ((line.at(steps) - view.origin) * view.scale).astype(int).clip(0, np.array(view.picture.size) - 1).T
        around = pixels[y + _NEIGHBOURS[0], x + _NEIGHBOURS[1]]
        is_edge = np.ptp(around, axis=0).max(axis=1) >= _FAINTEST_EDGE
        shown = is_edge | (np.abs(around[0] - 255 * np.array(line.colour)).max(axis=1) < _SAME_COLOUR)
        if shown.all():
            parts.append(line)
        else:
            # A hidden line seems to show where a visible one crosses it, and a visible one to break there.
            crossing = min(2 * widest_pen, 0.04 * size) + 6 * spacing
            spans = _merged(_runs(shown, steps), min(widest_pen, 0.02 * size) + 2 * spacing)
            parts += _parts(
                line, [(start, end) for start, end in spans if end - start > min(crossing, 0.8 * line.length)]
            )
    return parts


def _spans_within(line: Line, low: np.ndarray, high: np.ndarray) -> list[tuple[float, float]]:
    """From how far to how far along the line it is inside a box."""
    starts, moves = line.points[:-1], np.diff(line.points, axis=0)
    moves = np.where(moves == 0, 1e-30, moves)
    crossings = np.sort([(low - starts) / moves, (high - starts) / moves], axis=0)
    enters, leaves = crossings[0].max(axis=1).clip(min=0), crossings[1].min(axis=1).clip(max=1)
    inside = enters < leaves
    spans = line.travelled[:-1][inside] + np.diff(line.travelled)[inside] * np.array([enters[inside], leaves[inside]])
    return _merged(list(zip(*spans.tolist(), strict=True)), 1e-9 * line.length)


def _runs(mask: np.ndarray, distances: np.ndarray) -> list[tuple[float, float]]:
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list(zip(distances[changes[::2]].tolist(), distances[changes[1::2] - 1].tolist(), strict=True))


def _merged(spans: list[tuple[float, float]], widest_gap: float) -> list[tuple[float, float]]:
    merged = spans[:1]
    for start, end in spans[1:]:
        if start - merged[-1][1] <= widest_gap:
            merged[-1] = (merged[-1][0], end)
        else:
            merged.append((start, end))
    return merged


def _parts(line: Line, spans: list[tuple[float, float]]) -> list[Line]:
    parts = []
    for start, end in spans:
        between = line.points[np.searchsorted(line.travelled, start, "right") : np.searchsorted(line.travelled, end)]
        first, last = line.at(np.array([start, end]))
        parts.append(replace(line, points=np.vstack([first, between, last])))
    return parts
