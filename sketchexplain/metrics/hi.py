"""The heatmap interpretability score of Theodorus, Nauta and Seifert (2020), and a variant that masks ink."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sketchexplain.common.options import option
from sketchexplain.explanations.attribution import heatmaps_of, hottest_mask, hottest_segments_first
from sketchexplain.metrics.curves import BySegments
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.models.protocols import PixelModel

_NEARLY_ALL = 0.98


def hi_score(test_acc: float, top_acc: float, excluded_acc: float, intersection: float) -> float:
    """The paper's formula, from accuracies on whole sketches, inside the mask and outside it, and the ink it covers."""
    return (top_acc - excluded_acc) * (test_acc - excluded_acc) / (1 + intersection)


class _Interpretability(Metric):
    higher_is_better = True

    def masked(self, trial: Trial[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The predicted classes [sketches, 3] of the whole, the top and the rest; and the top's share of the ink."""
        raise NotImplementedError

    def terms(self, trial: Trial[Any]) -> dict[str, np.ndarray]:
        predictions, intersection = self.masked(trial)
        labels = trial.sketches.class_numbers(trial.model.classes)
        whole, top, excluded = labels == predictions.T
        # As in the paper, only the maps of correctly predicted sketches are judged.
        judged = {"top_acc": top, "excluded_acc": excluded, "intersection": intersection}
        terms = {name: np.where(whole, values, np.nan) for name, values in judged.items()}
        return {"test_acc": np.where(labels >= 0, whole, np.nan)} | terms

    def combine(self, means: Mapping[str, Any]) -> dict[str, Any]:
        figures = {"value": hi_score(**means), **means}
        if np.isnan(figures["value"]):
            figures["note"] = "no sketch has a known label and is predicted correctly"
        elif means["excluded_acc"] > max(means["top_acc"], means["test_acc"]):
            figures["note"] = "both factors are negative, so this positive score is no merit"
        elif means["intersection"] > _NEARLY_ALL:
            figures["note"] = "the mask covers all the ink"
        return figures


@dataclass(frozen=True)
class HeatmapInterpretability(_Interpretability):
    """The HI score of Theodorus, Nauta and Seifert (2020). Higher is better.

        HI = (TopAcc - ExcludedAcc) * (TestAcc - ExcludedAcc) / (1 + intersection)

    TopAcc is the accuracy on the ink under the hottest 20% of the pixels, ExcludedAcc that on the other ink, and the
    intersection the share of the ink under that mask.

    Example: `sx.score(data, ["quickdraw30-bagnet"], ["patch-heatmap"], ["hi"], limit=100)`.
    """

    name = "hi"
    summary = "The HI score: is the class kept by the hottest 20% of pixels, and lost without them?"
    needs = (PixelModel,)

    def masked(self, trial: Trial[PixelModel]) -> tuple[np.ndarray, np.ndarray]:
        import torch

        model = trial.model
        with torch.no_grad():
            ink, heat = model.render(trial.sketches), heatmaps_of(trial.explanations, model).cpu().numpy()
            masks = np.stack([hottest_mask(one, trial.rng(index)) for index, one in enumerate(heat)])
            top = ink * torch.tensor(masks, device=ink.device)
            predictions = torch.stack([model.pixel_logits(each).argmax(1) for each in (ink, top, ink - top)], dim=1)
        return predictions.cpu().numpy(), (top.sum((1, 2, 3)) / ink.sum((1, 2, 3))).cpu().numpy()


@dataclass(frozen=True)
class InkInterpretability(_Interpretability, BySegments):
    """The HI score (Theodorus et al., 2020) with a mask that holds a share of the ink. Higher is better.

    The paper's mask, a fifth of the picture, can cover all of a sketch's ink, and then cannot tell methods apart. This
    mask is the best-rated segments that come nearest to `ink_share`. The formula is the same:

        HI = (TopAcc - ExcludedAcc) * (TestAcc - ExcludedAcc) / (1 + intersection)

    Example: `sx.score(data, ["quickdraw30"], ["segment-shapley"], ["ink-hi"], limit=100)`.
    """

    name = "ink-hi"
    summary = "The HI score by ink: is the class kept by the best-rated half of the ink, and lost without it?"

    ink_share: float = option(0.5, "The share of the ink that the mask holds.", minimum=0.01, maximum=0.95)

    def masked(self, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        from sketchexplain.methods.removal import segment_probabilities, segments_for

        predictions, intersections = [], []
        for index, sketch in enumerate(trial.sketches):
            segments = segments_for(trial.model, sketch, self.metric_segments)
            order = hottest_segments_first(trial.explanations[index], segments, trial.rng(index))
            shares = segments.ink[order].cumsum() / segments.ink.sum()
            last = np.abs(shares - self.ink_share).argmin()
            top = order.argsort() <= last
            kept = np.stack([np.ones_like(top), top, ~top])
            predictions.append(segment_probabilities(trial.model, segments, kept).argmax(axis=1))
            intersections.append(shares[last])
        return np.array(predictions), np.array(intersections)
