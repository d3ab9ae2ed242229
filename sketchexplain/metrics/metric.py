"""What a measure of explanations provides."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sketchexplain.models.protocols import Classifier, missing_protocols

if TYPE_CHECKING:
    from sketchexplain.explanations.explanation import Explanation
    from sketchexplain.explanations.parts.part import Part
    from sketchexplain.methods.explainer import Explainer
    from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True)
class Trial:
    """One batch of one method's explanations of one model. Classes are places in `model.classes`."""

    model: Any
    explainer: Explainer
    sketches: SketchSet
    explanations: Sequence[Explanation]
    targets: np.ndarray
    seed: int
    judge: Callable[[], Classifier]

    def rng(self, index: int) -> np.random.Generator:
        """Random numbers for one sketch, the same that its explainer was given."""
        return self.sketches[index].rng(self.seed)


class Metric:
    """`terms` measures each sketch; `combine` turns the terms' means into the figures reported."""

    name: ClassVar[str]
    summary: ClassVar[str]
    higher_is_better: ClassVar[bool]
    accepts: ClassVar[tuple[type[Part], ...]]  # an explanation must have one of these kinds
    needs: ClassVar[tuple[Any, ...]] = (Classifier,)
    needs_strokes: ClassVar[bool] = False

    def terms(self, trial: Trial) -> Mapping[str, np.ndarray]:
        """Arrays with one row per sketch; NaN leaves a sketch out of that term's mean."""
        raise NotImplementedError

    def combine(self, means: Mapping[str, Any]) -> dict[str, Any]:
        """Must hold `value`, and may hold a `note`."""
        return dict(means)

    def objection(self, trial: Trial) -> str | None:
        """Why the metric does not apply, if it does not."""
        if not all(any(map(explanation.find, self.accepts)) for explanation in trial.explanations):
            return f"it needs a method that gives {' or '.join(kind.__name__ for kind in self.accepts)}"
        if self.needs_strokes and trial.sketches.records["from_image"].any():
            return "it needs strokes, and images have pixels only"
        return missing_protocols(trial.model, self.needs)
