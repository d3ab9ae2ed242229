"""Collecting one metric's terms over many batches, and summing them up with an interval."""

from __future__ import annotations

import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sketchexplain.metrics.metric import Metric, Trial

RESAMPLES = 1000


@dataclass(frozen=True)
class Score:
    """`value` is None where the metric does not apply; `note` then says why."""

    model: str
    method: str
    metric: str
    value: float | None
    low: float | None = None  # the 95% bootstrap interval, over sketches
    high: float | None = None
    count: int = 0
    higher_is_better: bool = True
    note: str = ""
    figures: dict[str, Any] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "figures"} | self.figures


@dataclass
class Tally:
    model: str
    method: str
    metric: Metric
    objection: str | None = None
    terms: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))

    def add(self, trial: Trial) -> None:
        self.objection = self.objection or self.metric.objection(trial)
        if not self.objection:
            for name, values in self.metric.terms(trial).items():
                self.terms[name].append(np.asarray(values, float))

    def score(self, seed: int) -> Score:
        names = (self.model, self.method, self.metric.name)
        if self.objection or not self.terms:
            return Score(
                *names, None, higher_is_better=self.metric.higher_is_better, note=self.objection or "no sketches"
            )
        terms = {name: np.concatenate(parts) for name, parts in self.terms.items()}
        count, rng = len(next(iter(terms.values()))), np.random.default_rng(seed)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # means of nothing are NaN

            def combined(rows: Any) -> dict[str, Any]:
                return self.metric.combine({name: np.nanmean(values[rows], 0) for name, values in terms.items()})

            resampled = [combined(rng.integers(count, size=count))["value"] for _ in range(RESAMPLES)]
            figures = combined(slice(None))
            low, high = map(_plain, np.nanpercentile(resampled, [2.5, 97.5]))
        if "value" in terms:
            count = int(np.isfinite(terms["value"]).sum())
        note = figures.pop("note", "" if count else "it is defined for none of these sketches")
        figures = {name: _plain(value) for name, value in figures.items()}
        return Score(*names, figures.pop("value"), low, high, count, self.metric.higher_is_better, note, figures)


def _plain(value: Any) -> Any:
    """As JSON holds it: no NumPy types, and no NaN."""
    if not isinstance(value, float | np.floating | np.ndarray):
        return value
    return np.asarray(value).tolist() if np.isfinite(value).all() else None
