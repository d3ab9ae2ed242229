"""What the inversions share: SLI changes strokes' locations, and shape inversion their shapes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np

import sketchexplain as sx

# For one sketch: its parts, its notes and its extra JSON keys.
Finding: TypeAlias = "list[sx.Part | str | dict[str, Any]]"


@dataclass(frozen=True)
class Inversion(sx.Explainer):
    """A method that changes a sketch, step by step, until the model sees the target class."""

    needs_strokes = True
    is_attribution = False

    task: Literal["recovery", "transfer"] | None = sx.option(
        None, "recovery starts at random; transfer, the default with --target, starts from the drawing."
    )

    def resolved(self, target_given: bool) -> Self:
        return replace(self, task=self.task or ("transfer" if target_given else "recovery"))

    def default_targets(self, source_classes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        if self.task == "transfer":
            return sx.best_other_class(probabilities, source_classes)
        return source_classes


def watched_classes(batch: sx.Batch[sx.Classifier]) -> np.ndarray:
    """[sketches, 2]: the target and the sketch's own class, whose confidences a trajectory shows."""
    return np.column_stack([batch.targets, batch.source_classes])


def trajectory_of(
    locations: np.ndarray,
    log_probabilities: np.ndarray,
    shapes: np.ndarray | None = None,
    shape_choices: np.ndarray | None = None,
) -> sx.Trajectory:
    """From `locations` [runs, frames, strokes, 2] and the watched classes' `log_probabilities` [runs, frames, 2]."""
    confidence, source_confidence = np.moveaxis(np.exp(log_probabilities), -1, 0)
    return sx.Trajectory(locations, confidence, source_confidence, shapes=shapes, shape_choices=shape_choices)
