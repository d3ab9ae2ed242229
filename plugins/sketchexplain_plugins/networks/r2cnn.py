"""Sketch-R2CNN: an LSTM gives each point values, which are drawn along the lines for a CNN to classify."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

import sketchexplain as sx
from sketchexplain_plugins.networks.classifier import Inputs, PointAndPictureClassifier
from sketchexplain_plugins.networks.cnns import CnnSettings, convolutions, pooling
from sketchexplain_plugins.networks.recurrent import Bidirectional


@dataclass(frozen=True)
class R2cnnSettings(CnnSettings):
    width: int = sx.option(512, "Size of the LSTM's state in each direction.", minimum=1, maximum=4096)
    depth: int = sx.option(2, "Layers of the LSTM.", minimum=1, maximum=16)
    point_values: int = sx.option(8, "Values for each point; 1 is the variant with attention.", minimum=1, maximum=64)


class SketchR2cnn(nn.Module):
    """Li et al., "Sketch-R2CNN", 2020. For 345 classes it has 32.7 M parameters; SketchXAI's table 1 gives 32.7 M.

        values = sigmoid(linear(LSTM(rows))),  logits = CNN(lines drawn with the blend of their ends' values)

    As in the authors' code: rows of dx, dy and pen up, the first absolute; two bidirectional layers of 512 with dropout
    0.5; 8 values; 224 pixels; ResNet-50. Ours: the lines are anti-aliased, the larger value shows where they cross,
    and gradients reach the strokes' locations as well as the values, which SLI needs.
    """

    def __init__(self, class_count: int, settings: R2cnnSettings) -> None:
        super().__init__()
        self.lstm = Bidirectional(nn.LSTM, 3, settings.width, settings.depth, dropout=0.5)
        self.values = nn.Linear(2 * settings.width, settings.point_values)
        self.cnn, channels = convolutions(settings, settings.point_values)
        self.pool, features = pooling(settings, channels)
        self.head = nn.Linear(features, class_count)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.classify(inputs.pictures(self.point_values(inputs)))

    def point_values(self, inputs: Inputs) -> Tensor:
        """[all points, values], each between 0 and 1."""
        return inputs.sequences.per_point([self.values(self.lstm(group)) for group in inputs.groups()]).sigmoid()

    def classify(self, pictures: Tensor) -> Tensor:
        """Logits of pictures [sketches, values, size, size]."""
        return self.head(self.pool(self.cnn(pictures)))


class R2cnnClassifier(PointAndPictureClassifier):
    network: SketchR2cnn
    row_format = sx.RowFormat("stroke-3", scale=2 / sx.DRAWING_SIZE, first_row="position")

    def split_at_pictures(self, inputs: Inputs) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        return inputs.pictures(self.network.point_values(inputs)), self.network.classify

    @torch.no_grad()
    def point_attention(self, sketches: Sequence[sx.Sketch]) -> Tensor:
        """Each point's value, or the mean of its values if it has several."""
        with sx.evaluating(self.network):
            return self.network.point_values(self.inputs(sketches)).mean(1)


def _build(classes: Sequence[str], settings: R2cnnSettings) -> R2cnnClassifier:
    return R2cnnClassifier(SketchR2cnn(len(classes), settings), classes, settings)


ARCHITECTURE = sx.Architecture(
    "sketch-r2cnn", "Sketch-R2CNN: a CNN on lines coloured by an LSTM.", R2cnnSettings(), _build, 1e-3
)
