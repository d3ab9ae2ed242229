"""SketchMate: a CNN on the picture and a GRU on the points, joined in a hash code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import sketchexplain as sx
from sketchexplain_plugins.networks.classifier import Inputs, PointAndPictureClassifier
from sketchexplain_plugins.networks.cnns import CnnSettings, convolutions, pooling
from sketchexplain_plugins.networks.recurrent import Bidirectional


@dataclass(frozen=True)
class SketchMateSettings(CnnSettings):
    width: int = sx.option(512, "Size of the GRU's state in each direction.", minimum=1, maximum=4096)
    depth: int = sx.option(2, "Layers of the GRU.", minimum=1, maximum=16)
    bits: int = sx.option(64, "Length of the hash code.", minimum=1, maximum=4096)
    centre_weight: float = sx.option(0.01, "Weight of the centre loss.", minimum=0)
    quantisation_weight: float = sx.option(0.0001, "Weight of the quantisation loss.", minimum=0)


class SketchMate(nn.Module):
    """Xu et al., "SketchMate", 2018. For 345 classes it has 63.7 M parameters; SketchXAI's table 1 gives 64.7 M.

        code = sigmoid(linear([CNN(picture), GRU(rows)])),  logits = linear(code)
        loss = cross-entropy + 0.01 |code - centre of its class|^2 + 0.0001 |code - round(code)|^2

    The two branches, the rows of dx, dy and two pen states, the hash layer and the three losses follow the paper. We
    found no code by its authors, so AlexNet on 224 pixels, two GRU layers of 512 and the losses' weights are
    unverified. Ours: 64 bits, and centres that are learnt with everything else, in one stage.
    """

    def __init__(self, class_count: int, settings: SketchMateSettings) -> None:
        super().__init__()
        self.gru = Bidirectional(nn.GRU, 4, settings.width, settings.depth)
        self.cnn, channels = convolutions(settings, 1)
        self.pool, features = pooling(settings, channels)
        self.hash = nn.Linear(features + 2 * settings.width, settings.bits)
        self.centres = nn.Embedding.from_pretrained(torch.full((class_count, settings.bits), 0.5), freeze=False)
        self.head = nn.Linear(settings.bits, class_count)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.classify(self.codes(inputs.pictures(), self.read_points(inputs)))

    def read_points(self, inputs: Inputs) -> Tensor:
        """The GRU's features, [sketches, 2 * width]."""
        return inputs.sequences.per_sketch([self.gru.final_states(group) for group in inputs.groups()])

    def codes(self, pictures: Tensor, point_features: Tensor) -> Tensor:
        """[sketches, bits], each between 0 and 1. Rounded, they are the hash codes."""
        return self.hash(torch.cat([self.pool(self.cnn(pictures)), point_features], dim=1)).float().sigmoid()

    def classify(self, codes: Tensor) -> Tensor:
        # The head is still linear in the code, but learns faster from inputs between -1 and 1.
        return self.head(2 * codes - 1)


class SketchMateClassifier(PointAndPictureClassifier):
    network: SketchMate
    losses = ("hashing", "plain")
    row_format = sx.RowFormat("stroke-3", scale=2 / sx.DRAWING_SIZE, pen="down-up", first_row="position")
    shortest_group = 256  # on a CPU, a GRU's time goes into the number of steps rather than their size

    def training_loss(self, batch: sx.SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        inputs, network = self.inputs(batch), self.network
        codes = network.codes(inputs.pictures(), network.read_points(inputs))
        plain = functional.cross_entropy(network.classify(codes).float(), labels)
        if loss == "plain":
            return plain
        centre = (codes - network.centres(labels)).square().sum(1).mean()
        quantisation = (codes - codes.detach().round()).square().sum(1).mean()
        return plain + self.settings.centre_weight * centre + self.settings.quantisation_weight * quantisation

    def heads(self) -> list[str]:
        return ["centres", "head"]

    def split_at_pictures(self, inputs: Inputs) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        point_features = self.network.read_points(inputs)

        def logits_of(pictures: Tensor) -> Tensor:
            repeated = point_features.repeat(len(pictures) // len(point_features), 1)
            return self.network.classify(self.network.codes(pictures, repeated))

        return inputs.pictures(), logits_of


def _build(classes: Sequence[str], settings: SketchMateSettings) -> SketchMateClassifier:
    return SketchMateClassifier(SketchMate(len(classes), settings), classes, settings)


ARCHITECTURE = sx.Architecture(
    "sketchmate", "SketchMate: a CNN and a GRU, joined in a hash code.", SketchMateSettings(cnn="alexnet"), _build, 3e-4
)
