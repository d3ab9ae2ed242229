"""Deletion and insertion: the target's probability as the best-rated ink or strokes go, or come."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import torch

from sketchexplain.common import ragged
from sketchexplain.explanations.attribution import heatmaps_of, hottest_first, stroke_scores_of
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.stroke_scores import StrokeScores
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.models.batching import subset_probabilities
from sketchexplain.models.protocols import PixelModel

SHARES = np.linspace(0, 1, 21)


class _Curve(Metric):
    accepts = (Heatmap, StrokeScores)
    inserts: ClassVar[bool]

    def curves(self, trial: Trial) -> Iterator[np.ndarray]:
        """For each sketch, probabilities at even shares from 0 to 1."""
        raise NotImplementedError

    def terms(self, trial: Trial) -> dict[str, np.ndarray]:
        curves = list(self.curves(trial))
        return {
            "value": np.array([np.trapezoid(curve, dx=1 / (len(curve) - 1)) for curve in curves]),
            "curve": np.array([np.interp(SHARES, np.linspace(0, 1, len(curve)), curve) for curve in curves]),
        }


class _InkCurve(_Curve):
    needs = (PixelModel,)

    @torch.no_grad()
    def curves(self, trial: Trial) -> Iterator[np.ndarray]:
        model = trial.model
        ink, heat = model.render(trial.sketches), heatmaps_of(trial.explanations, model).cpu().numpy()
        hotter = np.ones((len(ink), heat[0].size), np.float32)  # for each pixel, the share of ink hotter than it
        for index, picture in enumerate(ink.flatten(1).cpu().numpy()):
            inked = picture.nonzero()[0]
            order = inked[hottest_first(heat[index].ravel()[inked], trial.rng(index))]
            hotter[index, order] = (picture[order].cumsum() - picture[order] / 2) / picture.sum()
        places = torch.tensor(hotter, device=ink.device).view_as(ink).clamp(max=1 - 1e-6)
        steps = [model.pixel_logits(ink * ((places < share) == self.inserts)).softmax(1) for share in SHARES]
        yield from torch.stack(steps, 2).cpu().numpy()[np.arange(len(ink)), trial.targets]


class _StrokeCurve(_Curve):
    needs_strokes = True

    def curves(self, trial: Trial) -> Iterator[np.ndarray]:
        counts = trial.sketches.stroke_counts
        places = np.zeros((len(counts), counts.max()), int)
        for index, explanation in enumerate(trial.explanations):
            places[index, hottest_first(stroke_scores_of(explanation), trial.rng(index))] = np.arange(counts[index])
        owners, taken = ragged.owners(counts + 1), ragged.ranges(0, counts + 1)
        kept = (places[owners] < taken[:, None]) == self.inserts
        probabilities = subset_probabilities(trial.model, trial.sketches, owners, kept)
        yield from ragged.split(probabilities[np.arange(len(owners)), trial.targets[owners]], counts + 1)


class Deletion(_InkCurve):
    name = "deletion"
    summary = "Area under the target's probability as ink is erased, hottest first."
    higher_is_better = inserts = False


class Insertion(_InkCurve):
    name = "insertion"
    summary = "Area under the target's probability as ink is put back, hottest first."
    higher_is_better = inserts = True


class StrokeDeletion(_StrokeCurve):
    name = "stroke-deletion"
    summary = "Area under the target's probability as strokes are erased, best first."
    higher_is_better = inserts = False


class StrokeInsertion(_StrokeCurve):
    name = "stroke-insertion"
    summary = "Area under the target's probability as strokes are put back, best first."
    higher_is_better = inserts = True
