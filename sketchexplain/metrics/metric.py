"""What a measure of explanations provides, and what it is given."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

import numpy as np

from sketchexplain.common.options import Option, configured, options_of
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.part import Attribution, Part
from sketchexplain.methods.explainer import Explainer, Model
from sketchexplain.models.protocols import Classifier, missing_protocols
from sketchexplain.registry import installed
from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True)
class Trial(Generic[Model]):
    """One batch of one method's explanations of one model.

    Annotate it with the protocol that the metric needs, as in `Trial[PixelModel]`. `targets` is [sketches], places in
    `model.classes`. `judge()` loads a second model, which has learnt nothing from the first.
    """

    model: Model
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
    """A measure of explanations. Subclass it as a frozen dataclass: the fields, made with `option`, are its options.

    `terms` measures each sketch, and `combine` turns the terms' means into the figures that are reported. A subclass
    sets `name`, `summary` and `higher_is_better`, and may set:

    - `accepts`: the kinds of part that it reads. One kind of attribution is converted to another as needed.
    - `needs`: the protocols that a model must follow.
    - `needs_strokes`: pictures are traced into strokes first.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    higher_is_better: ClassVar[bool]
    accepts: ClassVar[tuple[type[Part], ...]] = (Attribution,)
    needs: ClassVar[tuple[Any, ...]] = (Classifier,)
    needs_strokes: ClassVar[bool] = False

    def terms(self, trial: Trial[Any]) -> Mapping[str, np.ndarray]:
        """Named arrays, each [sketches] or [sketches, ...]. NaN leaves a sketch out of that term's mean."""
        raise NotImplementedError

    def combine(self, means: Mapping[str, Any]) -> dict[str, Any]:
        """The figures to report, by default the means themselves. They must hold `value`, and may hold a `note`."""
        return dict(means)

    def objection(self, trial: Trial[Any]) -> str | None:
        """Why the metric does not apply, if it does not."""
        if not all(any(map(explanation.find, self.accepts)) for explanation in trial.explanations):
            if Attribution in self.accepts:
                return "it needs a method that scores strokes, segments or pixels"
            return f"it needs a method that gives {' or '.join(kind.__name__ for kind in self.accepts)}"
        return missing_protocols(trial.model, self.needs)


def metric_options(metric: Metric | type[Metric]) -> list[Option]:
    """The options of a metric. It has none unless it is a dataclass whose fields were all made with `option`."""
    if dataclasses.is_dataclass(metric) and all("help" in field.metadata for field in dataclasses.fields(metric)):
        return options_of(metric)
    return []


def find_metric(metric: str | Metric | type[Metric], options: Mapping[str, Any] | None = None) -> Metric:
    """The metric of that name or class, with `options` set and checked, as a dict by name."""
    found = installed().get("metrics", metric) if isinstance(metric, str) else metric
    instance = found() if isinstance(found, type) else found
    return configured(instance, options or {}, instance.name) if options or metric_options(instance) else instance
