"""The score with which `explain` ends for a method that names a metric."""

from sketchexplain.explanations.explanation import Explanation
from sketchexplain.methods.controls import CONTROLS
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.explaining import explain_batch
from sketchexplain.metrics.judge import judge_for
from sketchexplain.metrics.scoring import trial_of
from sketchexplain.metrics.tally import Score, Tally
from sketchexplain.models.protocols import Classifier
from sketchexplain.registry import installed


class ClosingScore:
    """A method's own metric over a stream of its explanations, with the controls on the same sketches."""

    def __init__(self, explainer: Explainer, model: Classifier, seed: int) -> None:
        metric = installed().get("metrics", str(explainer.closing_metric))
        self.model, self.seed, self.waiting = model, seed, list[Explanation]()
        self.tallies = {
            each: Tally(model.info.name, each.name, metric) for each in (explainer, *(c() for c in CONTROLS))
        }

    def add(self, explanation: Explanation) -> None:
        self.waiting.append(explanation)
        if len(self.waiting) == 16:
            self._flush()

    def _flush(self) -> None:
        if self.waiting:
            (explainer, own), *controls = self.tallies.items()
            own.add(trial := trial_of(self.waiting, explainer, self.model, lambda: judge_for(self.model, None)))
            for control, tally in controls:
                explanations = explain_batch(trial.sketches, control, self.model, trial.targets, self.seed)
                tally.add(trial_of(explanations, control, self.model, trial.judge))
            self.waiting = []

    def scores(self) -> list[Score]:
        """The method's, then the controls'."""
        self._flush()
        return [tally.score(self.seed) for tally in self.tallies.values()]
