"""Shapley values of strokes: each one's mean effect on the target's probability, over all orders of drawing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

import sketchexplain as sx


@dataclass(frozen=True)
class StrokeShapley(sx.Explainer):
    name = "stroke-shapley"
    summary = "Each stroke's fair share of the target's probability."
    needs_strokes = True

    exact_up_to: int = sx.option(8, "Try every subset of up to this many strokes; sample above.", minimum=0, maximum=16)
    samples: int = sx.option(32, "Random orders to average when sampling.", minimum=1, maximum=10_000)

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        counts = batch.sketches.stroke_counts
        values: dict[int, np.ndarray] = {}
        for count in np.unique(counts[counts <= self.exact_up_to]).tolist():
            members = np.flatnonzero(counts == count)
            for group in np.array_split(members, -(-len(members) // max(1, 2**14 >> count))):
                values.update(zip(group.tolist(), _exact(batch, group, count), strict=True))
        everyone = np.arange(len(counts))
        empty = _worth(batch, everyone, np.zeros((len(counts), counts.max()), bool))
        for index, target in enumerate(batch.targets):
            scores = values[index] if index in values else _sampled(batch, index, self.samples)
            ends = {"full_output": float(batch.probabilities[index, target]), "empty_output": float(empty[index])}
            yield [sx.StrokeScores(scores, "Shapley value"), ends | {"exact": index in values}]


def _worth(batch: sx.Batch, owners: np.ndarray, kept: np.ndarray) -> np.ndarray:
    involved, places = np.unique(owners, return_inverse=True)
    probabilities = sx.subset_probabilities(batch.model, batch.sketches[involved], places, kept)
    return probabilities[np.arange(len(owners)), batch.targets[owners]]


def _exact(batch: sx.Batch, members: np.ndarray, count: int) -> np.ndarray:
    """By subsets: 2^n passes, where captum's exact method walks all n! orders."""
    subsets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    worth = _worth(batch, np.repeat(members, len(subsets)), np.tile(subsets, (len(members), 1)))
    joining = np.array([1 / (count * comb(count - 1, others)) for others in range(count)] + [0])
    sizes = subsets.sum(1, keepdims=True)
    return worth.reshape(len(members), -1) @ np.where(subsets, joining[sizes - 1], -joining[sizes])


def _sampled(batch: sx.Batch, index: int, samples: int) -> np.ndarray:
    import torch
    from captum.attr import ShapleyValueSampling

    def worth(kept: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(_worth(batch, np.full(len(kept), index), kept.numpy() > 0.5))

    count = int(batch.sketches.stroke_counts[index])
    with sx.seeded(int(batch.rng(index).integers(2**63))):
        method = ShapleyValueSampling(worth)
        return method.attribute(torch.ones(1, count), n_samples=samples, perturbations_per_eval=count)[0].numpy()


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [StrokeShapley]
