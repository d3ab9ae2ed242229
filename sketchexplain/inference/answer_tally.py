"""Noticing a model that does not work on the input, whose explanations would mean nothing."""

import logging
from collections import Counter
from collections.abc import Iterable

import numpy as np

from sketchexplain.common.labels import class_numbers
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.batching import all_logits
from sketchexplain.models.protocols import Classifier
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.sketchset import SketchSet

# Shares of the way from chance to a perfect score.
_NEAR_CHANCE, _WORKING = 0.2, 0.5
_BAD_LUCK = 0.05
_NEARLY_ALL, _FEWEST_ALIKE = 0.95, 5
_MOST_TRIED = 200
_CAUSES = (
    "The likely causes are preprocessing unlike its training (ink colour, value range, line width, row format, scale), "
    "class names in another order than its outputs, or too little training."
)


class AnswerTally:
    """Counts a model's answers, to call it out if it is near chance or gives one class to everything.

    `predict`, `evaluate` and `train` keep one themselves. To check a model before other work:

        print(sx.AnswerTally(model).try_on(sx.read_set("doodles")).warning())
    """

    def __init__(self, model: Classifier) -> None:
        self.model = model
        self._counts: Counter[tuple[str | None, str]] = Counter()

    def add(self, label: str | None, prediction: str, count: int = 1) -> None:
        """Counts `count` sketches with this label that the model took for the class `prediction`."""
        self._counts[label, prediction] += count

    def try_on(self, sketches: SketchSet, rows: np.ndarray | None = None) -> "AnswerTally":
        """Counts the model's answers on up to 200 of the sketches, or of their `rows`. Returns the tally."""
        rows = np.arange(len(sketches)) if rows is None else rows
        sample = sketches[np.random.default_rng(0).permutation(rows)[:_MOST_TRIED]]
        for sketch, prediction in zip(sample, self._answers(sample), strict=True):
            self.add(sketch.label, prediction)
        return self

    def warning(self) -> str | None:
        """The symptom and its likely causes, or None if the model seems to work or too little is known."""
        symptom = self._one_class_for_all() or self._near_chance() or self._fails_on_examples()
        return f"{self.model.info.name} {symptom}. {_CAUSES}" if symptom else None

    def log_warning(self) -> str | None:
        """Logs the `warning`, if there is one, so that Python and the command line both show it, and returns it."""
        if text := self.warning():
            logging.getLogger("sketchexplain").warning(f"Warning: {text}")
        return text

    def _answers(self, sketches: SketchSet) -> Iterable[str]:
        return [self.model.classes[number] for number in all_logits(self.model, sketches).argmax(1)]

    def _labelled(self) -> Counter[tuple[str, str]]:
        """The counts for the labels that the model knows, in its own spelling."""
        classes, known = self.model.classes, Counter[tuple[str, str]]()
        numbers = class_numbers([label for label, _ in self._counts], classes)
        for number, ((_, prediction), count) in zip(numbers, self._counts.items(), strict=True):
            if number >= 0:
                known[classes[number], prediction] += count
        return known

    def _near_chance(self) -> str | None:
        labelled, chance = self._labelled(), 1 / len(self.model.classes)
        total = labelled.total()
        right = sum(count for (label, prediction), count in labelled.items() if label == prediction)
        if not total or right / total > chance + _NEAR_CHANCE * (1 - chance):
            return None
        from scipy.special import bdtr

        # On a few sketches, a model that works may do as badly by luck.
        if bdtr(right, total, chance + _WORKING * (1 - chance)) > _BAD_LUCK:
            return None
        return f"is near chance: it names {right:,} of {total:,} labelled sketches, and guessing gives {chance:.0%}"

    def _one_class_for_all(self) -> str | None:
        answers, total = Counter[str](), self._counts.total()
        for (_, prediction), count in self._counts.items():
            answers[prediction] += count
        if total < _FEWEST_ALIKE:
            return None
        ((favourite, count),) = answers.most_common(1)
        if count < _NEARLY_ALL * total or not self._deserved_other_answers(favourite):
            return None
        return f"gives one class to everything: it takes {count:,} of {total:,} sketches for {favourite!r}"

    def _fails_on_examples(self) -> str | None:
        """A few sketches cannot tell. If none was named rightly, a model that we did not train gets the examples."""
        is_ever_right = any(label == prediction for label, prediction in self._labelled())
        if self.model.info.training or is_ever_right or not 0 < self._counts.total() < _FEWEST_ALIKE:
            return None
        varied = accepted_set(self.model, examples(), on_bad=lambda error: None)
        if (varied.class_numbers(self.model.classes) >= 0).sum() < 2:
            return None
        tally = AnswerTally(self.model).try_on(varied)
        symptom = tally._one_class_for_all() or tally._near_chance()
        return f"was tried on the example sketches, and {symptom}" if symptom else None

    def _deserved_other_answers(self, favourite: str) -> bool:
        """One answer is right for a file of one class. Without labels to tell, the varied examples are tried."""
        if labelled := self._labelled():
            others = sum(count for (label, _), count in labelled.items() if label != favourite)
            return others > _NEAR_CHANCE * labelled.total()
        varied = accepted_set(self.model, examples(), on_bad=lambda error: None)
        return len(varied) > 1 and set(self._answers(varied)) == {favourite}
