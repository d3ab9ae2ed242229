"""A floor under the stroke-deletion area of any order, on the sample that `score DATA --limit 150` takes.

usage: python benchmarks/deletion_bound.py DATA
"""

import sys

import numpy as np

import sketchexplain as sx

MOST_STROKES_SEARCHED = 11


class DeletionFloor(sx.Metric):
    name = summary = "deletion-floor"
    higher_is_better = False

    def terms(self, trial):
        return {"value": np.array([_floor(trial, index) for index in range(len(trial.sketches))])}


def _floor(trial, index):
    """At each count, the worst subset of all; a longer sketch is credited with 0."""
    count = trial.sketches.stroke_counts[index]
    if count > MOST_STROKES_SEARCHED:
        return 0.0
    subsets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    worth = sx.subset_probabilities(trial.model, trial.sketches[index : index + 1], np.zeros(2**count, int), subsets)
    lowest = [worth[subsets.sum(1) == size, trial.targets[index]].min() for size in range(count + 1)]
    return np.trapezoid(lowest, dx=1 / count)


if __name__ == "__main__":
    board = sx.score(sys.argv[1], ["quickdraw30"], ["ink"], [DeletionFloor()], limit=150)
    print(f"no order has a stroke-deletion area below {board.scores[0].value:.3f}")
