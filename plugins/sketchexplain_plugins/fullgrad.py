"""FullGrad: the gradients of the input and of every bias, summed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True)
class FullGrad(sx.Explainer):
    """Srinivas and Fleuret, "Full-Gradient Representation for Neural Network Visualization", 2019.

    map = psi(x * dy/dx) + the sum over all layers and channels of psi(b * dy/db)

    Here y is the target's logit (less that of `--against`), x is the input of the first convolution, and b is a
    channel's bias, taken cell by cell. psi takes the absolute value, scales it to 0..1 and enlarges it to the picture.

    Example: `sx.explain("cat.png", "fullgrad")`.
    """

    name = "fullgrad"
    summary = "The gradients of the input and of every layer's bias, summed (Srinivas and Fleuret, 2019)."
    needs = (sx.BiasModel,)
    contrasts = True

    def explain(self, batch: sx.Batch[sx.BiasModel]) -> Iterator[sx.Heatmap]:
        import torch
        from torch.nn import functional

        ink = batch.model.render(batch.sketches)
        terms = _input_and_bias_terms(batch, ink)
        # Enlarging is linear, so the terms of one size are added up first.
        sums: dict[torch.Size, Tensor] = {}
        for term in terms:
            cells = _summed_over_channels(term)
            sums[cells.shape] = sums.get(cells.shape, 0) + cells
        picture = next(iter(sums))[1:]
        heat = torch.stack([functional.interpolate(each[:, None], picture, mode="bilinear") for each in sums.values()])
        heat = heat.sum(0)[:, 0]
        return map(sx.Heatmap.normalised, batch.model.on_canvas(heat - heat.amin((1, 2), keepdim=True), ink))


def _input_and_bias_terms(batch: sx.Batch[sx.BiasModel], ink: Tensor) -> Iterator[Tensor]:
    """x * dy/dx, and then b * dy/db of each layer: [sketches, channels, rows, columns]."""
    import torch
    from torch.autograd.graph import get_gradient_edge

    network, biases = batch.model.network, batch.model.layer_biases()
    convolutions = [layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)]
    factors: list[Tensor] = []
    edges: list[Any] = []  # unlike a tensor, an edge of autograd's graph stays put when an in-place ReLU follows

    def note(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if not factors:
            factors.append(inputs[0].detach())
            edges.append(get_gradient_edge(inputs[0]))
        if layer in biases and output.requires_grad:
            factors.append(biases[layer][:, None, None])
            edges.append(get_gradient_edge(output))

    with sx.watching({*convolutions, *biases}, note):
        evidence = batch.evidence(batch.model.pixel_logits(ink.detach().requires_grad_()))
    gradients = torch.autograd.grad(evidence.sum(), edges, allow_unused=True)
    for factor, gradient in zip(factors, gradients, strict=True):
        if gradient is not None:
            yield (factor * gradient).float()


def _summed_over_channels(term: Tensor) -> Tensor:
    """Each channel's absolute values, scaled to 0..1, and added up: [sketches, rows, columns]."""
    term = term.abs_()
    term -= term.amin((2, 3), keepdim=True)
    term /= term.amax((2, 3), keepdim=True) + 1e-7
    return term.sum(1)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [FullGrad]
