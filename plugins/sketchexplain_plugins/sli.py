"""Stroke location inversion (Qu et al., 2023): move strokes until the model sees the target class."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.screening import screened_starts

START_SPREAD = 0.1
# How far apart restarts put a stroke when its consistency has fallen to 1/e.
_CONSISTENCY_SCALE = 0.25


@dataclass(frozen=True)
class StrokeLocationInversion(sx.Explainer):
    name = "sli"
    summary = "Move the strokes, keeping their shapes, until the model sees the target class."
    needs = (sx.LayoutModel,)
    needs_strokes = True

    task: Literal["recovery", "transfer"] | None = sx.option(
        None, "recovery scatters the strokes first; transfer, the default with --target, starts from the drawing."
    )
    init: Literal["random", "centre", "drawn"] | None = sx.option(
        None, "Where strokes start: random for recovery and drawn for transfer, unless set."
    )
    steps: int = sx.option(100, "Steps of gradient descent.", minimum=1, maximum=10_000)
    restarts: int | None = sx.option(
        None, "Starts to try; the most confident is shown. 3 unless set, or 1 with the paper's optimizer.",
        minimum=1, maximum=256,
    )  # fmt: skip
    optimizer: Literal["adam", "paper", "lookahead"] = sx.option("adam", "paper is the authors' exact procedure.")
    rate: float | None = sx.option(None, "First step size: 0.1 for adam, else 10, unless set.", minimum=0, maximum=1000)

    def resolved(self, target_given: bool) -> StrokeLocationInversion:
        task = self.task or ("transfer" if target_given else "recovery")
        if task == "recovery" and self.init == "drawn":
            raise sx.SketchExplainError("recovery may not see the drawn locations; use --init random or centre")
        return replace(
            self,
            task=task,
            init=self.init or ("drawn" if task == "transfer" else "random"),
            restarts=self.restarts or (1 if self.optimizer == "paper" else 3),
        )

    def default_targets(self, source_classes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return sx.best_other_class(probabilities, source_classes) if self.task == "transfer" else source_classes

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        restarts, count = self.restarts or 1, len(batch.sketches)
        starts = self._starts(batch, restarts)
        copies = np.repeat(np.arange(count), restarts)
        sketches, watched = batch.sketches[copies], np.column_stack([batch.targets, batch.source_classes])[copies]
        optimizer = sx.OPTIMIZERS[self.optimizer]
        runs = sx.invert_locations(
            batch.model,
            sketches,
            np.concatenate([start.reshape(-1, 2) for start in starts]),
            watched,
            self.steps,
            optimizer if self.rate is None else partial(optimizer, rate=self.rate),
        )
        if self.init != "random" and restarts > 1:
            later = np.flatnonzero(np.arange(len(runs)) % restarts)
            origins = [starts[index][0] for index in copies[later]]
            _lead_in(batch.model, sketches[later], watched[later], [runs[place] for place in later], origins)
        for index in range(count):
            yield _finding(runs[index * restarts : (index + 1) * restarts])

    def _starts(self, batch: sx.Batch, restarts: int) -> list[np.ndarray]:
        """For each sketch, [restarts, strokes, 2]. The first is as asked; the others differ, or all would end alike."""
        if self.init == "drawn":
            others = screened_starts(batch, np.arange(len(batch.sketches)), restarts - 1)
            return [np.stack([sketch.locations, *own]) for sketch, own in zip(batch.sketches, others, strict=True)]
        everyone = []
        for index, count in enumerate(batch.sketches.stroke_counts):
            everyone.append(START_SPREAD * batch.rng(index).standard_normal((restarts, count, 2)))
            if self.init == "centre":
                everyone[-1][0] = 0
        return everyone


def _lead_in(
    model: sx.LayoutModel,
    sketches: sx.SketchSet,
    watched: np.ndarray,
    runs: list[sx.Descent],
    origins: list[np.ndarray],
) -> None:
    """Makes each run set out from its origin and join its own path within a tenth of the steps, scored as shown."""
    lead = max(1, len(runs[0].locations) // 10)
    for run, origin in zip(runs, origins, strict=True):
        run.locations[:lead] += np.linspace(1, 0, lead, endpoint=False)[:, None, None] * (origin - run.locations[0])
        run.locations[0] = origin
    layouts = np.concatenate([run.locations[:lead] for run in runs], axis=1)
    for run, scores in zip(runs, sx.layout_scores(model, sketches, layouts, watched), strict=True):
        run.log_probabilities[:lead] = scores


def _finding(runs: list[sx.Descent]) -> list[Any]:
    runs = sorted(runs, key=lambda run: -run.log_probabilities[-1, 0])
    locations = np.stack([run.locations for run in runs])
    confidence, source_confidence = np.exp([run.log_probabilities for run in runs]).transpose(2, 0, 1)
    trajectory = sx.Trajectory(locations, confidence, source_confidence)
    finding = [trajectory, *trajectory.verdict()]
    if len(runs) > 1:
        finding.append(sx.StrokeScores(_consistency(locations[:, -1]), "consistency over restarts"))
    return finding


def _consistency(ends: np.ndarray) -> np.ndarray:
    """1 for a stroke that every restart puts in one place, falling to 0 as its places spread."""
    spread = np.sqrt(ends.var(axis=0, ddof=1).sum(axis=1))
    return np.exp(-spread / _CONSISTENCY_SCALE)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [StrokeLocationInversion]
