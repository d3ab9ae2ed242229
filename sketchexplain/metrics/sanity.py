"""The weight-randomisation check of Adebayo et al. (2018): an explanation should depend on the model."""

from dataclasses import dataclass

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.explanations.attribution import attribution_of
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.part import is_flat
from sketchexplain.explanations.parts.segment_scores import SegmentScores
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.models.protocols import NetworkModel
from sketchexplain.sketches.sketchset import SketchSet

_FEWEST_RANKED = 3


@dataclass(frozen=True)
class Sanity(Metric):
    """How like itself an explanation stays when the network forgets all that it has learnt. Near 0 passes.

    After Adebayo et al., "Sanity Checks for Saliency Maps" (2018), with every layer randomised at once:

        sanity = Spearman's rank correlation of (the scores for the model, the scores for a copy with random weights)

    Example: `sx.score(data, ["quickdraw30-cnn"], ["grad-cam", "fullgrad"], ["sanity"], limit=100)`.
    """

    name = "sanity"
    summary = "Rank correlation with the explanation of the same network with random weights; near 0 passes."
    higher_is_better = False
    needs = (NetworkModel,)

    def objection(self, trial: Trial[NetworkModel]) -> str | None:
        if objection := super().objection(trial):
            return objection
        return None if list(trial.model.network.parameters()) else "it needs a model whose weights can be changed"

    def terms(self, trial: Trial[NetworkModel]) -> dict[str, np.ndarray]:
        from sketchexplain.methods.findings import explain_batch
        from sketchexplain.models.batching import all_logits
        from sketchexplain.models.randomising import randomised

        untrained = randomised(trial.model, trial.seed)
        sketches = SketchSet.of(explanation.sketch for explanation in trial.explanations)
        if np.array_equal(all_logits(untrained, sketches[:1]), all_logits(trial.model, sketches[:1])):
            raise SketchExplainError("the model answers the same with random weights, so it keeps its own elsewhere")
        others = explain_batch(sketches, trial.explainer, untrained, trial.targets, trial.seed)
        pairs = zip(map(_scores, trial.explanations), map(_scores, others), strict=True)
        return {"value": np.array([_agreement(*pair) for pair in pairs])}


def _scores(explanation: Explanation) -> np.ndarray:
    attribution = attribution_of(explanation, Heatmap)
    if isinstance(attribution, SegmentScores):
        return attribution.per_unit_of_ink(explanation.sketch)
    return attribution.values.ravel()


def _agreement(trained: np.ndarray, untrained: np.ndarray) -> float:
    from scipy.stats import spearmanr

    if len(trained) < _FEWEST_RANKED or is_flat(trained):
        return np.nan
    return 0.0 if is_flat(untrained) else float(spearmanr(trained, untrained).statistic)
