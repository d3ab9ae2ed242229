"""A model's commonest mistakes, explained as in figure 3 of the HI paper."""

from collections.abc import Iterator

import numpy as np
from PIL.Image import Image

from sketchexplain.drawing.colours import INK
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.inference.evaluation import Evaluation
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.findings import explain_batch
from sketchexplain.methods.suitability import Method, check_support, find_explainer
from sketchexplain.models.acceptance import as_read_by, with_strokes
from sketchexplain.models.batching import all_probabilities
from sketchexplain.models.protocols import BagOfPatchesModel, CamModel, Classifier
from sketchexplain.sketches.sketchset import SketchSet

_SIZE, _COLUMNS = 150, 5


def gallery_explainer(model: Classifier, method: Method | None = None) -> Explainer:
    """`method`, checked against the model. By default, the best of those that give maps for such a model."""
    if method is None:
        if isinstance(model, BagOfPatchesModel):
            method = "patch-heatmap"
        elif isinstance(model, CamModel):
            method = "grad-cam"
        else:
            method = "stroke-shapley"
    explainer = find_explainer(method).resolved(target_given=True)
    check_support(explainer, model)
    return explainer


def mistake_gallery(
    evaluation: Evaluation, model: Classifier, method: Method | None = None, rows: int = 5
) -> Image | None:
    """A picture with a row for each of the `rows` commonest confusions, or None if the model made no mistake.

    A row shows the most confident such mistake, its maps for the true and the predicted class, and for each of those
    classes the map of a sketch that the model got right.
    """
    explainer = gallery_explainer(model, method)
    mistakes = evaluation.confusion.copy()
    np.fill_diagonal(mistakes, 0)
    worst = np.argsort(-mistakes, axis=None, kind="stable")[: min(rows, np.count_nonzero(mistakes))]
    if not len(worst):
        return None
    pairs = zip(*np.unravel_index(worst, mistakes.shape), strict=True)
    tiles = [tile for true, predicted in pairs for tile in _row(evaluation, model, explainer, true, predicted)]
    return sheet(
        tiles, _COLUMNS, f"Commonest mistakes · {explainer.name}", "Red is evidence for the class, blue against."
    )


def _row(evaluation: Evaluation, model: Classifier, explainer: Explainer, true: int, predicted: int) -> Iterator[Image]:
    def surest(label: int, prediction: int) -> SketchSet:
        alike = np.flatnonzero((evaluation.labels == label) & (evaluation.predictions == prediction))
        chosen = alike[np.argsort(-evaluation.confidences[alike], kind="stable")[:1]]
        sketches = evaluation.held_out.data[evaluation.held_out.rows[chosen]]
        return with_strokes(sketches) if explainer.needs_strokes else as_read_by(model, sketches)

    def tile(sketches: SketchSet, target: int, heading: str) -> Image:
        if not len(sketches):
            return Panel(_SIZE).finish(heading, "none in the data")
        (explanation,) = explain_batch(sketches, explainer, model, target, seed=0)
        probability = all_probabilities(model, sketches)[0, target]
        panel = explanation.parts[0].panel(explanation.sketch, _SIZE)
        return panel.finish(heading, f"{probability:.0%} {model.classes[target]}")

    wrong, count = surest(true, predicted), evaluation.confusion[true, predicted]
    yield Panel(_SIZE).sketch(wrong[0], INK, 0.6).finish("misclassified", f"1 of {count} like it")
    yield tile(wrong, true, "its true class")
    yield tile(wrong, predicted, "its predicted class")
    yield tile(surest(true, true), true, "true class, got right")
    yield tile(surest(predicted, predicted), predicted, "predicted class, got right")
