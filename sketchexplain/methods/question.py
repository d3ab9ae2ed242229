"""Which class is explained, and which class it is set against."""

from dataclasses import dataclass

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.labels import class_number
from sketchexplain.methods.explainer import Explainer
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketchset import SketchSet

PREDICTED, LABEL = "predicted", "label"


@dataclass(frozen=True)
class Question:
    """Why `target`, and not `against`? One method puts this to one model.

    Each is the name of a class, or `predicted` or `label` for a class of each sketch's own. If the model has a class
    of that very name, the class is meant.
    """

    explainer: Explainer
    model: Classifier
    target: str | None
    against: str | None

    @classmethod
    def checked(cls, explainer: Explainer, model: Classifier, target: str | None, against: str | None) -> "Question":
        """Refuses whatever can be seen to be wrong before any sketch is read."""
        named_target, named_rival = _named_class(target, model), _named_class(against, model)
        if against is not None and not explainer.is_attribution:
            raise SketchExplainError(
                f"--against suits methods that score strokes or pixels, and {explainer.name} does not; "
                f"to see it change a sketch into a class, give --target"
            )
        if against is not None and (against == target or (named_rival is not None and named_rival == named_target)):
            raise SketchExplainError(f"--target and --against are both {against!r}; they must differ")
        # A sketch's own class is recovered, not transferred to, so only a named class counts as a given target.
        return cls(explainer.resolved(named_target is not None), model, target, against)

    def targets(self, sources: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The class to explain for each sketch."""
        if self.target is None:
            return self.explainer.default_targets(sources, probabilities)
        return self._classes(self.target, sources, probabilities)

    def rivals(self, sources: np.ndarray, probabilities: np.ndarray) -> np.ndarray | None:
        """The class that each sketch's target is set against, if any."""
        if self.against is None or not self.explainer.has_target:
            return None
        return self._classes(self.against, sources, probabilities)

    def _classes(self, name: str, sources: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        number = _named_class(name, self.model)
        if number is not None:
            return np.full_like(sources, number)
        return probabilities.argmax(1) if name == PREDICTED else sources


def source_classes(sketches: SketchSet, model: Classifier, probabilities: np.ndarray) -> np.ndarray:
    """Each sketch's label if the model knows it, else its prediction."""
    labels = sketches.class_numbers(model.classes)
    return np.where(labels >= 0, labels, probabilities.argmax(1))


def _named_class(name: str | None, model: Classifier) -> int | None:
    if name is None or (name in (PREDICTED, LABEL) and name not in model.classes):
        return None
    return class_number(name, model.classes)
