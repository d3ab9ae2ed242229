"""The convolutional part of a network: the papers' own, or a small one for a CPU."""

from dataclasses import dataclass
from typing import Literal

from torch import nn

import sketchexplain as sx

_ALEXNET_SMALLEST_INPUT = 63
_ALEXNET_CELLS, _ALEXNET_FEATURES = 6, 4096


@dataclass(frozen=True)
class CnnSettings(sx.RasterSettings):
    cnn: Literal["resnet101", "resnet50", "resnet18", "alexnet", "small"] = sx.option(
        "resnet50", "The convolutional network; small is five layers, for a CPU."
    )
    cnn_width: int = sx.option(16, "Channels of the first layer, if that network is small.", minimum=1, maximum=512)

    @property
    def smallest_input(self) -> int:
        """The side of the smallest picture that the network takes."""
        return _ALEXNET_SMALLEST_INPUT if self.cnn == "alexnet" else 1


def convolutions(settings: CnnSettings, inputs: int) -> tuple[nn.Module, int]:
    """A network from pictures [batch, inputs, size, size] to maps [batch, channels, rows, columns], and `channels`."""
    if settings.image_size < settings.smallest_input:
        raise sx.SketchExplainError(f"{settings.cnn} needs an --image-size of at least {settings.smallest_input}")
    if settings.cnn == "small":
        return _small(inputs, settings.cnn_width)
    if settings.cnn == "alexnet":
        return _alexnet(inputs)
    import timm  # slow to import, and the other two do without it

    resnet = timm.create_model(settings.cnn, in_chans=inputs, num_classes=0, global_pool="")
    return resnet, resnet.num_features


def pooling(settings: CnnSettings, channels: int) -> tuple[nn.Module, int]:
    """What follows `convolutions`: a network from its maps to vectors [batch, features], and `features`."""
    if settings.cnn != "alexnet":
        return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), channels
    layers = [nn.MaxPool2d(3, 2), nn.AdaptiveAvgPool2d(_ALEXNET_CELLS), nn.Flatten()]
    for inputs in (channels * _ALEXNET_CELLS**2, _ALEXNET_FEATURES):
        layers += [nn.Dropout(0.5), nn.Linear(inputs, _ALEXNET_FEATURES), nn.ReLU()]
    return nn.Sequential(*layers), _ALEXNET_FEATURES


def _small(inputs: int, width: int) -> tuple[nn.Module, int]:
    """Its maps are an eighth of the picture's size."""
    stages = nn.Sequential()
    for outputs, stride in [(width, 2), (2 * width, 2), (4 * width, 2), (4 * width, 1), (8 * width, 1)]:
        convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        stages.append(nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU()))
        inputs = outputs
    return stages, inputs


def _alexnet(inputs: int) -> tuple[nn.Module, int]:
    """The five convolutions of Krizhevsky's AlexNet for one GPU."""

    def layer(before: int, after: int, kernel: int, stride: int = 1) -> nn.Module:
        convolution = nn.Conv2d(before, after, kernel, stride, padding=min(kernel // 2, 2))
        nn.init.kaiming_normal_(convolution.weight)  # with torch's default, little signal reaches the last layer
        return nn.Sequential(convolution, nn.ReLU())

    early = [layer(inputs, 64, 11, stride=4), nn.MaxPool2d(3, 2), layer(64, 192, 5), nn.MaxPool2d(3, 2)]
    return nn.Sequential(*early, layer(192, 384, 3), layer(384, 256, 3), layer(256, 256, 3)), 256
