"""Does a separately trained model, looking at the picture, see what the optimised model claims to see?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sketchexplain.common.labels import class_numbers
from sketchexplain.common.options import option
from sketchexplain.explanations.parts.trajectory import CONFIDENT, Trajectory
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.canvas import ink_kept
from sketchexplain.sketches.sketch import Sketch


@dataclass(frozen=True)
class Readability(Metric):
    """The share of final layouts that keep their ink on the canvas, and that a judge takes for the target.

    value = mean of [argmax judge(final) = target and ink_kept(final) >= least_ink]. The measure is our own; SketchXAI
    (Qu et al., 2023) judges its inversions by eye. Beside it stand the judge's share on the `original` and on the
    `start`, the share that ends `confident`, the mean `ink_kept`, and the strokes' `distance` from their drawn places.

        sx.score(sx.examples(), ["quickdraw30"], ["sli"], ["readability"])
    """

    name = "readability"
    summary = "Share of final layouts that keep their ink and that a judge model recognises as the target."
    higher_is_better = True
    accepts = (Trajectory,)

    least_ink: float = option(
        0.8,
        "A layout with less of its ink on the canvas is a fragment, and counts as unreadable.",
        minimum=0,
        maximum=1,
    )

    def terms(self, trial: Trial[Classifier]) -> dict[str, np.ndarray]:
        judge, explanations = trial.judge(), trial.explanations
        runs = [explanation.part(Trajectory) for explanation in explanations]
        originals = [explanation.sketch for explanation in explanations]
        starts = [run.sketch_at(sketch, 0) for run, sketch in zip(runs, originals, strict=True)]
        finals = [run.sketch_at(sketch) for run, sketch in zip(runs, originals, strict=True)]
        targets = [explanation.target for explanation in explanations]
        return {
            "value": self._readable(judge, finals, targets),
            "original": self._readable(judge, originals, [explanation.source_class for explanation in explanations]),
            "start": self._readable(judge, starts, targets),
            "confident": np.array([run.confidence[0, -1] > CONFIDENT for run in runs]),
            "ink_kept": np.array([ink_kept(final) for final in finals]),
            "distance": np.array([_distance(*pair) for pair in zip(originals, finals, strict=True)]),
        }

    def _readable(self, judge: Classifier, sketches: Sequence[Sketch], names: Sequence[str]) -> np.ndarray:
        """1 for each sketch that is no fragment and is judged as named, else 0. NaN if the judge lacks the class."""
        from sketchexplain.models.batching import all_logits  # `score --help` lists this metric without torch

        wanted = np.array(class_numbers(names, judge.classes))
        is_whole = np.array([ink_kept(sketch) >= self.least_ink for sketch in sketches])
        is_named = all_logits(judge, sketches).argmax(1) == wanted
        return np.where(wanted >= 0, is_whole & is_named, np.nan)


def _distance(drawn: Sketch, final: Sketch) -> float:
    """How far strokes end from where they were drawn, less their mean shift weighted by ink."""
    moves = final.locations - drawn.locations
    return float(np.hypot(*(moves - np.average(moves, 0, drawn.ink_lengths + 1e-6)).T).mean())
