"""SketchAA: a CNN's features, averaged in the blocks of coarse and fine grids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

import sketchexplain as sx
from sketchexplain_plugins.networks.cnns import CnnSettings, convolutions


@dataclass(frozen=True)
class SketchAASettings(CnnSettings):
    width: int = sx.option(448, "Features of each level.", minimum=1, maximum=4096)
    levels: int = sx.option(3, "Grids, of 1, 2, 4, ... blocks a side.", minimum=1, maximum=6)


class GridLevel(nn.Module):
    """From maps [batch, channels, rows, columns] to [batch, width], through a grid of `side` by `side` blocks."""

    def __init__(self, side: int, channels: int, width: int) -> None:
        super().__init__()
        self.side = side
        self.appearance = nn.Linear(channels, width)
        self.places = nn.Parameter(torch.zeros(side * side, width))

    def forward(self, maps: Tensor) -> Tensor:
        blocks = functional.adaptive_avg_pool2d(maps, self.side).flatten(2).mT
        return (self.appearance(blocks) + self.places).relu().mean(1)


class SketchAA(nn.Module):
    """Yang et al., "SketchAA", 2021. For 345 classes it has 26.7 M parameters; SketchXAI's table 1 gives 26.7 M.

        level = mean over its blocks of relu(linear(mean of the CNN's features in the block) + the block's place)
        logits = linear(all levels, side by side)

    This is our reading of the paper's abstract, which is all that we found. It gives the mean in each block of a fixed
    coarse-to-fine hierarchy, and the fusing of the levels. Ours: the three grids, the way of fusing them, and ResNet-50
    with a width of 448, which are chosen to match the size in table 1.
    """

    def __init__(self, class_count: int, settings: SketchAASettings) -> None:
        super().__init__()
        self.cnn, channels = convolutions(settings, 1)
        self.levels = nn.ModuleList(GridLevel(2**level, channels, settings.width) for level in range(settings.levels))
        self.head = nn.Linear(settings.levels * settings.width, class_count)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.classify(self.cnn(pictures))

    def classify(self, maps: Tensor) -> Tensor:
        """Logits of the CNN's maps, [batch, channels, rows, columns]."""
        return self.head(torch.cat([level(maps) for level in self.levels], dim=1))


class SketchAAClassifier(sx.ConvClassifier):
    network: SketchAA
    feature_layer: str | None = "cnn"

    def halves(self) -> tuple[nn.Module, Callable[[Tensor], Tensor]]:
        return self.network.cnn, self.network.classify


def _build(classes: Sequence[str], settings: SketchAASettings) -> SketchAAClassifier:
    model = SketchAAClassifier(SketchAA(len(classes), settings), classes, settings)
    model.smallest_input = (settings.smallest_input, settings.smallest_input)
    return model


ARCHITECTURE = sx.Architecture(
    "sketchaa", "A reading of SketchAA: a CNN pooled over coarse and fine grids.", SketchAASettings(), _build, 1e-3
)
