"""The base of every explanation method."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sketchexplain.models.protocols import Classifier, missing_protocols

if TYPE_CHECKING:
    from torch import Tensor

    from sketchexplain.explanations.parts.part import Part
    from sketchexplain.sketches.sketchset import SketchSet

    # For one sketch: a part, or a list of parts, notes (text) and extra JSON keys (a dict).
    Finding = Part | Sequence[Part | str | dict[str, Any]]


@dataclass(frozen=True)
class Batch:
    """What an explainer is given. Classes are numbers, places in `model.classes`."""

    model: Any
    sketches: SketchSet
    targets: np.ndarray
    source_classes: np.ndarray  # each sketch's label if the model knows it, else its prediction
    probabilities: np.ndarray  # [sketches, classes]
    seed: int

    @property
    def target_tensor(self) -> Tensor:
        import torch

        return torch.tensor(self.targets, device=self.model.device)

    def rng(self, index: int) -> np.random.Generator:
        """Random numbers for one sketch, whatever else is in the batch."""
        return self.sketches[index].rng(self.seed)


@dataclass(frozen=True)
class Explainer:
    """Subclass it as a frozen dataclass: the fields, made with `option`, are the method's options."""

    name: ClassVar[str]
    summary: ClassVar[str]
    needs: ClassVar[tuple[Any, ...]] = (Classifier,)
    needs_strokes: ClassVar[bool] = False
    default_model: ClassVar[str | None] = None
    closing_metric: ClassVar[str | None] = None

    def explain(self, batch: Batch) -> Iterable[Finding]:
        """One finding per sketch, in order."""
        raise NotImplementedError

    def objection(self, model: Classifier) -> str | None:
        """Why the method cannot explain this model, if it cannot."""
        return missing_protocols(model, self.needs)

    def resolved(self, target_given: bool) -> Explainer:
        """A copy with the options that were left open filled in, as results will record them."""
        return self

    def default_targets(self, source_classes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The classes to explain when the user names none."""
        return source_classes


def best_other_class(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each sketch, its likeliest class apart from the given one."""
    others = probabilities.copy()
    others[np.arange(len(others)), classes] = -1
    return others.argmax(axis=1)
