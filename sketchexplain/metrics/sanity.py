"""The weight-randomisation check of Adebayo et al. (2018): an explanation should depend on the model."""

import copy
from typing import Any

import numpy as np
import torch
from torch.nn.modules.batchnorm import _BatchNorm

from sketchexplain.common.device import seeded
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.part import is_flat
from sketchexplain.explanations.parts.stroke_scores import StrokeScores
from sketchexplain.methods.explaining import explain_batch
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.models.protocols import NetworkModel, PixelModel
from sketchexplain.readers.reading import examples

_FEWEST_RANKED = 3


class Sanity(Metric):
    name = "sanity"
    summary = "Rank correlation with the explanation of the same network with random weights; near 0 passes."
    higher_is_better = False
    accepts = (Heatmap, StrokeScores)
    needs = (NetworkModel,)

    def terms(self, trial: Trial) -> dict[str, np.ndarray]:
        untrained = randomised(trial.model, trial.seed)
        others = explain_batch(trial.sketches, trial.explainer, untrained, trial.targets, trial.seed)
        pairs = zip(map(_values, trial.explanations), map(_values, others), strict=True)
        return {"value": np.array([_agreement(*pair) for pair in pairs])}


@torch.no_grad()
def randomised(model: Any, seed: int) -> Any:
    """A copy of the model with every layer initialised anew."""
    untrained = copy.deepcopy(model)
    with seeded(seed + 1):
        for module in untrained.network.modules():
            if hasattr(module, "reset_parameters"):
                module.reset_parameters()
    norms = [module for module in untrained.network.modules() if isinstance(module, _BatchNorm)]
    if norms and isinstance(untrained, PixelModel):
        # With default statistics the signal dies out, and any method would pass by giving a flat map.
        def measure(norm: Any, inputs: Any) -> None:
            norm.running_var, norm.running_mean = torch.var_mean(inputs[0].transpose(0, 1).flatten(1), 1)

        hooks = [norm.register_forward_pre_hook(measure) for norm in norms if norm.track_running_stats]
        untrained.logits(examples())
        for hook in hooks:
            hook.remove()
    return untrained


def _values(explanation: Explanation) -> np.ndarray:
    return (explanation.find(Heatmap) or explanation.part(StrokeScores)).values.ravel()


def _agreement(trained: np.ndarray, untrained: np.ndarray) -> float:
    from scipy.stats import spearmanr

    if len(trained) < _FEWEST_RANKED or is_flat(trained):
        return np.nan
    return 0.0 if is_flat(untrained) else float(spearmanr(trained, untrained).statistic)
