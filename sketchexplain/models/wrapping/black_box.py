"""Models of which only the class scores can be had."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common.stopping import stop_point
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.protocols import ModelInfo
from sketchexplain.models.wrapping.calling import blaming, check_repeatable, succeeds
from sketchexplain.models.wrapping.class_list import class_list
from sketchexplain.models.wrapping.forms import name_of
from sketchexplain.models.wrapping.outputs import Output, ScoreReader
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.geometry import QUICKDRAW_PIXEL
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


class BlackBox:
    """A `Classifier` and nothing more. `score` maps a set of sketches to logits [sketches, classes]."""

    device = torch.device("cpu")

    def __init__(self, classes: Sequence[str], info: ModelInfo, score: Callable[[SketchSet], Tensor]) -> None:
        self.classes: Sequence[str] = tuple(classes)
        self.info, self.score = info, score

    @torch.no_grad()
    def logits(self, sketches: Sequence[Sketch]) -> Tensor:
        return self.score(accepted_set(self, sketches)).cpu()

    def __repr__(self) -> str:
        return f"<BlackBox {self.info.name!r}, {len(self.classes)} classes>"


def wrap_function(
    function: Callable[[list[Any]], Any],
    classes: Sequence[str],
    *,
    drawings: bool = False,
    output: Output | None = None,
) -> BlackBox:
    """Any function from a list of sketches to their class scores, [sketches, classes], as a classifier.

    With `drawings`, it is given QuickDraw's `[[xs, ys], ...]`, from 0 to 255, in place of each `Sketch`. `output` is
    as in `wrap_raster`. If the function fails on a sketch without strokes, which Shapley values ask about, every class
    counts as equally likely there. For a function of pictures or of rows, use `wrap_raster` or `wrap_vector`.

    Example: `model = wrap_function(lambda sketches: forest.predict_proba(features(sketches)), classes)`.
    """
    classes = class_list(classes)
    name = name_of(function)

    def result(sketches: Sequence[Sketch]) -> Any:
        stop_point()
        return function([quickdraw_drawing(sketch) for sketch in sketches] if drawings else list(sketches))

    trial = examples()
    with blaming(name, "the example sketches"):
        reader = ScoreReader(tuple(classes)).suited_to(partial(result, trial), len(trial), output, is_torch=False)

    def logits(sketches: Sequence[Sketch]) -> Tensor:
        with blaming(name, f"{len(sketches)} sketches from {sketches[0].source} on"):
            return reader.logits(partial(result, sketches), len(sketches)).detach().cpu()

    def logits_of_inked(sketches: SketchSet) -> Tensor:
        scores = torch.zeros(len(sketches), len(classes))
        inked = sketches.point_counts > 0
        if inked.any():
            scores[torch.tensor(inked)] = logits(sketches[inked])
        return scores

    check_repeatable(name, logits(trial), logits(trial))
    blank = [trial[0].keeping(np.zeros(trial[0].stroke_count, bool))]
    takes_blank = succeeds(lambda: check_repeatable(name, logits(blank), logits(blank)))
    return BlackBox(classes, ModelInfo(name), logits if takes_blank else logits_of_inked)


def quickdraw_drawing(sketch: Sketch) -> list[list[list[int]]]:
    """`[[xs, ys], ...]` as in QuickDraw's simplified files: whole numbers from 0 to 255, pushed to the top left."""
    if not len(sketch.points):
        return []
    corner = sketch.points.min(0)
    # Only a drawing whose strokes were moved apart is larger than 255 of QuickDraw's pixels.
    pixel = max(QUICKDRAW_PIXEL, float((sketch.points - corner).max()) / 255)
    return [np.rint((stroke - corner) / pixel).astype(int).T.tolist() for stroke in sketch.strokes]
