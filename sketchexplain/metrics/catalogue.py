"""The metrics that come with the core. `score --help` lists them, so they import torch only when they run."""

from sketchexplain.metrics import curves, hi, readability, sanity
from sketchexplain.metrics.metric import Metric

METRICS: list[type[Metric]] = [
    curves.Deletion,
    curves.Insertion,
    curves.StrokeDeletion,
    curves.StrokeInsertion,
    curves.PixelDeletion,
    curves.PixelInsertion,
    hi.HeatmapInterpretability,
    hi.InkInterpretability,
    sanity.Sanity,
    readability.Readability,
]
