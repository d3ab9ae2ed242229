"""A layer's output, as the CAM methods take it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class FeatureMaps:
    """`logits_from` takes maps like `maps`, or several such batches end to end."""

    layer: str
    maps: Tensor
    logits_from: Callable[[Tensor], Tensor]
    copies_per_pass: int = 1  # how many batches `logits_from` should be given at once
    centres: tuple[float, float] | None = None  # the first cell's pixel and the spacing, if cells do not tile

    def enlarged(self, cells: Tensor, size: int) -> Tensor:
        """One value per cell, [sketches, rows, columns], spread over the picture."""
        return spread_cells(cells, size, self.centres)


def spread_cells(cells: Tensor, size: int, centres: tuple[float, float] | None = None) -> Tensor:
    if centres is None:
        return functional.interpolate(cells[:, None], (size, size), mode="bilinear")[:, 0]
    first, spacing = centres
    count = cells.shape[-1]
    places = ((torch.arange(size, device=cells.device) - first) / spacing).clamp(0, count - 1)
    weights = (1 - (places[:, None] - torch.arange(count, device=cells.device)).abs()).clamp(min=0)
    return weights @ cells @ weights.T
