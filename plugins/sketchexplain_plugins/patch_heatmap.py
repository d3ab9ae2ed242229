"""Patch heatmaps, and their HI score."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class PatchHeatmap(sx.Explainer):
    """Brendel and Bethge, "Approximating CNNs with Bag-of-local-Features models works surprisingly well", 2019.

    map(pixel) = y(the patch around that pixel, alone), where y is the target's logit, less that of `--against`

    The y of blank paper is drawn as white. A BagNet's logit is the mean of such values, so its map is its reasoning.

    Example: `sx.explain("cat.png", "patch-heatmap", "quickdraw30-bagnet", stride=2)`.
    """

    name = "patch-heatmap"
    summary = "The class score of the patch around each pixel, shown to the model alone."
    needs = (sx.ConvolutionalModel,)
    default_model = "quickdraw30-bagnet"
    contrasts = True

    patch: int = sx.option(33, "Side of a patch, in the model's pixels.", minimum=1, maximum=255)
    stride: int = sx.option(1, "Take every Nth pixel's patch, and interpolate between them.", minimum=1, maximum=64)

    def explain(self, batch: sx.Batch[sx.ConvolutionalModel]) -> Iterator[list[Any]]:
        ink = batch.model.render(batch.sketches)
        patch, notes = self._fitting_patch(batch.model.info)
        heat = _evidence(batch, ink, patch, self.stride)
        if self.stride > 1:
            heat = sx.spread_cells(heat, ink.shape[-1], centres=(0, self.stride))
        of_blank_paper = _evidence(batch, ink.new_zeros(len(ink), 1, 1, 1), patch, stride=64).flatten().tolist()
        for index, (values, neutral) in enumerate(zip(heat, of_blank_paper, strict=True)):
            yield [self.completed(sx.Heatmap(values, neutral), ink[index, 0], batch, index), *notes]

    def completed(self, heatmap: sx.Heatmap, ink: Tensor, batch: sx.Batch[Any], index: int) -> sx.Heatmap:
        """What a variant adds to the heatmap of one sketch, whose `ink` is [size, size]."""
        return heatmap

    def _fitting_patch(self, info: sx.ModelInfo) -> tuple[int, list[str]]:
        if info.max_patch is None or self.patch <= info.max_patch:
            return self.patch, []
        about_half = info.max_patch // 4 * 2 + 1
        return about_half, [f"Patches are {about_half} pixels wide, as the model's picture is only {info.max_patch}."]


def _evidence(batch: sx.Batch[sx.ConvolutionalModel], ink: Tensor, patch: int, stride: int) -> Tensor:
    """[sketches, rows, columns]. A model scores its patches for one class at a time, which is quicker for BagNet."""
    import torch

    evidence = batch.model.patch_evidence(ink, batch.target_tensor, patch, stride)
    if batch.against is None:
        return evidence
    return evidence - batch.model.patch_evidence(ink, torch.tensor(batch.against, device=ink.device), patch, stride)


@dataclass(frozen=True)
class HeatmapInterpretability(PatchHeatmap):
    """Theodorus et al., "Evaluating CNN Interpretability on Sketch Classification", 2020.

    kept = the ink under the patch heatmap's hottest 20% of pixels, and excluded = the rest of the ink

    The `explain` command then ends with the `hi` metric, which compares the model's scores for those two pictures.

    Example: `sx.explain("cat.png", "hi")[0].part(sx.Heatmap).kept`.
    """

    name = "hi"
    summary = "Patch heatmaps, the ink that their hottest 20% keeps and excludes, and the HI score of all inputs."
    closing_metric = "hi"

    def completed(self, heatmap: sx.Heatmap, ink: Tensor, batch: sx.Batch[Any], index: int) -> sx.Heatmap:
        whole = ink.cpu().numpy()
        kept = whole * sx.hottest_mask(heatmap.values, batch.rng(index))
        return replace(heatmap, kept=kept, excluded=whole - kept)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [PatchHeatmap, HeatmapInterpretability]
