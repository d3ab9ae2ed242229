"""Attention weights, and their rollout (Abnar and Zuidema, 2020)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import isqrt
from typing import TYPE_CHECKING, Any

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class AttentionRollout(sx.Explainer):
    name = "attention"
    summary = "What each stroke or patch attends to, and how much of it reaches [CLS]. The same for every class."

    def objection(self, model: sx.Classifier) -> str | None:
        attends = isinstance(model, sx.StrokeAttentionModel | sx.PatchAttentionModel)
        return None if attends else "it needs attention between all strokes or all image patches"

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        return self._of_strokes(batch) if isinstance(batch.model, sx.StrokeAttentionModel) else self._of_patches(batch)

    def _of_strokes(self, batch: sx.Batch) -> Iterator[list[Any]]:
        for count, weights in zip(
            batch.sketches.stroke_counts, batch.model.stroke_attention(batch.sketches), strict=True
        ):
            real = slice(count + 1)
            reach = rollout(weights)[0].cpu().numpy()
            finding: list[Any] = [
                sx.StrokeScores(reach[1 : count + 1], "attention rollout"),
                sx.Attention(weights[..., real, real]),
            ]
            if weights.shape[-1] > count + 1:
                finding.append(f"{reach[count + 1 :].sum():.0%} of the rollout goes to padding, which is not shown.")
            yield finding

    def _of_patches(self, batch: sx.Batch) -> Iterator[list[Any]]:
        ink = batch.model.render(batch.sketches)
        attention, leading = batch.model.patch_attention(ink)
        for weights in attention:
            # A ViT without [CLS] reads the mean of its patches.
            reach = rollout(weights)[0, leading:] if leading else rollout(weights).mean(0)
            side = isqrt(len(reach))
            heatmap = sx.Heatmap.normalised(sx.spread_cells(reach.view(1, side, side), ink.shape[-1])[0])
            yield [heatmap, "Red is where the model looks, whatever the class."]


def rollout(weights: Tensor) -> Tensor:
    """[layers, heads, tokens, tokens] to [tokens, tokens]: heads averaged, and half of each layer a residual."""
    import torch

    flow = identity = torch.eye(weights.shape[-1], device=weights.device)
    for layer in weights.mean(1):
        flow = (layer + identity) / 2 @ flow
    return flow


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [AttentionRollout]
