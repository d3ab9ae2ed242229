"""What a model takes sketches for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.frames import to_frame
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.models.acceptance import acceptable, as_read_by
from sketchexplain.models.batching import all_logits, chunked
from sketchexplain.models.loading import as_model, default_classes, default_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.readers.reading import Inputs, as_sketches
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_WINDOW = 2048
_TOP = 5


class NotANumber(SketchExplainError):
    """A model's scores are NaN or infinite."""


@dataclass(frozen=True)
class Prediction:
    """What the model named `model` takes `sketch` for. `top` is the five likeliest classes, with probabilities."""

    sketch: Sketch
    model: str
    top: list[tuple[str, float]]

    @property
    def prediction(self) -> str:
        """The likeliest class."""
        return self.top[0][0]

    @property
    def confidence(self) -> float:
        """Its probability."""
        return self.top[0][1]

    def summary(self) -> dict[str, Any]:
        """What `predict --json` prints."""
        return {
            "source": self.sketch.source,
            "label": self.sketch.label,
            "prediction": self.prediction,
            "confidence": self.confidence,
            "top": dict(self.top),
            "model": self.model,
            "traced": self.sketch.traced,
        }


class Predictions(list[Prediction]):
    """A list of predictions."""

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each, and the keys of `summary` as columns."""
        return to_frame(self)


def predict(
    inputs: Inputs | None = None, model: Classifier | PathLike | None = None, *, limit: int | None = None
) -> Predictions:
    """One prediction for each sketch, in order. `inputs` are sketches, paths or arrays; by default, the examples.

    The result is a list that also turns into a data frame:

        sx.predict("cat.ndjson", limit=100).to_frame()
    """
    given = as_model(model) if model else None
    sketches = list(as_sketches(inputs, limit, given.classes if given else default_classes()))
    return Predictions(predict_each(sketches, given or default_model(any(sketch.from_image for sketch in sketches))))


def predict_each(sketches: Iterable[Sketch], model: Classifier, *, on_bad: OnBad = refuse) -> Iterator[Prediction]:
    """Like `predict`, but as a stream, so memory does not grow with the input."""
    tally = AnswerTally(model)
    for chunk in chunked(sketches, _WINDOW):
        window = as_read_by(model, chunk)
        usable = np.flatnonzero(acceptable(model, window, on_bad))
        ranking, probabilities = likeliest_classes(model, window[usable])
        rows = zip(usable.tolist(), ranking.tolist(), probabilities.astype(float).round(6).tolist(), strict=True)
        for index, numbers, values in rows:
            sketch = window[index] if chunk[index].from_image else chunk[index]  # a picture may have been traced
            top = [(model.classes[number], value) for number, value in zip(numbers, values, strict=True)]
            tally.add(sketch.label, top[0][0])
            yield Prediction(sketch, model.info.name, top)
    tally.log_warning()


def likeliest_classes(model: Classifier, sketches: SketchSet) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of each sketch's five likeliest classes, and their probabilities: both [sketches, 5]."""
    logits = torch.from_numpy(all_logits(model, sketches))
    ranking = logits.topk(min(_TOP, len(model.classes))).indices.numpy()
    probabilities = np.take_along_axis(logits.softmax(1).numpy(), ranking, 1)
    if len(failed := np.flatnonzero(np.isnan(probabilities[:, 0]))):
        source = sketches[int(failed[0])].source
        raise NotANumber(f"{model.info.name} gives NaN or infinite scores for {source}; its training may have diverged")
    return ranking, probabilities
