"""What an audit check is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from scipy.special import log_softmax

from sketchexplain.analysis.audit.sample import AuditSample
from sketchexplain.analysis.progress import OnStep, reporting
from sketchexplain.common import distributed
from sketchexplain.models.acceptance import acceptable
from sketchexplain.models.batching import all_logits
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

T = TypeVar("T")
REFUSED = -1


@dataclass
class AuditJob:
    """One check's work on one `model`. Classes are numbers: places in `model.classes`.

    Look for suspects in `search`, which may hold sketches that the model learnt from, and measure them on `confirm`,
    which holds others. `labelled` is false if the labels are only the model's own answers. `others` has a job, on the
    same sketches, for each model that was named after this one, and `model_count` counts all the models. If the user
    asks about one class only, `focus` is that class: findings about others are dropped, so a check may skip them.
    """

    model: Classifier
    search: AuditSample
    confirm: AuditSample
    labelled: bool
    seed: int
    focus: int | None
    others: Sequence[AuditJob]
    model_count: int
    on_step: OnStep
    gaps: list[str] = field(default_factory=list, init=False)

    @property
    def classes(self) -> list[int]:
        """The classes that the sketches have."""
        return np.union1d(self.search.labels, self.confirm.labels).tolist()

    def name_of(self, number: int) -> str:
        return self.model.classes[number]

    def rng(self, *keys: int) -> np.random.Generator:
        """Random numbers that depend only on the seed and the keys, such as a class, and not on what ran before."""
        return np.random.default_rng([self.seed, *keys])

    def log_probabilities(self, sketches: Sequence[Sketch]) -> np.ndarray:
        """[sketches, classes]. A row is NaN if an edit has taken its sketch past the model's limits."""
        sketches = SketchSet.of(sketches)
        taken = acceptable(self.model, sketches, on_bad=lambda error: None)
        result = np.full((len(sketches), len(self.model.classes)), np.nan)
        if taken.any():
            result[taken] = log_softmax(all_logits(self.model, sketches[taken]).astype(float), axis=1)
        return result

    def answers(self, sketches: Sequence[Sketch]) -> np.ndarray:
        """The model's class for each sketch [sketches], or -1 for one past its limits, which should not be counted."""
        scores = self.log_probabilities(sketches)
        return np.where(np.isnan(scores[:, 0]), REFUSED, scores.argmax(1))

    def for_each_class(self, doing: str, work: Callable[[int], T]) -> dict[int, T]:
        """`work(class)` for every class, under a progress bar. The processes of a `torchrun` share the classes."""
        classes = self.classes
        mine = classes[distributed.rank() :: distributed.size()]
        done = {number: work(number) for number in reporting(mine, doing, self.on_step)}
        everyones = {number: result for part in distributed.gathered(done) for number, result in part.items()}
        return {number: everyones[number] for number in classes}

    def not_checked(self, reason: str, classes: Sequence[int] = ()) -> None:
        """Tells the user that the check could not be made, at all or for some `classes`, and why."""
        names = [self.name_of(number) for number in classes]
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        self.gaps.append(f"{listed}: {reason}" if names else reason)
