from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import sketchexplain as sx


@dataclass(frozen=True)
class LeaveOneOut(sx.Explainer):
    name = "leave-one-out"
    summary = "How far the target's probability falls without each stroke."
    needs_strokes = True

    relative: bool = sx.option(False, "Give each fall as a share of the probability.")

    def explain(self, batch: sx.Batch) -> Iterator[sx.StrokeScores]:
        for sketch, target, whole in zip(batch.sketches, batch.targets, batch.probabilities, strict=True):
            without = [sketch.keeping(others) for others in ~np.eye(sketch.stroke_count, dtype=bool)]
            falls = whole[target] - sx.all_probabilities(batch.model, without)[:, target]
            yield sx.StrokeScores(falls / max(whole[target], 1e-9) if self.relative else falls, "fall without it")


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [LeaveOneOut]
