"""Stroke primitives: a small set of shapes that can stand in for any stroke."""

import json
from pathlib import Path

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import BUNDLED, PathLike
from sketchexplain.sketches.geometry import corner_points, resample
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

FORMAT_VERSION = 1
POINTS = 32
BUNDLED_PRIMITIVES = BUNDLED / "primitives.json"


def evenly_sampled(sketches: SketchSet) -> np.ndarray:
    """Every stroke's shape as [strokes, POINTS, 2], starting at the origin."""
    return resample(sketches.shapes, sketches.stroke_lengths, POINTS)


def as_stroke(shape: np.ndarray) -> Sketch:
    """One shape as a sketch of one stroke, simplified as the strokes that models train on are."""
    pen_up = np.arange(len(shape)) == len(shape) - 1
    keep = corner_points(shape, pen_up)
    return Sketch(shape[keep], pen_up[keep])


def save_primitives(primitives: SketchSet, path: Path) -> None:
    shapes = [(stroke.points - stroke.points[0]).T.astype(float).round(4).tolist() for stroke in primitives]
    document = {"format_version": FORMAT_VERSION, "shapes": shapes}
    path.write_text(json.dumps(document, separators=(",", ":")) + "\n", encoding="utf-8")


def load_primitives(path: PathLike | None = None) -> SketchSet:
    """One-stroke sketches: those in a file from `analyze primitives`, or the bundled hundred."""
    path = Path(path or BUNDLED_PRIMITIVES)
    try:
        document = json.loads(path.read_bytes())
        newer = document["format_version"] > FORMAT_VERSION
        shapes = [] if newer else [np.array([xs, ys], float).T for xs, ys in document["shapes"]]
        if not newer and (len(shapes) < 2 or not all(len(shape) and np.isfinite(shape).all() for shape in shapes)):
            raise ValueError
    except FileNotFoundError:
        raise SketchExplainError(f"{path}: no such file") from None
    except (ValueError, KeyError, TypeError):
        raise SketchExplainError(f"{path}: damaged, or not a file from `analyze primitives`") from None
    if newer:
        raise SketchExplainError(f"{path}: its format version needs a newer sketchexplain")
    return SketchSet.of(Sketch(shape, np.arange(len(shape)) == len(shape) - 1) for shape in shapes)
