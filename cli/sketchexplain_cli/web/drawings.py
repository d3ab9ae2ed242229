"""A drawing as the page holds it, and the sketch that it stands for."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

import sketchexplain as sx

UNIT = 1000  # the page counts in thousandths of a canvas unit
MAX_DOTS = 100_000


class Stroke(BaseModel):
    """`points` is x, y, x, y, ... The model does not see a stroke that is `off`."""

    points: list[float]
    off: bool = False


class Drawing(BaseModel):
    """Strokes, or the `dots` that were read from a picture.

    `as_read` says that it is untouched since a reader gave it. The model then sees exactly the reader's sketch. Any
    other drawing is fitted to the canvas and simplified, as it would be on coming from a file.
    """

    strokes: list[Stroke] = []
    dots: list[float] = []
    label: str | None = None
    source: str = "drawing"
    traced: bool = False
    as_read: bool = False

    def sketch(self) -> sx.Sketch:
        """What the model is asked about."""
        if self.dots:
            if len(self.dots) > 2 * MAX_DOTS:
                raise sx.SketchExplainError(f"the picture has more than the limit of {MAX_DOTS:,} dots")
            dots = _points(self.dots)
            return sx.Sketch(dots, np.ones(len(dots), bool), self.label, self.source, from_image=True)
        strokes = [_points(stroke.points) for stroke in self.strokes if stroke.points and not stroke.off]
        fitted = replace(sx.Sketch.from_strokes(strokes, self.label, self.source), traced=self.traced)
        if not self.as_read:
            return fitted
        pen_up = np.concatenate([np.arange(len(stroke)) == len(stroke) - 1 for stroke in strokes])
        return replace(fitted, points=np.concatenate(strokes), pen_up=pen_up)


def offered(sketch: sx.Sketch) -> dict[str, Any]:
    """The fields of a `Drawing` that loses no digit of the sketch. A picture's brings its traced strokes too."""
    drawing = Drawing(label=sketch.label, source=sketch.source, traced=sketch.traced, as_read=True)
    if not sketch.from_image:
        drawing.strokes = [Stroke(points=_flat(stroke)) for stroke in sketch.strokes]
        return drawing.model_dump()
    drawing.dots = _flat(sketch.points)
    picture = {"dots": sx.sketch_view(sketch)["dots"], "tracing": [_flat(each) for each in sx.traced(sketch).strokes]}
    return drawing.model_dump() | {"picture": picture}


def _flat(points: np.ndarray) -> list[float]:
    return list((points.astype(float) * UNIT).ravel().tolist())


def _points(flat: list[float]) -> np.ndarray:
    points = np.array(flat) / UNIT
    if len(points) % 2 or not (np.abs(points) <= 1.001).all():
        raise sx.SketchExplainError("a drawing's points must be pairs of numbers that lie on the canvas")
    return points.reshape(-1, 2)
