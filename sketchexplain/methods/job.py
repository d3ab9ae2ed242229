"""One method's work on one model, window after window of sketches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sketchexplain.common.errors import OnBad, SketchExplainError
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.methods.explainer import Batch
from sketchexplain.methods.findings import explanations_of, looked_at
from sketchexplain.methods.question import Question, source_classes
from sketchexplain.models.acceptance import acceptable, as_read_by, with_strokes
from sketchexplain.models.batching import model_batches
from sketchexplain.sketches.sketchset import SketchSet

OnFailure = Callable[[SketchExplainError], None]

# A method that fails on so many sketches, and has succeeded on none, is not tried on the rest.
_PATIENCE = 3


@dataclass
class Job:
    """With an `on_failure`, an error in the method goes there and costs only the sketches that it occurs on."""

    question: Question
    seed: int
    on_bad: OnBad
    on_failure: OnFailure | None
    failures: int = 0
    successes: int = 0

    def explain(self, window: SketchSet) -> Iterator[tuple[int, Explanation]]:
        """The place in `window` and the explanation of each sketch that can be explained."""
        explainer, model = self.question.explainer, self.question.model
        sketches = with_strokes(window) if explainer.needs_strokes else as_read_by(model, window)
        usable = np.flatnonzero(acceptable(model, sketches, self.on_bad))
        for members in model_batches(model, sketches[usable]):
            yield from self._surviving_failure(sketches, usable[members])

    def _surviving_failure(self, sketches: SketchSet, places: np.ndarray) -> list[tuple[int, Explanation]]:
        if self.failures >= _PATIENCE and not self.successes:
            return []
        try:
            results = self._explained(sketches[places], places)
        except Exception as error:
            if self.on_failure is None:
                raise
            if len(places) > 1:
                return [result for alone in places[:, None] for result in self._surviving_failure(sketches, alone)]
            self.failures += 1
            self.on_failure(self._described(error, sketches[int(places[0])].source))
            return []
        self.successes += len(results)
        return results

    def _explained(self, sketches: SketchSet, places: np.ndarray) -> list[tuple[int, Explanation]]:
        question, model = self.question, self.question.model
        probabilities, work = looked_at(sketches, question.explainer, model)
        sources = source_classes(sketches, model, probabilities)
        targets, rivals = question.targets(sources, probabilities), question.rivals(sources, probabilities)
        batch = Batch(model, sketches, targets, sources, probabilities, self.seed, rivals, work)
        explanations = map(self._with_note_on_target, explanations_of(batch, question.explainer))
        return list(zip(places.tolist(), explanations, strict=True))

    def _with_note_on_target(self, explanation: Explanation) -> Explanation:
        if explanation.against == explanation.target:
            note = f"{explanation.target} is set against itself here, so every score is 0; give another --target."
        elif not explanation.has_target and (self.question.target or self.question.against):
            note = f"{explanation.method} has no target: its result is the same for every class."
        else:
            return explanation
        return replace(explanation, notes=(*explanation.notes, note))

    def _described(self, error: Exception, source: str) -> SketchExplainError:
        if isinstance(error, SketchExplainError):
            return error
        method, model = self.question.explainer.name, self.question.model.info.name
        return SketchExplainError(f"{source}: {method} failed on {model}: {type(error).__name__}: {error}")
