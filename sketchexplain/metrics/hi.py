"""The heatmap interpretability score of Theodorus, Nauta and Seifert (2020)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from sketchexplain.explanations.attribution import heatmaps_of, hottest_mask
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.stroke_scores import StrokeScores
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.models.protocols import PixelModel


def hi_score(test_acc: float, top_acc: float, excluded_acc: float, intersection: float) -> float:
    return (top_acc - excluded_acc) * (test_acc - excluded_acc) / (1 + intersection)


class HeatmapInterpretability(Metric):
    name = "hi"
    summary = "The HI score: is the class kept by the hottest 20% of pixels, and lost without them?"
    higher_is_better = True
    accepts = (Heatmap, StrokeScores)
    needs = (PixelModel,)

    @torch.no_grad()
    def terms(self, trial: Trial) -> dict[str, np.ndarray]:
        model = trial.model
        ink, heat = model.render(trial.sketches), heatmaps_of(trial.explanations, model).cpu().numpy()
        masks = np.stack([hottest_mask(one, trial.rng(index)) for index, one in enumerate(heat)])
        kept = ink * torch.tensor(masks, device=ink.device)
        labels = trial.sketches.class_numbers(model.classes)
        whole, top, excluded = (
            model.pixel_logits(x).argmax(1).cpu().numpy() == labels for x in (ink, kept, ink - kept)
        )
        intersection = (kept.sum((1, 2, 3)) / ink.sum((1, 2, 3))).cpu().numpy()
        # As in the paper, only the maps of correctly predicted sketches are judged.
        mapped = {"top_acc": top, "excluded_acc": excluded, "intersection": intersection}
        terms = {name: np.where(whole, values, np.nan) for name, values in mapped.items()}
        return {"test_acc": np.where(labels >= 0, whole, np.nan)} | terms

    def combine(self, means: Mapping[str, Any]) -> dict[str, Any]:
        figures = {"value": hi_score(**means), **means}
        if means["excluded_acc"] > max(means["top_acc"], means["test_acc"]):
            figures["note"] = "both factors are negative, so this positive score is no merit"
        elif np.isnan(figures["value"]):
            figures["note"] = "no sketch has a known label and is predicted correctly"
        return figures
