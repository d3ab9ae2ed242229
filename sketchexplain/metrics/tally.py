"""Collecting a metric's terms over many batches, and summing them up with intervals."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from sketchexplain.common import distributed
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.labels import class_numbers
from sketchexplain.explanations.attribution import with_part
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.methods.controls import Control
from sketchexplain.methods.explainer import Explainer
from sketchexplain.metrics.metric import Metric, Trial, metric_options
from sketchexplain.metrics.result import FEWEST_COMPARED, Score
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketchset import SketchSet

RESAMPLES = 1000
Terms = Mapping[str, np.ndarray]


@dataclass
class Tally:
    """What one metric has measured so far of one method on one model."""

    model: Classifier
    explainer: Explainer
    metric: Metric
    judge: Callable[[], Classifier]
    objection: str | None = None
    failed: bool = False
    batches: list[tuple[np.ndarray, Terms]] = field(default_factory=list)

    def add(self, places: np.ndarray, sketches: SketchSet, explanations: Sequence[Explanation]) -> None:
        """Measures one batch. `places` are the sketches' numbers in the whole sample."""
        readable = [with_part(each, self.metric.accepts, self.model) or each for each in explanations]
        targets = np.array(class_numbers([each.target for each in explanations], self.model.classes))
        trial = Trial(self.model, self.explainer, sketches, readable, targets, explanations[0].seed, self.judge)
        self.objection = self.objection or self.metric.objection(trial)
        if self.objection:
            return
        terms = {name: np.asarray(values, float) for name, values in self.metric.terms(trial).items()}
        if not terms or any(values.shape[:1] != (len(sketches),) for values in terms.values()):
            raise SketchExplainError("its terms must be arrays with one row for each sketch")
        if "value" not in _figures(self.metric, terms):
            raise SketchExplainError("its figures must hold one called 'value'")
        self.batches.append((places, terms))

    def fail(self, culprit: str, error: Exception) -> None:
        """Records why the tally will stay empty."""
        cause = str(error) if isinstance(error, SketchExplainError) else repr(error)
        self.objection, self.failed = f"{culprit} failed: {cause}", True

    def merge_processes(self) -> None:
        """Takes in what the other processes of a `torchrun` have measured."""
        shares = distributed.gathered((self.objection, self.failed, self.batches))
        self.objection = next((objection for objection, _, _ in shares if objection), None)
        self.failed = any(failed for _, failed, _ in shares)
        self.batches = [batch for _, _, batches in shares for batch in batches]

    def score(self, seed: int) -> Score:
        """The figures over all the batches, not yet compared with a control."""
        metric_settings = {option.name: option.default for option in metric_options(self.metric)}
        blank = Score(
            self.model.info.name,
            self.explainer.name,
            self.metric.name,
            value=None,
            higher_is_better=self.metric.higher_is_better,
            is_control=isinstance(self.explainer, Control),
            options=asdict(self.explainer) | metric_settings,
        )
        if self.objection or not self.batches:
            return replace(blank, note=self.objection or "no sketches", failed=self.failed)
        order = np.concatenate([places for places, _ in self.batches]).argsort()
        terms = {name: np.concatenate([each[name] for _, each in self.batches])[order] for name in self.batches[0][1]}
        count = int(_is_measured(terms).sum())
        figures = {name: _plain(value) for name, value in _figures(self.metric, terms).items()}
        note = figures.pop("note", "" if count else "it is defined for none of these sketches")
        low, high = _interval(_resampled(self.metric, terms, seed))
        value = figures.pop("value")
        return replace(blank, value=value, low=low, high=high, count=count, note=note, figures=figures, terms=terms)


def compared_scores(tallies: Sequence[Tally], seed: int) -> list[Score]:
    """The scores of one metric's tallies on the same sketches, each method's compared with the best control's."""
    metric, scores = tallies[0].metric, [tally.score(seed) for tally in tallies]
    controls = [score for score in scores if score.is_control and score.value is not None]
    if not controls:
        return scores
    choose = max if metric.higher_is_better else min
    best = choose(controls, key=lambda score: score.value or 0.0)
    return [
        score if score.is_control or score.value is None else _compared(score, best, metric, seed) for score in scores
    ]


def _compared(score: Score, control: Score, metric: Metric, seed: int) -> Score:
    shared = _is_measured(score.terms) & _is_measured(control.terms)
    if not shared.any():
        return score
    own, other = ({name: values[shared] for name, values in each.terms.items()} for each in (score, control))
    # One seed draws the same resamples for both, which pairs them.
    low, high = _interval(_resampled(metric, own, seed) - _resampled(metric, other, seed))
    if low is None or high is None:
        return score
    is_clearly_better = low > 0 if metric.higher_is_better else high < 0
    return replace(
        score,
        control=control.method,
        difference=_plain(_figures(metric, own)["value"] - _figures(metric, other)["value"]),
        difference_low=low,
        difference_high=high,
        beats_control=is_clearly_better and int(shared.sum()) >= FEWEST_COMPARED,
    )


def _is_measured(terms: Terms) -> np.ndarray:
    """[sketches]: whether each has a value. All count if the value comes from other terms."""
    return np.isfinite(terms["value"]) if "value" in terms else np.ones(len(next(iter(terms.values()))), bool)


def _figures(metric: Metric, terms: Terms, repeats: np.ndarray | None = None) -> dict[str, Any]:
    """The metric's figures from the means of its terms, in which sketch `i` counts `repeats[i]` times."""
    means = {}
    with np.errstate(invalid="ignore", divide="ignore"):  # the mean of nothing is NaN
        for name, values in terms.items():
            weights = np.ones(len(values)) if repeats is None else repeats
            is_known = ~np.isnan(values)
            means[name] = (np.where(is_known, values, 0).T @ weights / (is_known.T @ weights)).T
        return metric.combine(means)


def _resampled(metric: Metric, terms: Terms, seed: int) -> np.ndarray:
    """[RESAMPLES]: the metric's value on samples of the sketches, drawn with replacement."""
    count, rng = len(next(iter(terms.values()))), np.random.default_rng(seed)
    draws = (np.bincount(rng.integers(count, size=count), minlength=count).astype(float) for _ in range(RESAMPLES))
    return np.array([_figures(metric, terms, repeats)["value"] for repeats in draws], float)


def _interval(resampled: np.ndarray) -> tuple[float | None, float | None]:
    finite = resampled[np.isfinite(resampled)]
    if not len(finite):
        return None, None
    low, high = np.percentile(finite, [2.5, 97.5]).tolist()
    return low, high


def _plain(value: Any) -> Any:
    """As JSON holds it: no NumPy types, and no NaN."""
    if not isinstance(value, float | np.number | np.ndarray):
        return value
    return np.asarray(value).tolist() if np.isfinite(value).all() else None
