"""A copy of a model that has forgotten its training."""

import copy
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.modules.batchnorm import _BatchNorm

from sketchexplain.common.device import seeded
from sketchexplain.models.protocols import CamModel, NetworkModel, PixelModel
from sketchexplain.readers.reading import examples

Model = TypeVar("Model", bound=NetworkModel)
_LEAST_SPREAD = 0.02


@torch.inference_mode(False)
@torch.no_grad()
def randomised(model: Model, seed: int) -> Model:
    """A copy of the model with every weight drawn anew."""
    untrained = copy.deepcopy(model)
    with seeded(seed + 1, model.device):
        for module in untrained.network.modules():
            if reset := getattr(module, "reset_parameters", None):
                reset()
        # That misses attention projections, position embeddings, class tokens, and all of a compiled module.
        for weight, trained in zip(untrained.network.parameters(), model.network.parameters(), strict=True):
            if weight.is_floating_point() and torch.equal(weight, trained):
                _redraw(weight)
    if isinstance(untrained, PixelModel | CamModel):
        _measure_batch_norms(untrained)
    return untrained


def _redraw(weight: Tensor) -> None:
    """Noise of the same mean and spread, so that the signal neither dies out nor overflows."""
    spread, mean = torch.std_mean(weight.float(), correction=0)
    weight.copy_(mean.item() + max(spread.item(), _LEAST_SPREAD) * torch.randn(weight.shape))


def _measure_batch_norms(model: NetworkModel) -> None:
    """With default statistics the signal dies out, and any method would pass the sanity check by giving a flat map."""

    def measure(norm: _BatchNorm, inputs: tuple[Tensor, ...]) -> None:
        by_channel = inputs[0].transpose(0, 1).flatten(1)
        norm.running_var, norm.running_mean = torch.var_mean(by_channel, dim=1)

    norms = [module for module in model.network.modules() if isinstance(module, _BatchNorm)]
    hooks = [norm.register_forward_pre_hook(measure) for norm in norms if norm.track_running_stats]
    if hooks:
        model.logits(examples())
    for hook in hooks:
        hook.remove()
