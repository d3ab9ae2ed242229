"""The image networks that `train` offers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor, nn

from sketchexplain.common.device import evaluating
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.options import option
from sketchexplain.models.architecture import Architecture
from sketchexplain.models.feature_maps import FeatureMaps, spread_cells
from sketchexplain.models.raster.abilities import ConvClassifier, Half
from sketchexplain.models.raster.bagnet import CELL_SPACING, BagNet
from sketchexplain.models.raster.bagnet_dense import dense_evidence
from sketchexplain.models.raster.classifier import IMAGENET_MEAN, IMAGENET_STD, Colours, RasterSettings
from sketchexplain.models.raster.convnets import SKETCH_A_NET_SMALLEST_INPUT, sketch_a_net, small_cnn
from sketchexplain.models.raster.timm_models import TimmSettings, build_timm

# From this stride on, the patches that are skipped save more than the dense pass does.
_SPARSE_STRIDE = 4


@dataclass(frozen=True)
class ConvSettings(RasterSettings):
    width: int = option(64, "Channels of the first layer.", minimum=1, maximum=512)


@dataclass(frozen=True)
class BagNetSettings(ConvSettings):
    depth: int | None = option(None, "Blocks in each stage; unset gives 3, 4, 6, 3.", minimum=1, maximum=64)


class SequentialClassifier(ConvClassifier):
    network: nn.Sequential
    feature_layer: str | None = "features"

    def halves(self) -> tuple[Half, Half] | None:
        return self.network[0], self.network[1:]


class BagNetClassifier(ConvClassifier):
    network: BagNet
    feature_layer: str | None = "layer4"

    @property
    def patch_size(self) -> int:
        return self.network.patch

    def halves(self) -> tuple[Half, Half] | None:
        return self.network.features, self.network.head

    def feature_maps(self, ink: Tensor, layer: str | None = None) -> FeatureMaps:
        found = super().feature_maps(ink, layer)
        if not found.layer.startswith("layer4"):
            return found
        # Nothing is padded, so the cells stop short of the picture's edges.
        centres = (self.network.patch // 2, CELL_SPACING)
        return replace(found, on_canvas=partial(spread_cells, size=self.image_size, centres=centres))

    @torch.no_grad()
    def patch_evidence(self, ink: Tensor, targets: Tensor, patch: int, stride: int) -> Tensor:
        if stride >= _SPARSE_STRIDE or patch < self.network.patch:
            return super().patch_evidence(ink, targets, patch, stride)
        with evaluating(self.network):
            return dense_evidence(self.network, self.colours, ink, targets, patch)[:, ::stride, ::stride]


def _needing(model: ConvClassifier, pixels: int) -> ConvClassifier:
    if model.image_size < pixels:
        raise SketchExplainError(f"this architecture needs an --image-size of at least {pixels}")
    model.smallest_input = (pixels, pixels)
    return model


def _small_cnn(classes: Sequence[str], settings: ConvSettings) -> ConvClassifier:
    return SequentialClassifier(small_cnn(len(classes), settings.width), classes, settings)


def _sketch_a_net(classes: Sequence[str], settings: ConvSettings) -> ConvClassifier:
    model = SequentialClassifier(sketch_a_net(len(classes), settings.width), classes, settings)
    return _needing(model, SKETCH_A_NET_SMALLEST_INPUT)


def _bagnet(patch: int, classes: Sequence[str], settings: BagNetSettings) -> ConvClassifier:
    network = BagNet(len(classes), patch, settings.width, settings.depth)
    colours = Colours.black_on_white(IMAGENET_MEAN, IMAGENET_STD)
    return _needing(BagNetClassifier(network, classes, settings, colours), patch)


ARCHITECTURES = [
    Architecture(
        "cnn-small", "Six convolutions on 64 pixels.", ConvSettings(64, 1.5, 24), _small_cnn, 5e-3, optimizer="muon"
    ),
    Architecture("sketch-a-net", "Sketch-a-Net at one scale.", ConvSettings(225), _sketch_a_net, 1e-3),
    *(
        Architecture(
            f"bagnet{size}",
            f"BagNet on {size}-pixel patches.",
            BagNetSettings(),
            partial(_bagnet, size),
            5e-3,
            optimizer="muon",
        )
        for size in (9, 17, 33)
    ),
    Architecture("timm:", "Any timm network, as in timm:resnet18.", TimmSettings(), build_timm, 1e-3),
]
