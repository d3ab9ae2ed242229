"""A layer's output, as the CAM methods take it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class FeatureMaps:
    """The output of one layer, and the way from it to the class scores.

    - `layer`: its name.
    - `maps`: [sketches, channels, rows, columns], whatever the layer's own layout.
    - `logits_from`: the differentiable logits of such maps, or of several such batches end to end.
    - `copies_per_pass`: how many batches `logits_from` should be given at once.
    - `on_canvas`: spreads values [sketches, rows, columns] over the canvas, if the cells do not simply tile it.
    - `own_pass`: what `differentiable` returns, if the pass that gave the maps has provided it already.
    """

    layer: str
    maps: Tensor
    logits_from: Callable[[Tensor], Tensor]
    copies_per_pass: int = 1
    on_canvas: Callable[[Tensor], Tensor] | None = None
    own_pass: tuple[Tensor, Tensor] | None = None

    def differentiable(self) -> tuple[Tensor, Tensor]:
        """A copy of the maps that takes gradients, and its logits [sketches, classes], for one backward pass."""
        if self.own_pass is not None:
            return self.own_pass
        maps = self.maps.detach().requires_grad_()
        return maps, self.logits_from(maps)

    def enlarged(self, cells: Tensor, size: int) -> Tensor:
        """One value for each cell, [sketches, rows, columns], spread over the canvas: [sketches, size, size]."""
        return spread_cells(self.on_canvas(cells) if self.on_canvas else cells, size)


def spread_cells(cells: Tensor, size: int, centres: tuple[float, float] | None = None) -> Tensor:
    """[sketches, rows, columns] to [sketches, size, size], by linear interpolation.

    The cells tile the picture, unless `centres` gives the pixel of the first cell and the spacing between cells.
    """
    if centres is None:
        return functional.interpolate(cells[:, None], (size, size), mode="bilinear")[:, 0]
    first, spacing = centres
    count = cells.shape[-1]
    places = ((torch.arange(size, device=cells.device) - first) / spacing).clamp(0, count - 1)
    weights = (1 - (places[:, None] - torch.arange(count, device=cells.device)).abs()).clamp(min=0)
    return weights @ cells @ weights.T
