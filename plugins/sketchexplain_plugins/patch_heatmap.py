"""Patch heatmaps (Brendel and Bethge, 2019), and their HI score (Theodorus et al., 2020)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import sketchexplain as sx


@dataclass(frozen=True)
class PatchHeatmap(sx.Explainer):
    name = "patch-heatmap"
    summary = "The class score of the patch around each pixel, shown to the model alone."
    needs = (sx.ConvolutionalModel,)
    default_model = "quickdraw30-bagnet"

    patch: int = sx.option(33, "Side of a patch, in the model's pixels.", minimum=1, maximum=255)
    stride: int = sx.option(1, "Take every Nth pixel's patch, and interpolate between them.", minimum=1, maximum=64)

    def explain(self, batch: sx.Batch) -> Iterator[Any]:
        model, targets = batch.model, batch.target_tensor
        ink = model.render(batch.sketches)
        heat = model.patch_evidence(ink, targets, self.patch, self.stride)
        if self.stride > 1:
            heat = sx.spread_cells(heat, ink.shape[-1], centres=(0, self.stride))
        blank = model.patch_evidence(0 * ink[..., :1, :1], targets, self.patch, stride=64).flatten().tolist()
        return (sx.Heatmap(values, neutral) for values, neutral in zip(heat, blank, strict=True))


@dataclass(frozen=True)
class HeatmapInterpretability(PatchHeatmap):
    name = "hi"
    summary = "Patch heatmaps, the ink that their hottest 20% keeps and excludes, and the HI score of all inputs."
    closing_metric = "hi"

    def explain(self, batch: sx.Batch) -> Iterator[Any]:
        pictures = batch.model.render(batch.sketches)[:, 0].cpu().numpy()
        for index, (heatmap, ink) in enumerate(zip(super().explain(batch), pictures, strict=True)):
            kept = ink * sx.hottest_mask(heatmap.values, batch.rng(index))
            yield replace(heatmap, kept=kept, excluded=ink - kept)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [PatchHeatmap, HeatmapInterpretability]
