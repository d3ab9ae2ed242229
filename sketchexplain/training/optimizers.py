"""AdamW, and Muon for the hidden matrices of a network."""

from typing import Any

import torch
from torch import Tensor, nn

_NARROWEST_MATRIX = 8
_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose steps are orthogonalised (Jordan et al., 2024), at the size of AdamW's.

    torch's own takes no convolutions, and works in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, matrices: list[nn.Parameter], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = _orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(direction.reshape(weight.shape), alpha=-0.2 * group["lr"] * max(direction.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    first, third, fifth = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix


def optimizers_for(network: nn.Module, kind: str, weight_decay: float) -> list[torch.optim.Optimizer]:
    """Together they move every weight that is not frozen."""
    layers = [module for module in network.modules() if isinstance(module, nn.Linear | nn.Conv2d | nn.LSTM)]
    hidden = [
        weight
        for layer in layers[:-1]
        for weight in layer.parameters()
        if kind == "muon" and weight.requires_grad and weight.ndim > 1
        if min(weight.flatten(1).shape) >= _NARROWEST_MATRIX
    ]
    taken = set(hidden)
    rest = [weight for weight in network.parameters() if weight.requires_grad and weight not in taken]
    groups = [
        {"params": [weight for weight in rest if weight.ndim > 1], "weight_decay": weight_decay},
        {"params": [weight for weight in rest if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    return [adam, Muon(hidden, weight_decay)] if hidden else [adam]
