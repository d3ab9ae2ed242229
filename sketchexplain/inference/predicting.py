"""What a model takes sketches for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sketchexplain.common.errors import OnBad, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.models.acceptance import acceptable
from sketchexplain.models.batching import all_probabilities, chunked
from sketchexplain.models.loading import as_model, default_classes, default_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.readers.reading import Inputs, as_sketches
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_WINDOW = 2048


@dataclass(frozen=True)
class Prediction:
    sketch: Sketch
    model: str
    top: list[tuple[str, float]]  # the five likeliest classes and their probabilities

    @property
    def prediction(self) -> str:
        return self.top[0][0]

    @property
    def confidence(self) -> float:
        return self.top[0][1]

    def summary(self) -> dict[str, Any]:
        return {
            "source": self.sketch.source,
            "label": self.sketch.label,
            "prediction": self.prediction,
            "confidence": self.confidence,
            "top": dict(self.top),
            "model": self.model,
        }


def predict(
    inputs: Inputs | None = None, model: Classifier | PathLike | None = None, *, limit: int | None = None
) -> list[Prediction]:
    """One prediction per sketch, in order."""
    given = as_model(model) if model else None
    sketches = list(as_sketches(inputs, limit, given.classes if given else default_classes()))
    return list(predict_each(sketches, given or default_model(any(sketch.from_image for sketch in sketches))))


def predict_each(sketches: Iterable[Sketch], model: Classifier, *, on_bad: OnBad = refuse) -> Iterator[Prediction]:
    """Like `predict`, but as a stream, so memory does not grow with the input."""
    for chunk in chunked(sketches, _WINDOW):
        window = SketchSet.of(chunk)
        usable = np.flatnonzero(acceptable(model, window, on_bad))
        probabilities = all_probabilities(model, window[usable])
        ranking = np.argsort(-probabilities, kind="stable")[:, :5]
        values = np.take_along_axis(probabilities, ranking, 1).astype(float).round(6)
        for index, numbers, row in zip(usable, ranking.tolist(), values.tolist(), strict=True):
            top = [(model.classes[number], value) for number, value in zip(numbers, row, strict=True)]
            yield Prediction(chunk[index], model.info.name, top)
