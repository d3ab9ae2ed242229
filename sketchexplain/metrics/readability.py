"""Does a separately trained model, looking at the picture, see what the optimised model claims to see?"""

import numpy as np

from sketchexplain.common.labels import class_numbers
from sketchexplain.explanations.parts.trajectory import CONFIDENT, Trajectory
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.models.batching import all_logits
from sketchexplain.sketches.sketch import Sketch


class Readability(Metric):
    name = "readability"
    summary = "Share of final layouts that a judge model recognises as the target."
    higher_is_better = True
    accepts = (Trajectory,)

    def terms(self, trial: Trial) -> dict[str, np.ndarray]:
        judge = trial.judge()
        runs = [(explanation.part(Trajectory), explanation.sketch) for explanation in trial.explanations]
        finals = [run.sketch_at(sketch) for run, sketch in runs]

        def recognised(sketches: list[Sketch], names: list[str]) -> np.ndarray:
            wanted = np.array(class_numbers(names, judge.classes))
            return np.where(wanted >= 0, all_logits(judge, sketches).argmax(1) == wanted, np.nan)

        targets = [explanation.target for explanation in trial.explanations]
        return {
            "value": recognised(finals, targets),
            "original": recognised([sketch for _, sketch in runs], [e.source_class for e in trial.explanations]),
            "start": recognised([run.sketch_at(sketch, 0) for run, sketch in runs], targets),
            "confident": np.array([run.confidence[0, -1] > CONFIDENT for run, _ in runs]),
            "distance": np.array([_distance(sketch, final) for (_, sketch), final in zip(runs, finals, strict=True)]),
        }


def _distance(drawn: Sketch, final: Sketch) -> float:
    """How far strokes end from where they were drawn, less their mean shift weighted by ink."""
    moves = final.locations - drawn.locations
    return float(np.hypot(*(moves - np.average(moves, 0, drawn.ink_lengths + 1e-6)).T).mean())
