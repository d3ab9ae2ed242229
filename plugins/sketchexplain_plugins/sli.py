"""Stroke location inversion."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.inversion import Finding, Inversion, trajectory_of, watched_classes

# How far apart restarts put a stroke when its consistency has fallen to 1/e.
_CONSISTENCY_SCALE = 0.25
_ONE_STROKE = "The sketch has one stroke, so there is no layout to find."
_IGNORES_LAYOUT = (
    "The model ignores this sketch's layout: its score hardly changed wherever the strokes were put, "
    "so their places here mean nothing."
)


@dataclass(frozen=True)
class StrokeLocationInversion(Inversion):
    """Moves the strokes, keeping their shapes, until the model sees the target class. It suits any model.

    From Qu et al. (2023), "SketchXAI: a first look at explainability for human sketches", equation 1. With shapes s,
    locations l and target y, the paper descends on l* = argmin_l CrossEntropy(f(s, l), y), as `optimizer="paper"`
    does. By default we raise z_y - T log mean exp(z_other / T) for the logits z = f(s, l), which goes on rising after
    the model is sure, and choose among many starts by the same score.

        (result,) = sx.explain(sx.examples()[0], "sli", target="spider")
        spider = result.part(sx.Trajectory).sketch_at(result.sketch)
    """

    name = "sli"
    summary = "Move the strokes, keeping their shapes, until the model sees the target class."

    init: Literal["random", "centre", "drawn"] | None = sx.option(
        None, "Where strokes start: random for recovery and drawn for transfer, unless set."
    )
    steps: int | None = sx.option(
        None, "Steps of each run. Unless set, 13 to 72, to suit the model; 100 for paper and lookahead.",
        minimum=1, maximum=10_000,
    )  # fmt: skip
    restarts: int | None = sx.option(
        None, "Runs to follow to the end; the best is shown. 3 unless set, or 1 for paper.", minimum=1, maximum=256
    )
    optimizer: Literal["adam", "paper", "lookahead"] = sx.option("adam", "paper is the authors' exact procedure.")
    rate: float | None = sx.option(
        None, "First step size: 0.07 to 0.2 for adam, else 10, unless set.", minimum=0, maximum=1000
    )
    pen: Literal["varied", "as-drawn"] | None = sx.option(
        None, "varied takes gradients in random stroke orders and directions. Unless set, it suits the model."
    )

    def resolved(self, target_given: bool) -> Self:
        task = super().resolved(target_given).task
        if task == "recovery" and self.init == "drawn":
            raise sx.SketchExplainError("recovery may not see the drawn locations; use --init random or centre")
        return replace(
            self,
            task=task,
            init=self.init or ("drawn" if task == "transfer" else "random"),
            steps=self.steps or (None if self.optimizer == "adam" else 100),
            restarts=self.restarts or (1 if self.optimizer == "paper" else 3),
        )

    def explain(self, batch: sx.Batch[sx.Classifier]) -> Iterator[Finding]:
        search = sx.LayoutSearch(
            init=self.init or "random",
            restarts=self.restarts or 1,
            steps=self.steps,
            optimizer=self.optimizer,
            rate=self.rate,
            vary_pen=None if self.pen is None else self.pen == "varied",
            seed=batch.seed,
        )
        return map(_finding, sx.search_layouts(batch.model, batch.sketches, watched_classes(batch), search))


def _finding(found: sx.FoundLayouts) -> Finding:
    locations = np.stack([run.locations for run in found.runs])
    trajectory = trajectory_of(locations, np.stack([run.log_probabilities for run in found.runs]))
    has_one_stroke = locations.shape[2] == 1
    ignores_layout = found.is_flat and not has_one_stroke
    finding = [trajectory, *trajectory.verdict(), {"steps": trajectory.steps, "ignores_layout": ignores_layout}]
    if has_one_stroke:
        finding.append(_ONE_STROKE)
    if ignores_layout:
        finding.append(_IGNORES_LAYOUT)
    if len(found.runs) > 1:
        finding.append(sx.StrokeScores(_consistency(locations[:, -1]), "consistency over restarts"))
    return finding


def _consistency(ends: np.ndarray) -> np.ndarray:
    """[strokes], from `ends` [runs, strokes, 2]: 1 if every run puts it in one place, and less as its places spread."""
    spread = np.sqrt(ends.var(axis=0, ddof=1).sum(axis=1))
    return np.exp(-spread / _CONSISTENCY_SCALE)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [StrokeLocationInversion]
