"""Running models on labelled sketches."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sketchexplain.common import distributed
from sketchexplain.common.errors import OnBad, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.inference.evaluation import Evaluation
from sketchexplain.inference.held_out import HeldOut, held_out
from sketchexplain.inference.predicting import likeliest_classes
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_WINDOW = 4096


def evaluate(
    data: PathLike | Sequence[Sketch],
    model: Classifier | PathLike | None = None,
    *,
    classes: Sequence[str] | None = None,
    per_class: int | None = None,
    include_seen: bool = False,
    on_bad: OnBad = refuse,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Evaluation:
    """Measures a model on the sketches of `data` that it has not seen. `held_out` chooses them, by these options.

    `on_progress` is told the size of each finished batch.

        result = sx.evaluate("doodles", "my-model")
        print(result.accuracy, result.interval, result.mistakes[:5])
    """
    models = [] if model is None else [model]
    held = held_out(data, models, classes=classes, per_class=per_class, include_seen=include_seen, on_bad=on_bad)
    return evaluate_together(held, on_progress)[0]


def evaluate_together(held: HeldOut, on_progress: Callable[[int], object] = lambda done: None) -> list[Evaluation]:
    """Measures several models on the same sketches, which none of them has seen.

    `held` is what `held_out` returns:

        old, new = sx.evaluate_together(sx.held_out("doodles", ["old-model", "new-model"]))
        print(new.difference_from(old))
    """
    return [_with_warning(_evaluation(held, model, on_progress), model) for model in held.models]


def evaluate_all(sketches: SketchSet, model: Classifier) -> Evaluation:
    """Measures every one of `sketches`, for a caller that has chosen them already."""
    return _evaluation(HeldOut(sketches, np.arange(len(sketches)), [model], 0, 0, []), model, lambda done: None)


def _evaluation(held: HeldOut, model: Classifier, on_progress: Callable[[int], object]) -> Evaluation:
    own_rows = distributed.own_share(held.rows)
    rankings, confidences = [], []
    for window in np.split(own_rows, range(_WINDOW, len(own_rows), _WINDOW)):
        ranking, probabilities = likeliest_classes(model, held.data[window])
        rankings.append(ranking)
        confidences.append(probabilities[:, 0].copy())
        on_progress(len(window))
    ranking, confidence = (distributed.joined_shares(np.concatenate(parts)) for parts in (rankings, confidences))
    labels = held.data.class_numbers(model.classes)[held.rows]
    return Evaluation(model.info.name, model.classes, held, labels, ranking, confidence)


def _with_warning(result: Evaluation, model: Classifier) -> Evaluation:
    tally = AnswerTally(model)
    for label, prediction in np.argwhere(result.confusion):
        tally.add(model.classes[label], model.classes[prediction], int(result.confusion[label, prediction]))
    return replace(result, warning=tally.log_warning())
