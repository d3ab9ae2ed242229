"""Attention weights, and their rollout."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor

_Attending = sx.PointAttentionModel | sx.StrokeAttentionModel | sx.PatchAttentionModel


@dataclass(frozen=True)
class AttentionRollout(sx.Explainer):
    """Abnar and Zuidema, "Quantifying Attention Flow in Transformers", 2020.

    rollout = (W_L + I) / 2 @ ... @ (W_1 + I) / 2, where W_l is the mean over the heads of layer l's attention

    The row of [CLS] scores the strokes or the patches. A network that weighs each point gives those weights instead.
    No class plays a part, so the method has no target.

    Example: `sx.explain(sx.examples(), "attention")[0].part(sx.Attention)`.
    """

    name = "attention"
    summary = "What each stroke or patch attends to, and how much of it reaches [CLS]. The same for every class."
    has_target = False

    def objection(self, model: sx.Classifier) -> str | None:
        attends = isinstance(model, _Attending)
        return (
            None
            if attends
            else "it needs attention between all strokes or all image patches, or a weight for each point"
        )

    def explain(self, batch: sx.Batch[_Attending]) -> Iterator[list[Any]]:
        if isinstance(batch.model, sx.PointAttentionModel):
            return _of_points(batch.model, batch.sketches)
        if isinstance(batch.model, sx.StrokeAttentionModel):
            return _of_strokes(batch.model, batch.sketches)
        return _of_patches(batch.model, batch.sketches)


def _of_points(model: sx.PointAttentionModel, sketches: sx.SketchSet) -> Iterator[list[Any]]:
    weights = model.point_attention(sketches).cpu().split(sketches.point_counts.tolist())
    for sketch, own in zip(sketches, weights, strict=True):
        yield [sx.SegmentScores.of_points(sketch, own.numpy(), "attention")]


def _of_strokes(model: sx.StrokeAttentionModel, sketches: sx.SketchSet) -> Iterator[list[Any]]:
    for count, weights in zip(sketches.stroke_counts, model.stroke_attention(sketches), strict=True):
        real = slice(count + 1)
        reach = rollout(weights)[0].cpu().numpy()
        finding: list[Any] = [
            sx.StrokeScores(reach[1 : count + 1], "attention rollout"),
            sx.Attention(weights[..., real, real].cpu().numpy()),
        ]
        if weights.shape[-1] > count + 1:
            finding.append(f"{reach[count + 1 :].sum():.0%} of the rollout goes to padding, which is not shown.")
        yield finding


def _of_patches(model: sx.PatchAttentionModel, sketches: sx.SketchSet) -> Iterator[list[Any]]:
    import torch

    ink = model.render(sketches)
    attention, leading = model.patch_attention(ink)
    flows = torch.stack([rollout(weights) for weights in attention])
    # A ViT without [CLS] reads the mean of its patches.
    reach = flows[:, 0, leading:] if leading else flows.mean(1)
    for heat in model.on_canvas(reach.unflatten(1, model.patch_grid(flows.shape[-1])), ink):
        yield [sx.Heatmap.normalised(heat), "Red is where the model looks, whatever the class."]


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
