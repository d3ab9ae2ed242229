"""What a model says of a sketch when some of its segments are removed."""

import numpy as np

from sketchexplain.models.batching import all_probabilities
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.segments import Segments
from sketchexplain.sketches.sketch import Sketch

_POINTS_AT_ONCE = 1_000_000


def segments_for(model: Classifier, sketch: Sketch, count: int) -> Segments:
    """`Segments.cut(sketch, count)`, with fewer cuts if a subset could pass the model's limit on strokes or points."""
    # Asking for `count` segments makes fewer than `count` cuts, and a cut adds at most one stroke and one point.
    for limit, used in ((model.info.max_strokes, sketch.stroke_count), (model.info.max_points, len(sketch.points))):
        if limit is not None:
            count = min(count, max(1, limit - used + 1))
    return Segments.cut(sketch, count)


def segment_probabilities(model: Classifier, segments: Segments, kept: np.ndarray) -> np.ndarray:
    """[subsets, classes], for the sketch drawn with only the segments in each row of `kept` [subsets, segments]."""
    rows_at_once = max(1, _POINTS_AT_ONCE // (len(segments.sketch.points) + 2 * len(segments)))
    groups = (kept[start : start + rows_at_once] for start in range(0, len(kept), rows_at_once))
    return np.concatenate([all_probabilities(model, segments.keeping(group)) for group in groups])
