"""The score with which `explain` ends for a method that names a metric."""

from functools import cache

import numpy as np

from sketchexplain.explanations.explanation import Explanation
from sketchexplain.methods.controls import installed_controls
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.findings import explain_batch
from sketchexplain.metrics.judge import judge_for
from sketchexplain.metrics.metric import find_metric
from sketchexplain.metrics.result import Score
from sketchexplain.metrics.tally import Tally, compared_scores
from sketchexplain.models.acceptance import with_strokes
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketchset import SketchSet

_BATCH_SIZE = 16


class ClosingScore:
    """A method's `closing_metric` over a stream of its explanations, with the controls on the same sketches."""

    def __init__(self, explainer: Explainer, model: Classifier, seed: int) -> None:
        self._metric, self._model, self._seed = find_metric(str(explainer.closing_metric)), model, seed
        judge = cache(lambda: judge_for(model, None))
        self._tallies = [Tally(model, each, self._metric, judge) for each in (explainer, *installed_controls())]
        self._waiting: list[Explanation] = []
        self._measured_count = 0

    def add(self, explanation: Explanation) -> None:
        """Counts one more explanation."""
        self._waiting.append(explanation)
        if len(self._waiting) == _BATCH_SIZE:
            self._measure_waiting()

    def scores(self) -> list[Score]:
        """The method's, then the controls'."""
        if self._waiting:
            self._measure_waiting()
        return compared_scores(self._tallies, self._seed)

    def _measure_waiting(self) -> None:
        own, *controls = self._tallies
        sketches = SketchSet.of(explanation.sketch for explanation in self._waiting)
        if self._metric.needs_strokes:
            sketches = with_strokes(sketches)
        places = self._measured_count + np.arange(len(sketches))
        targets = np.array([self._model.classes.index(explanation.target) for explanation in self._waiting])
        own.add(places, sketches, self._waiting)
        for control in controls:
            control.add(places, sketches, explain_batch(sketches, control.explainer, self._model, targets, self._seed))
        self._measured_count += len(sketches)
        self._waiting = []
