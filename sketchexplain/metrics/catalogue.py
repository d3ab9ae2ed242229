"""The metrics that come with the core."""

from sketchexplain.metrics.curves import Deletion, Insertion, StrokeDeletion, StrokeInsertion
from sketchexplain.metrics.hi import HeatmapInterpretability
from sketchexplain.metrics.metric import Metric
from sketchexplain.metrics.readability import Readability
from sketchexplain.metrics.sanity import Sanity

METRICS: list[Metric] = [
    HeatmapInterpretability(),
    Deletion(),
    Insertion(),
    StrokeDeletion(),
    StrokeInsertion(),
    Sanity(),
    Readability(),
]
