"""Deletion and insertion: the target's probability as the best-rated segments, strokes or pixels go, or come."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.common.options import option
from sketchexplain.explanations.attribution import heatmaps_of, hottest_first, hottest_segments_first, stroke_scores_of
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.models.protocols import PixelModel
from sketchexplain.sketches.segments import USUAL_SEGMENT_COUNT

SHARES = np.linspace(0, 1, 21)
# A drawing of very many segments loses several at a step, so that its cost does not grow with their square.
_MOST_STEPS = 100


@dataclass(frozen=True)
class Curve:
    """The target's `probabilities` after each of the `shares` of the sketch has been taken, from 0 to 1."""

    shares: np.ndarray
    probabilities: np.ndarray


class _CurveMetric(Metric):
    inserts: ClassVar[bool]

    def curves(self, trial: Trial[Any]) -> Iterator[Curve]:
        """One for each sketch."""
        raise NotImplementedError

    def terms(self, trial: Trial[Any]) -> dict[str, np.ndarray]:
        curves = list(self.curves(trial))
        return {
            "value": np.array([np.trapezoid(curve.probabilities, curve.shares) for curve in curves]),
            "curve": np.array([np.interp(SHARES, curve.shares, curve.probabilities) for curve in curves]),
        }

    def _kept(self, taken: Any) -> Any:
        """What the model sees, given a mask of what has been taken so far."""
        return taken if self.inserts else ~taken


@dataclass(frozen=True)
class BySegments(Metric):
    """The option of the metrics that remove whole segments."""

    needs_strokes = True

    metric_segments: int = option(
        USUAL_SEGMENT_COUNT, "Cut each sketch into about this many segments to remove.", minimum=2, maximum=1000
    )


class _SegmentCurve(_CurveMetric, BySegments):
    def curves(self, trial: Trial) -> Iterator[Curve]:
        from sketchexplain.methods.removal import segment_probabilities, segments_for

        for index, sketch in enumerate(trial.sketches):
            segments = segments_for(trial.model, sketch, self.metric_segments)
            order = hottest_segments_first(trial.explanations[index], segments, trial.rng(index))
            shares = np.concatenate([[0], segments.ink[order].cumsum()]) / segments.ink.sum()
            counts = np.linspace(0, len(order), min(len(order), _MOST_STEPS) + 1).round().astype(int)
            taken = order.argsort() < counts[:, None]
            probabilities = segment_probabilities(trial.model, segments, self._kept(taken))
            yield Curve(shares[counts], probabilities[:, trial.targets[index]])


class _StrokeCurve(_CurveMetric):
    needs_strokes = True

    def curves(self, trial: Trial) -> Iterator[Curve]:
        from sketchexplain.models.batching import subset_probabilities

        counts = trial.sketches.stroke_counts
        ranks = np.zeros((len(counts), counts.max()), int)
        for index, explanation in enumerate(trial.explanations):
            ranks[index, hottest_first(stroke_scores_of(explanation), trial.rng(index))] = np.arange(counts[index])
        owners, steps = ragged.owners(counts + 1), ragged.ranges(0, counts + 1)
        taken = ranks[owners] < steps[:, None]
        probabilities = subset_probabilities(trial.model, trial.sketches, owners, self._kept(taken))
        for own in ragged.split(probabilities[np.arange(len(owners)), trial.targets[owners]], counts + 1):
            yield Curve(np.linspace(0, 1, len(own)), own)


class _PixelCurve(_CurveMetric):
    needs = (PixelModel,)

    def curves(self, trial: Trial[PixelModel]) -> Iterator[Curve]:
        import torch

        model = trial.model
        with torch.no_grad():
            ink = model.render(trial.sketches)
            pairs = zip(ink.cpu().numpy(), heatmaps_of(trial.explanations, model).cpu().numpy(), strict=True)
            hotter = np.stack([_hotter_share(*pair, trial.rng(index)) for index, pair in enumerate(pairs)])
            turns = torch.tensor(hotter, device=ink.device)
            steps = [model.pixel_logits(ink * self._kept(turns < share)).softmax(1) for share in SHARES]
        for own in torch.stack(steps, 2).cpu().numpy()[np.arange(len(ink)), trial.targets]:
            yield Curve(SHARES, own)


def _hotter_share(ink: np.ndarray, heat: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each pixel of one picture, the share of its ink that is hotter. It stays under 1, so that all ink goes."""
    inked = np.flatnonzero(ink)
    order = inked[hottest_first(heat.ravel()[inked], rng)]
    amounts = ink.ravel()[order]
    hotter = np.ones(ink.size, np.float32)
    hotter[order] = (amounts.cumsum() - amounts / 2) / amounts.sum()
    return hotter.clip(max=1 - 1e-6).reshape(ink.shape)


@dataclass(frozen=True)
class Deletion(_SegmentCurve):
    """How fast the target's probability falls as the best-rated segments are erased. Lower is better.

    After Petsiuk, Das and Saenko, "RISE" (2018), with whole segments in place of pixels:

        deletion = integral over s from 0 to 1 of p(target | the sketch without the best-rated share s of its ink)

    Example: `sx.score(data, ["quickdraw30-cnn"], ["grad-cam"], ["deletion"], limit=100)`.
    """

    name = "deletion"
    summary = "Area under the target's probability as segments are erased, best first, by share of ink."
    higher_is_better = inserts = False


@dataclass(frozen=True)
class Insertion(_SegmentCurve):
    """How fast the target's probability rises as the best-rated segments are drawn. Higher is better.

    After Petsiuk, Das and Saenko, "RISE" (2018), with whole segments in place of pixels:

        insertion = integral over s from 0 to 1 of p(target | only the best-rated share s of the ink)

    Example: `sx.score(data, ["quickdraw30-cnn"], ["grad-cam"], ["insertion"], limit=100)`.
    """

    name = "insertion"
    summary = "Area under the target's probability as segments are put back, best first, by share of ink."
    higher_is_better = inserts = True


@dataclass(frozen=True)
class StrokeDeletion(_StrokeCurve):
    """Deletion (Petsiuk et al., 2018) by whole strokes, each counting the same. Lower is better.

        area under p(target | the sketch without its k best-rated strokes), for k / strokes from 0 to 1

    Example: `sx.score(data, ["quickdraw30"], ["stroke-shapley"], ["stroke-deletion"], limit=100)`.
    """

    name = "stroke-deletion"
    summary = "Area under the target's probability as strokes are erased, best first."
    higher_is_better = inserts = False


@dataclass(frozen=True)
class StrokeInsertion(_StrokeCurve):
    """Insertion (Petsiuk et al., 2018) by whole strokes, each counting the same. Higher is better.

        area under p(target | only the k best-rated strokes), for k / strokes from 0 to 1

    Example: `sx.score(data, ["quickdraw30"], ["stroke-shapley"], ["stroke-insertion"], limit=100)`.
    """

    name = "stroke-insertion"
    summary = "Area under the target's probability as strokes are put back, best first."
    higher_is_better = inserts = True


@dataclass(frozen=True)
class PixelDeletion(_PixelCurve):
    """Deletion (Petsiuk et al., 2018) by inked pixels, in 20 equal shares of the ink. Lower is better.

        area under p(target | the picture without the hottest share s of its ink), for s from 0 to 1

    Scattered pixels leave dotted lines, which defeat a model, so noise scores well here. `deletion` has no such fault.

    Example: `sx.score(data, ["quickdraw30-cnn"], ["grad-cam"], ["pixel-deletion"], limit=100)`.
    """

    name = "pixel-deletion"
    summary = "Area under the target's probability as inked pixels are erased, hottest first."
    higher_is_better = inserts = False


@dataclass(frozen=True)
class PixelInsertion(_PixelCurve):
    """Insertion (Petsiuk et al., 2018) by inked pixels, in 20 equal shares of the ink. Higher is better.

        area under p(target | only the hottest share s of the ink), for s from 0 to 1

    Example: `sx.score(data, ["quickdraw30-cnn"], ["grad-cam"], ["pixel-insertion"], limit=100)`.
    """

    name = "pixel-insertion"
    summary = "Area under the target's probability as inked pixels are put back, hottest first."
    higher_is_better = inserts = True
