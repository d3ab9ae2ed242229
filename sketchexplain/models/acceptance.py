"""Which sketches a model can take, and in what form."""

from collections.abc import Sequence

import numpy as np

from sketchexplain.common.errors import BadSketch, OnBad, refuse
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet
from sketchexplain.sketches.tracing import traced


def with_strokes(sketches: Sequence[Sketch]) -> SketchSet:
    """The same sketches in the same order, with every picture traced into strokes."""
    batch = SketchSet.of(sketches)
    return SketchSet.of(map(traced, batch)) if batch.records["from_image"].any() else batch


def as_read_by(model: Classifier, sketches: Sequence[Sketch]) -> SketchSet:
    """The same sketches in the same order. Pictures are traced, unless the model reads them as they are."""
    return SketchSet.of(sketches) if model.info.reads_images else with_strokes(sketches)


def acceptable(model: Classifier, sketches: SketchSet, on_bad: OnBad = refuse) -> np.ndarray:
    """A mask [sketches] of those within the model's limits; each of the others goes to `on_bad`.

    This traces pictures to count their strokes. To trace them only once, pass the result of `as_read_by`.
    """
    info, sketches = model.info, as_read_by(model, sketches)
    fine = np.ones(len(sketches), bool)
    if info.max_strokes is not None:
        fine &= sketches.records["from_image"] | (sketches.stroke_counts <= info.max_strokes)
    if info.max_points is not None:
        fine &= sketches.point_counts <= info.max_points
    for index in np.flatnonzero(~fine):
        sketch = sketches[int(index)]
        if len(sketch.points) > (info.max_points or np.inf):
            cause = f"{len(sketch.points)} points, but {info.name} takes at most {info.max_points}"
        else:
            cause = f"{sketch.stroke_count} strokes, but {info.name} takes at most {info.max_strokes}"
        if sketch.traced:
            cause = f"the picture was traced into {cause}; use a raster model"
        on_bad(BadSketch(f"{sketch.source}: {cause}"))
    return fine


def accepted_set(model: Classifier, sketches: Sequence[Sketch], on_bad: OnBad = refuse) -> SketchSet:
    """The sketches that the model takes, in the form in which it reads them."""
    batch = as_read_by(model, sketches)
    fine = acceptable(model, batch, on_bad)
    return batch if fine.all() else batch[fine]
