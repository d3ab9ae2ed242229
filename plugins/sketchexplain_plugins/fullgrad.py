"""FullGrad: the gradients of the input and of every bias, summed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor, nn
    from torch.autograd.graph import GradientEdge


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

    def first_look(self, model: sx.BiasModel, sketches: sx.SketchSet) -> sx.FirstLook:
        run = _Pass(model, sketches)
        return sx.FirstLook(run.logits, run)

    def explain(self, batch: sx.Batch[sx.BiasModel]) -> Iterator[sx.Heatmap]:
        from torch.nn import functional

        run: _Pass = batch.work or _Pass(batch.model, batch.sketches)
        picture = run.factors[0].shape[2:]
        heat = run.ink.new_zeros(len(run.ink), 1, *picture)
        for term in run.terms(batch.evidence(run.logits)):
            heat += functional.interpolate(_summed_over_channels(term), picture, mode="bilinear")
        heat -= heat.amin((2, 3), keepdim=True)
        return map(sx.Heatmap.normalised, batch.model.on_canvas(heat[:, 0], run.ink))


class _Pass:
    """One pass through the model. `factors` are x and then each layer's b, and `edges` are where each acts."""

    def __init__(self, model: sx.BiasModel, sketches: sx.SketchSet) -> None:
        from torch import nn

        self.ink, self.biases = model.render(sketches), model.layer_biases()
        self.factors: list[Tensor] = []
        self.edges: list[GradientEdge] = []  # unlike a tensor, an edge stays put when an in-place ReLU follows
        convolutions = [layer for layer in model.network.modules() if isinstance(layer, nn.Conv2d)]
        with sx.watching({*convolutions, *self.biases}, self._note):
            self.logits = model.pixel_logits(self.ink.detach().requires_grad_())

    def _note(self, layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        from torch.autograd.graph import get_gradient_edge

        if not self.factors:
            self.factors.append(inputs[0].detach())
            self.edges.append(get_gradient_edge(inputs[0]))
        if layer in self.biases and output.requires_grad:
            self.factors.append(self.biases[layer][:, None, None])
            self.edges.append(get_gradient_edge(output))

    def terms(self, evidence: Tensor) -> Iterator[Tensor]:
        """x * dy/dx, and then b * dy/db of each layer: [sketches, channels, rows, columns]."""
        import torch

        gradients = torch.autograd.grad(evidence.sum(), self.edges, allow_unused=True)
        for factor, gradient in zip(self.factors, gradients, strict=True):
            if gradient is not None:
                yield (factor * gradient).float()


def _summed_over_channels(term: Tensor) -> Tensor:
    """Each channel's absolute values, scaled to 0..1, and added up: [sketches, 1, rows, columns]."""
    term = term.abs_()
    term -= term.amin((2, 3), keepdim=True)
    term /= term.amax((2, 3), keepdim=True) + 1e-7
    return term.sum(1, keepdim=True)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [FullGrad]
