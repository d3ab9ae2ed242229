"""Refusing a run that cannot fit in memory, before it takes the machine down."""

from collections.abc import Callable

import torch
from torch import Tensor

from sketchexplain.common.device import evaluating, memory_of
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.models.architecture import TrainableModel

ADVICE = "lower --batch-size, --image-size, --width or --depth"


def check_memory(model: TrainableModel, trial_loss: Callable[[], Tensor], scale: float) -> None:
    """Raises if the weights, their gradients and moments, and a step's activations exceed the device's memory.

    `trial_loss` runs a batch that is `scale` times smaller than a real one. It stops once the sum is too large.
    """
    weights = list(model.network.parameters())
    counted = {weight.untyped_storage().data_ptr() for weight in weights}
    needed: float = sum(weight.nbytes * (3 if weight.requires_grad else 1) for weight in weights)
    memory = memory_of(model.device)

    def count(saved: Tensor) -> Tensor:
        nonlocal needed
        storage = saved.untyped_storage()
        if storage.data_ptr() not in counted:
            counted.add(storage.data_ptr())
            needed += scale * storage.nbytes()
        if needed > memory:
            raise SketchExplainError(
                f"training {model.architecture} needs more than the {memory / 1e9:,.1f} GB of memory here; {ADVICE}"
            )
        return saved.detach()

    with evaluating(model.network), torch.autograd.graph.saved_tensors_hooks(count, lambda saved: saved):
        trial_loss()
