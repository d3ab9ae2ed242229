"""Any image network as a sketch classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchexplain.common.device import evaluating
from sketchexplain.common.options import option
from sketchexplain.models.architecture import TrainableModel
from sketchexplain.models.feature_maps import FeatureMaps
from sketchexplain.models.protocols import ModelInfo
from sketchexplain.models.raster.layers import as_maps, last_spatial_layer, tap_layer
from sketchexplain.models.raster.patches import evidence_patch_by_patch
from sketchexplain.sketches.rendering import Renderer
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CPU_BATCH_PIXELS, _GPU_BATCH_PIXELS = 64 * 64 * 64, 64 * 224 * 224


@dataclass(frozen=True)
class RasterSettings:
    image_size: int = option(224, "Side of the picture that the network sees.", minimum=8, maximum=2048)
    line_width: float = option(2.0, "Pen width in pixels of that picture.", minimum=0.5, maximum=64)


@dataclass(frozen=True)
class Colours:
    """How ink becomes a network's input: each channel is `paper + ink * contrast`."""

    paper: tuple[float, ...] = (0.0,)
    contrast: tuple[float, ...] = (1.0,)

    @classmethod
    def black_on_white(cls, mean: Sequence[float], std: Sequence[float]) -> "Colours":
        return cls(tuple((1 - m) / s for m, s in zip(mean, std, strict=True)), tuple(-1 / s for s in std))

    @classmethod
    def white_on_black(cls, mean: Sequence[float], std: Sequence[float]) -> "Colours":
        return cls(tuple(-m / s for m, s in zip(mean, std, strict=True)), tuple(1 / s for s in std))

    def __call__(self, ink: Tensor) -> Tensor:
        image = ink.new_tensor(self.paper) + ink.permute(0, 2, 3, 1) * ink.new_tensor(self.contrast)
        return image.permute(0, 3, 1, 2)


class RasterClassifier(TrainableModel):
    settings: RasterSettings
    feature_layer: str | None = None  # unset: the last layer that gives maps
    channels_last = False

    def __init__(
        self, network: nn.Module, classes: Sequence[str], settings: RasterSettings, colours: Colours | None = None
    ) -> None:
        super().__init__(network, classes, settings, ModelInfo(type(network).__name__, reads_images=True))
        self.image_size = settings.image_size
        self.colours = colours or Colours()

    def renderer(self, sketches: Sequence[Sketch]) -> Renderer:
        return Renderer(sketches, self.image_size, self.settings.line_width, self.device)

    def render(self, sketches: Sequence[Sketch]) -> Tensor:
        return self.renderer(sketches)()

    def pixel_logits(self, ink: Tensor) -> Tensor:
        with evaluating(self.network):
            return self.network(self.colours(ink)).float()

    @torch.no_grad()
    def logits(self, sketches: Sequence[Sketch]) -> Tensor:
        return self.pixel_logits(self.render(sketches))

    def training_loss(self, batch: SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        width = self.settings.line_width * rng.uniform(0.85, 1.15)
        ink = Renderer(batch, self.image_size, width, self.device)()
        return functional.cross_entropy(self.network(self.colours(ink)).float(), labels)

    def batch_capacity(self, sketches: Sequence[Sketch]) -> np.ndarray:
        pixels = _CPU_BATCH_PIXELS if self.device.type == "cpu" else _GPU_BATCH_PIXELS
        return np.full(len(sketches), self.image_size**2 / pixels)

    def layout_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        batch = SketchSet.of(sketches)
        renderer, drawn = self.renderer(batch), self.tensor(batch.locations)
        return lambda locations: self.pixel_logits(renderer(locations - drawn))

    def presence_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        renderer = self.renderer(sketches)
        return lambda presence: self.pixel_logits(renderer(opacity=presence))

    def _halves(self) -> tuple[Any, Any] | None:
        """The network up to its declared layer and from there on, if it can be run in two parts."""
        return None

    def feature_maps(self, ink: Tensor, layer: str | None = None) -> FeatureMaps:
        layer = layer or self.feature_layer or last_spatial_layer(self.network, self.pixel_logits, ink)
        halves = self._halves()
        if layer != self.feature_layer or halves is None:
            return tap_layer(self.network, self.pixel_logits, ink, layer, self.channels_last)
        body, head = halves
        with torch.no_grad(), evaluating(self.network):
            maps, restore = as_maps(body(self.colours(ink)), len(ink), layer, self.channels_last)

        def logits_from(changed: Tensor) -> Tensor:
            with evaluating(self.network):
                return head(restore(changed).clone())

        return FeatureMaps(layer, maps, logits_from, copies_per_pass=256)


class ConvClassifier(RasterClassifier):
    smallest_input = 1

    @torch.no_grad()
    def patch_evidence(self, ink: Tensor, targets: Tensor, patch: int, stride: int) -> Tensor:
        return evidence_patch_by_patch(self.pixel_logits, ink, targets, patch, stride, self.smallest_input)
