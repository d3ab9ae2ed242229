"""Stroke location inversion (Qu et al., 2023): move strokes until the model sees the target class."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

import sketchexplain as sx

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
        starts = [self._starts(sketch, batch.rng(index)) for index, sketch in enumerate(batch.sketches)]
        copies = np.repeat(np.arange(count), restarts)
        optimizer = sx.OPTIMIZERS[self.optimizer]
        runs = sx.invert_locations(
            batch.model,
            batch.sketches[copies],
            np.concatenate([start.reshape(-1, 2) for start in starts]),
            np.column_stack([batch.targets, batch.source_classes])[copies],
            self.steps,
            optimizer if self.rate is None else partial(optimizer, rate=self.rate),
        )
        for index in range(count):
            first, *others = runs[index * restarts : (index + 1) * restarts]
            for run in others if self.init != "random" else ():
                # Step 0 is the start that was asked for, so a restart's nudge shows as part of its first step.
                run.locations[0], run.log_probabilities[0] = first.locations[0], first.log_probabilities[0]
            yield _finding([first, *others])

    def _starts(self, sketch: sx.Sketch, rng: np.random.Generator) -> np.ndarray:
        starts = START_SPREAD * rng.standard_normal((self.restarts or 1, sketch.stroke_count, 2))
        if self.init != "random":
            starts[0] = 0  # the first start is exact; the others differ, or they would all end alike
        return starts + sketch.locations if self.init == "drawn" else starts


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
