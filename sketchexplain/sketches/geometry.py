"""Putting drawings on the canvas, and simplifying them as QuickDraw does."""

import numpy as np

from sketchexplain.common.ragged import owners

DRAWING_SIZE = 1.48
"""The longer side of every drawing that is read, on a canvas that runs from -1 to 1."""
QUICKDRAW_PIXEL = DRAWING_SIZE / 255
_TOLERANCE = 2 * QUICKDRAW_PIXEL
# RDP takes quadratic time on a zigzag, so very long strokes are simplified piece by piece.
_LONGEST_PIECE = 1000


def fit_to_canvas(points: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Centre each drawing's bounding box and scale its longer side to `DRAWING_SIZE`."""
    starts = np.cumsum(lengths) - lengths
    low = np.minimum.reduceat(points, starts).astype(np.float64)
    high = np.maximum.reduceat(points, starts).astype(np.float64)
    side = (high - low).max(axis=1, keepdims=True)
    scale = DRAWING_SIZE / np.where(side > 0, side, 1)
    drawing = owners(lengths)
    return ((points - ((low + high) / 2).take(drawing, 0)) * scale.take(drawing, 0)).astype(np.float32)


def is_densely_sampled(points: np.ndarray, pen_up: np.ndarray) -> bool:
    """Whether many points add nothing to the line between their neighbours.

    Simplified drawings have almost none, at any scale and in any format, so they are left as they are.
    """
    path = points[:, 0] + 1j * points[:, 1]
    inner = np.flatnonzero(~pen_up[:-2] & ~pen_up[1:-1]) + 1
    chord, arm = path[inner + 1] - path[inner - 1], path[inner] - path[inner - 1]
    along = np.clip((arm * chord.conj()).real / np.maximum(np.abs(chord) ** 2, 1e-12), 0, 1)
    redundant = np.abs(arm - along * chord) < 0.4 * _TOLERANCE
    return bool(redundant.sum() > 0.25 * len(inner))


def corner_points(points: np.ndarray, pen_up: np.ndarray) -> np.ndarray:
    """A mask of the points that Ramer-Douglas-Peucker keeps."""
    from rdp import rdp

    # Python complex numbers: rdp visits points one by one, and NumPy scalars are several times slower.
    path = (points[:, 0].astype(float) + 1j * points[:, 1]).astype(object)
    keep = np.ones(len(path), bool)
    start = 0
    for end in (np.flatnonzero(pen_up) + 1).tolist():
        for first in range(start, end - 2, _LONGEST_PIECE):
            piece = slice(first, min(first + _LONGEST_PIECE + 1, end))
            keep[piece] = rdp(path[piece], _TOLERANCE, dist=_distance_to_segment, return_mask=True)
        start = end
    return keep


def _distance_to_segment(point: complex, start: complex, end: complex) -> float:
    # rdp's own distance is to the infinite line, which erases a stroke that doubles back.
    if start == end:
        return abs(point - start)
    along = ((point - start) / (end - start)).real
    return abs(point - (start if along < 0 else end if along > 1 else start + along * (end - start)))


def resample(points: np.ndarray, lengths: np.ndarray, count: int) -> np.ndarray:
    """`count` evenly spaced points along each stroke, ends included: [strokes, count, 2]."""
    if not len(lengths):
        return np.zeros((0, count, 2), np.float32)
    last = np.cumsum(lengths) - 1
    first = last - lengths + 1
    steps = np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T).astype(np.float64)
    steps[first] = 1
    travelled = np.cumsum(steps)
    wanted = np.linspace(travelled[first], travelled[last], count, axis=1)
    return np.stack([np.interp(wanted, travelled, axis) for axis in points.T], axis=-1).astype(np.float32)
