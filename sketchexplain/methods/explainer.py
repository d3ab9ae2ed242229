"""The base of every explanation method."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic

import numpy as np
from typing_extensions import TypeVar

from sketchexplain.models.protocols import Classifier, missing_protocols

if TYPE_CHECKING:
    from torch import Tensor

    from sketchexplain.explanations.parts.part import Part
    from sketchexplain.sketches.sketchset import SketchSet

    # For one sketch: a part, or a list of parts, notes (text) and extra JSON keys (a dict).
    Finding = Part | Sequence[Part | str | dict[str, Any]]

Model = TypeVar("Model", bound=Classifier, covariant=True, default=Classifier)
Scores = TypeVar("Scores", np.ndarray, "Tensor")


@dataclass(frozen=True)
class FirstLook:
    """A method's own first pass over a batch: its `logits` [sketches, classes], and the `work` to reuse."""

    logits: Tensor
    work: Any


@dataclass(frozen=True)
class Batch(Generic[Model]):
    """What an explainer is given. Annotate it with the protocol that the method needs, as in `Batch[LayoutModel]`.

    Classes are numbers, places in `model.classes`. `targets`, `source_classes` and `against` are [sketches], and
    `probabilities` is [sketches, classes]. A source class is the label if the model knows it, else the prediction.
    `against` is set when the user asks "why the target, and not this class?". `work` is what the method's
    `first_look` kept, if it has one.
    """

    model: Model
    sketches: SketchSet
    targets: np.ndarray
    source_classes: np.ndarray
    probabilities: np.ndarray
    seed: int
    against: np.ndarray | None = None
    work: Any = None

    @property
    def target_tensor(self) -> Tensor:
        """`targets`, on the model's device."""
        import torch

        return torch.tensor(self.targets, device=self.model.device)

    def rng(self, index: int) -> np.random.Generator:
        """Random numbers for one sketch, whatever else is in the batch."""
        return self.sketches[index].rng(self.seed)

    def evidence(self, scores: Scores, owners: np.ndarray | None = None) -> Scores:
        """The number to explain in each row: the target's score, less that of `against` if it is set.

        `scores` is [rows, classes], logits or probabilities, as an array or a tensor; the result is [rows]. Row `i`
        belongs to sketch `owners[i]`, or by default to sketch `i`.
        """
        rows = np.arange(len(scores))
        sketches = rows if owners is None else owners
        for_target = scores[rows, self.targets[sketches]]
        if self.against is None:
            return for_target
        return for_target - scores[rows, self.against[sketches]]


@dataclass(frozen=True)
class Explainer:
    """An explanation method. Subclass it as a frozen dataclass: the fields, made with `option`, are its options.

    A subclass sets `name` and `summary`, and may set:

    - `needs`: the protocols that a model must follow.
    - `needs_strokes`: a picture is traced into strokes first.
    - `has_target`: false if the result is the same for every class.
    - `is_attribution`: false if the result is not a score for each piece of the sketch, so `against` means nothing.
    - `contrasts`: true if `explain` honours `batch.against`. Otherwise it is run once for each of the two classes,
      and the scores are subtracted.
    - `default_model`: the bundled model to use when none is named.
    - `closing_metric`: a metric with which the `explain` command ends.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    needs: ClassVar[tuple[Any, ...]] = (Classifier,)
    needs_strokes: ClassVar[bool] = False
    has_target: ClassVar[bool] = True
    is_attribution: ClassVar[bool] = True
    contrasts: ClassVar[bool] = False
    default_model: ClassVar[str | None] = None
    closing_metric: ClassVar[str | None] = None

    def explain(self, batch: Batch[Any]) -> Iterable[Finding]:
        """One finding per sketch, in order: a `Part`, or a list of parts, notes (text) and extra JSON keys (a dict)."""
        raise NotImplementedError

    def first_look(self, model: Any, sketches: SketchSet) -> FirstLook | None:
        """A method that must run the model on the sketches anyway may do so here, and spare the pass that predicts."""
        return None

    def objection(self, model: Classifier) -> str | None:
        """Why the method cannot explain this model, if it cannot."""
        return missing_protocols(model, self.needs)

    def resolved(self, target_given: bool) -> Explainer:
        """A copy with the options that were left open filled in, as results will record them."""
        return self

    def default_targets(self, source_classes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The classes to explain when the user names none, [sketches]."""
        return source_classes


def best_other_class(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row of `probabilities` [sketches, classes], its likeliest class apart from `classes` [sketches]."""
    others = probabilities.copy()
    others[np.arange(len(others)), classes] = -1
    return others.argmax(axis=1)
