"""Shapley values of the segments of a sketch's lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.shapley.subsets import Subsets, outputs


@dataclass(frozen=True)
class SegmentShapley(sx.Explainer):
    """Shapley values (Shapley, 1953) of short stretches of the lines, so that a single long stroke has parts too.

        value(i) = mean over orders of p(target | i and the segments before it) - p(target | the segments before it)

    Neighbours that are both present are joined into one stroke again. It asks only for the model's class scores.

    Example: `sx.explain("cat.svg", "segment-shapley", "quickdraw30-cnn")[0].part(sx.SegmentScores).values`.
    """

    name = "segment-shapley"
    summary = "Each line segment's fair share of the target's probability."
    needs_strokes = True
    contrasts = True

    segments: int = sx.option(16, "Cut each sketch into about this many segments.", minimum=1, maximum=1000)
    samples: int = sx.option(12, "Random subsets of each size to try when sampling.", minimum=1, maximum=10_000)

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        for index, sketch in enumerate(batch.sketches):
            segments = sx.segments_for(batch.model, sketch, self.segments)
            subsets = Subsets.sampled(len(segments), self.samples, batch.rng(index))
            probabilities = sx.segment_probabilities(batch.model, segments, subsets.kept)
            worth = batch.evidence(probabilities, np.full(len(probabilities), index))
            values = subsets.shapley_values(worth)
            yield [sx.SegmentScores(values, segments.spans, "Shapley value", additive=True), outputs(worth)]


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [SegmentShapley]
