"""Which sketches a model can take."""

from collections.abc import Sequence

import numpy as np

from sketchexplain.common.errors import BadSketch, OnBad, refuse
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


def acceptable(model: Classifier, sketches: SketchSet, on_bad: OnBad = refuse) -> np.ndarray:
    """A mask of the sketches that the model takes; each of the others goes to `on_bad`."""
    info, images = model.info, sketches.records["from_image"]
    fine = ~images | info.reads_images
    if info.max_strokes is not None:
        fine &= images | (sketches.stroke_counts <= info.max_strokes)
    if info.max_points is not None:
        fine &= sketches.point_counts <= info.max_points
    for index in np.flatnonzero(~fine):
        sketch = sketches[int(index)]
        if sketch.from_image:
            cause = f"an image has pixels only, and {info.name} reads strokes; use a raster model"
        elif len(sketch.points) > (info.max_points or np.inf):
            cause = f"{len(sketch.points)} points, but {info.name} takes at most {info.max_points}"
        else:
            cause = f"{sketch.stroke_count} strokes, but {info.name} takes at most {info.max_strokes}"
        on_bad(BadSketch(f"{sketch.source}: {cause}"))
    return fine


def accepted_set(model: Classifier, sketches: Sequence[Sketch], on_bad: OnBad = refuse) -> SketchSet:
    batch = SketchSet.of(sketches)
    fine = acceptable(model, batch, on_bad)
    return batch if fine.all() else batch[fine]
