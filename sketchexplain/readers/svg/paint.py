"""Which of a scene's shapes are paper, and which are ink."""

from functools import lru_cache

import numpy as np

from sketchexplain.readers.svg.lines import Line, size_of, total_length
from sketchexplain.readers.svg.scene import Scene, Shape
from sketchexplain.readers.svg.styles import Rgba

_LEAST_CONTRAST = 0.03
_PALEST_PEN = 0.15  # of the strongest pen's contrast; paler lines are a whiteboard's grid, or the page's frame
_LEAST_CONTRAST_OF_LARGE_FILLS = 0.6  # a paler area is shading
_LARGEST_DOT = 0.12  # of the drawing's size
_MOST_SAMPLES = 100_000


def paper_and_ink(scene: Scene) -> tuple[np.ndarray, list[Line]]:
    """The paper's colour [3], and the strokes and outlines of fills that differ from it, in the order of painting."""
    backdrops = _backdrops(scene)
    for bare in (np.ones(3), np.zeros(3)):  # white lines on nothing were meant for a dark page
        paper = _over(scene.background, bare)
        for number in backdrops:
            paper = _over(scene.shapes[number].fill, paper)
        lines = [line for n, shape in enumerate(scene.shapes) for line in _ink(shape, n, paper, n in backdrops)]
        if lines:
            contrasts = {colour: np.abs(colour - paper).max() for colour in {line.colour for line in lines}}
            palest = _PALEST_PEN * max(contrasts.values())
            return paper, [line for line in lines if contrasts[line.colour] > palest]
    return paper, []


def is_pen_outline(line: Line) -> bool:
    """Whether a fill is long and thin. Apps whose pens swell and taper export their lines so."""
    return line.is_fill and line.length**2 > 60 * line.area


def large_fills(lines: list[Line]) -> list[Line]:
    largest_dot = _LARGEST_DOT * size_of(lines)
    return [line for line in lines if line.is_fill and line.extent > largest_dot]


def without_colouring(lines: list[Line], paper: np.ndarray) -> list[Line]:
    """Less the fills that only colour the drawing in: those that are large and pale, or that a stroke outlines."""
    strokes = [line for line in lines if not line.is_fill]
    if len(strokes) == len(lines) or not strokes:
        return lines
    from scipy.spatial import KDTree

    size, large = size_of(lines), set(large_fills(lines))
    spacing = max(size / 200, total_length(lines) / _MOST_SAMPLES)
    stroked = KDTree(np.concatenate([line.at(line.steps(spacing)) for line in strokes]))
    widest_pen = max(line.pen_width for line in strokes)

    def is_colouring(fill: Line) -> bool:
        if fill in large and np.abs(fill.colour - paper).max() < _LEAST_CONTRAST_OF_LARGE_FILLS:
            return True
        reach = 0.02 * size if fill in large else (widest_pen + spacing) / 2
        return np.mean(stroked.query(fill.at(fill.steps(spacing)))[0] <= reach) > 0.7

    return [line for line in lines if not (line.is_fill and is_colouring(line))]


def _over(paint: Rgba | None, paper: np.ndarray) -> np.ndarray:
    return paper if paint is None else paper + paint[3] * (paint[:3] - paper)


def _ink(shape: Shape, number: int, paper: np.ndarray, is_backdrop: bool) -> list[Line]:
    if colour := _as_ink(shape.stroke, tuple(paper)):
        return [Line(line, colour, shape.pen_width, number) for line in shape.lines]
    if not is_backdrop and (colour := _as_ink(shape.fill, tuple(paper))):
        closed = [Line(np.vstack([line, line[:1]]), colour, 0, number, is_fill=True) for line in shape.lines]
        return [line for line in closed if line.area > 0]
    return []


@lru_cache(256)
def _as_ink(paint: Rgba | None, paper: tuple[float, ...]) -> tuple[float, ...] | None:
    """The colour that a paint has on the paper, or None if it does not show there."""
    colour = _over(paint, np.array(paper))
    return tuple(colour.tolist()) if np.abs(colour - paper).max() > _LEAST_CONTRAST else None


def _backdrops(scene: Scene) -> list[int]:
    """The filled rectangles that cover the page, or that lie under all else with no outline."""
    backdrops: list[int] = []
    if len(scene.shapes) < 2 or not any(shape.fill for shape in scene.shapes):
        return backdrops
    corners = np.array([[(p := np.concatenate(shape.lines)).min(axis=0), p.max(axis=0)] for shape in scene.shapes])
    for number, shape in enumerate(scene.shapes[:-1]):
        low, high = corners[number]
        if not shape.fill or len(shape.lines) > 1 or Line(shape.lines[0], (), 0, 0).area <= 0.9 * np.prod(high - low):
            continue
        on_page = np.clip(high, 0, scene.page) - np.clip(low, 0, scene.page) if scene.page else 0
        covers_page = scene.page is not None and np.prod(on_page) > 0.9 * np.prod(scene.page)
        is_first = number == len(backdrops) and not shape.stroke
        if covers_page or (is_first and (corners[number + 1 :] >= low).all() and (corners[number + 1 :] <= high).all()):
            backdrops.append(number)
    return backdrops
