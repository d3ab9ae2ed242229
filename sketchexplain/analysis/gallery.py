"""A model's commonest mistakes, explained as in figure 3 of the HI paper."""

from collections.abc import Iterator

import numpy as np
from PIL.Image import Image

from sketchexplain.drawing.panels import INK, Panel, sheet
from sketchexplain.inference.evaluation import Evaluation
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.explaining import Method, check_support, explain_batch, find_explainer
from sketchexplain.models.protocols import Classifier, FeatureMapModel

_SIZE = 150


def gallery_explainer(model: Classifier, method: Method | None = None) -> Explainer:
    if method is None:
        patches = getattr(model, "architecture", "").startswith("bagnet")
        method = "patch-heatmap" if patches else "grad-cam" if isinstance(model, FeatureMapModel) else "stroke-shapley"
    explainer = find_explainer(method).resolved(target_given=True)
    check_support(explainer, model)
    return explainer


def mistake_gallery(evaluation: Evaluation, model: Classifier, explainer: Explainer, rows: int = 5) -> Image | None:
    """One row for each of the commonest confusions, or None if there is none."""
    mistakes = evaluation.confusion * (1 - np.eye(len(model.classes), dtype=int))
    worst = np.argsort(-mistakes, axis=None, kind="stable")[: min(rows, np.count_nonzero(mistakes))]
    pairs = zip(*np.unravel_index(worst, mistakes.shape), strict=True)
    tiles = [tile for true, predicted in pairs for tile in _row(evaluation, model, explainer, true, predicted)]
    return (
        sheet(tiles, 5, f"Commonest mistakes · {explainer.name}", "Red is evidence for the class, blue against.")
        if tiles
        else None
    )


def _row(evaluation: Evaluation, model: Classifier, explainer: Explainer, true: int, predicted: int) -> Iterator[Image]:
    def example(label: int, prediction: int) -> np.ndarray:
        return np.flatnonzero((evaluation.labels == label) & (evaluation.predictions == prediction))[:1]

    def tile(index: np.ndarray, target: int, heading: str) -> Image:
        if not len(index):
            return Panel(_SIZE).finish(heading, "none in the data")
        sketches = evaluation.sketches[index]
        (explanation,) = explain_batch(sketches, explainer, model, np.array([target]), seed=0)
        probability = float(model.logits(sketches).softmax(1)[0, target])
        panel = explanation.parts[0].panel(explanation.sketch, _SIZE)
        return panel.finish(heading, f"{probability:.0%} {model.classes[target]}")

    wrong = example(true, predicted)
    yield (
        Panel(_SIZE)
        .sketch(evaluation.sketches[wrong][0], INK, 0.6)
        .finish("misclassified", f"1 of {evaluation.confusion[true, predicted]} like it")
    )
    yield tile(wrong, true, "its true class")
    yield tile(wrong, predicted, "its predicted class")
    yield tile(example(true, true), true, "true class, got right")
    yield tile(example(predicted, predicted), predicted, "predicted class, got right")
