"""FullGrad (Srinivas and Fleuret, 2019): the gradients of the input and of every bias, summed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class FullGrad(sx.Explainer):
    name = "fullgrad"
    summary = "The gradients of the input and of every layer's bias, summed (Srinivas and Fleuret, 2019)."
    needs = (sx.ConvolutionalModel,)

    def explain(self, batch: sx.Batch) -> Iterator[sx.Heatmap]:
        import torch

        network, ink = batch.model.network, batch.model.render(batch.sketches).requires_grad_()
        biases = {layer: bias for layer in network.modules() if (bias := _bias(layer)) is not None}
        factors, outputs = [], []

        def note(layer: Any, inputs: Any, output: Tensor) -> Tensor:
            factors.append(inputs[0].detach() if layer is network else biases[layer][:, None, None])
            outputs.append(inputs[0] if layer is network else output)
            return output.clone()  # an in-place ReLU may follow

        with sx.watching([*biases, network], note):
            scores = batch.model.pixel_logits(ink).gather(1, batch.target_tensor[:, None])
        gradients = torch.autograd.grad(scores.sum(), outputs, materialize_grads=True)
        heat = torch.zeros_like(ink[:, 0])
        for factor, gradient in zip(factors, gradients, strict=True):
            term = (factor * gradient).abs_()
            term -= term.amin((2, 3), keepdim=True)
            term /= term.amax((2, 3), keepdim=True) + 1e-7
            heat += sx.spread_cells(term.sum(1), ink.shape[-1])
        return (sx.Heatmap.normalised(one - one.min()) for one in heat)


def _bias(layer: Any) -> Tensor | None:
    from torch import nn

    if isinstance(layer, nn.BatchNorm2d) and layer.running_var is not None and layer.running_mean is not None:
        shift = -layer.running_mean / (layer.running_var + layer.eps).sqrt()
        return (shift * layer.weight + layer.bias).detach() if layer.affine else shift
    return layer.bias.detach() if isinstance(layer, nn.Conv2d) and layer.bias is not None else None


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [FullGrad]
