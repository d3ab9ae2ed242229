"""Shapley values of strokes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.shapley.subsets import Subsets, outputs

_SUBSETS_AT_ONCE = 2**14


@dataclass(frozen=True)
class StrokeShapley(sx.Explainer):
    """Each stroke's mean effect on the target's probability, over all orders of adding the strokes (Shapley, 1953).

        value(i) = mean over orders of p(target | i and the strokes before it) - p(target | the strokes before it)

    Example: `sx.explain("cat.svg", "stroke-shapley")[0].part(sx.StrokeScores).values`.
    """

    name = "stroke-shapley"
    summary = "Each stroke's fair share of the target's probability."
    needs_strokes = True
    contrasts = True

    exact_up_to: int = sx.option(8, "Try every subset of up to this many strokes; sample above.", minimum=0, maximum=16)
    samples: int = sx.option(15, "Random subsets of each size to try when sampling.", minimum=1, maximum=10_000)

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        # Small sketches share calls to the model, since one alone would not fill a batch.
        waiting: dict[int, Subsets] = {}
        row_count = 0
        for index, stroke_count in enumerate(batch.sketches.stroke_counts.tolist()):
            if stroke_count <= self.exact_up_to:
                waiting[index] = Subsets.every(stroke_count)
            else:
                waiting[index] = Subsets.sampled(stroke_count, self.samples, batch.rng(index))
            row_count += len(waiting[index].kept)
            if row_count >= _SUBSETS_AT_ONCE or index == len(batch.sketches) - 1:
                yield from self._findings(batch, waiting)
                waiting, row_count = {}, 0

    def _findings(self, batch: sx.Batch, waiting: dict[int, Subsets]) -> Iterator[list[Any]]:
        members, masks = np.array(list(waiting)), [subsets.kept for subsets in waiting.values()]
        widest = max(mask.shape[1] for mask in masks)
        kept = np.concatenate([np.pad(mask, [(0, 0), (0, widest - mask.shape[1])]) for mask in masks])
        owners = np.repeat(np.arange(len(members)), [len(mask) for mask in masks])
        probabilities = sx.subset_probabilities(batch.model, batch.sketches[members], owners, kept)
        all_worth = batch.evidence(probabilities, members[owners])
        for owner, subsets in enumerate(waiting.values()):
            worth = all_worth[owners == owner]
            scores = sx.StrokeScores(subsets.shapley_values(worth), "Shapley value", additive=True)
            yield [scores, outputs(worth) | {"exact": subsets.piece_count <= self.exact_up_to}]


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [StrokeShapley]
