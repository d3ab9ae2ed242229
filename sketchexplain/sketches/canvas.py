"""What of a sketch is off the canvas. Pictures, JSON, metrics and the page all use this one definition."""

import numpy as np

from sketchexplain.sketches.sketch import Sketch

# The canvas is [-1, 1]. The margin forgives rounding in a stroke that rests against the edge.
CANVAS_EDGE = 1.001


def departures(sketch: Sketch) -> dict[int, np.ndarray]:
    """The strokes that are partly or wholly off the canvas: for each one's number, its farthest point [2]."""
    reach = np.abs(sketch.points).max(axis=1, initial=0)
    if not (reach > CANVAS_EDGE).any():
        return {}
    farthest = (stroke[np.abs(stroke).max(axis=1).argmax()] for stroke in sketch.strokes)
    return {number: point for number, point in enumerate(farthest) if np.abs(point).max() > CANVAS_EDGE}


def ink_kept(sketch: Sketch) -> float:
    """The share of the sketch's ink, by length, that lies on the canvas. A sketch of dots counts its dots."""
    points = sketch.points.astype(float)
    on_canvas = (np.abs(points) <= CANVAS_EDGE).all(axis=1)
    if on_canvas.all():
        return 1.0
    pen_down = ~sketch.pen_up[:-1]
    starts, spans = points[:-1][pen_down], np.diff(points, axis=0)[pen_down]
    lengths = np.hypot(*spans.T)
    if not lengths.any():
        return float(on_canvas.mean())
    return float(np.average(_share_on_canvas(starts, spans), weights=lengths))


def _share_on_canvas(starts: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """For each line `start + t * span`, the share of t in [0, 1] for which it is on the canvas (Liang-Barsky)."""
    spans = np.where(spans == 0, 1e-30, spans)  # a line along one axis meets the other's edges at infinity
    crossings = np.stack([(-CANVAS_EDGE - starts) / spans, (CANVAS_EDGE - starts) / spans])
    enters = crossings.min(axis=0).max(axis=1).clip(0, 1)
    leaves = crossings.max(axis=0).min(axis=1).clip(0, 1)
    return (leaves - enters).clip(min=0)
