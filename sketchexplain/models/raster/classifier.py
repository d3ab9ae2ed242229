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
from sketchexplain.models.protocols import ModelInfo
from sketchexplain.models.raster.frame import Frame
from sketchexplain.sketches.rendering import Renderer
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CPU_BATCH_PIXELS, _GPU_BATCH_PIXELS = 64 * 64 * 64, 64 * 224 * 224


@dataclass(frozen=True)
class RasterSettings:
    """The settings of every raster architecture. Subclass it to add your own; `train --set` changes them."""

    image_size: int = option(224, "Side of the picture that the network sees.", minimum=8, maximum=2048)
    line_width: float = option(2.0, "Pen width in pixels of that picture.", minimum=0.5, maximum=64)


@dataclass(frozen=True)
class Colours:
    """How ink [sketches, 1, rows, columns] becomes a network's input: each channel is `paper + ink * contrast`."""

    paper: tuple[float, ...] = (0.0,)
    contrast: tuple[float, ...] = (1.0,)

    @classmethod
    def black_on_white(cls, mean: Sequence[float], std: Sequence[float]) -> "Colours":
        """Ink 0 on paper 1, normalised by one `mean` and `std` for each channel."""
        return cls(tuple((1 - m) / s for m, s in zip(mean, std, strict=True)), tuple(-1 / s for s in std))

    @classmethod
    def white_on_black(cls, mean: Sequence[float], std: Sequence[float]) -> "Colours":
        """Ink 1 on paper 0, normalised by one `mean` and `std` for each channel."""
        return cls(tuple(-m / s for m, s in zip(mean, std, strict=True)), tuple(1 / s for s in std))

    def __call__(self, ink: Tensor) -> Tensor:
        image = ink.new_tensor(self.paper) + ink.permute(0, 2, 3, 1) * ink.new_tensor(self.contrast)
        return image.permute(0, 3, 1, 2)


class RasterClassifier(TrainableModel):
    """A network that maps pictures [batch, channels, size, size] to logits, as a classifier of sketches.

    It takes the stroke methods, SLI and counterfactuals. `ConvClassifier` and `VitClassifier` add the methods that
    look inside. `colours` is by default one channel of ink 1 on paper 0, and `frame` the whole canvas.

    "Ink" is a drawing of the whole canvas, and a "picture" is the part of it that the network is shown.
    """

    fixed_batch: int | None = None  # set if the network takes only batches of exactly this size

    def __init__(
        self,
        network: nn.Module,
        classes: Sequence[str],
        settings: Any,
        colours: Colours | None = None,
        frame: Frame | None = None,
    ) -> None:
        super().__init__(network, classes, settings, ModelInfo(type(network).__name__, reads_images=True))
        self.colours = colours or Colours()
        self.frame = frame or Frame(settings.image_size, settings.image_size, settings.line_width)
        self.image_size = self.frame.canvas_size

    def renderer(self, sketches: Sequence[Sketch]) -> Renderer:
        """The sketches, ready to be drawn with the model's pen."""
        return Renderer(sketches, self.image_size, self.frame.line_width, self.device)

    def render(self, sketches: Sequence[Sketch]) -> Tensor:
        """Their ink, [sketches, 1, size, size]: 0 is paper and 1 is ink."""
        return self.renderer(sketches)()

    def on_canvas(self, cells: Tensor, ink: Tensor) -> Tensor:
        """Values that tile the pictures of `ink`, [sketches, rows, columns], as [sketches, size, size]."""
        return self.frame.on_canvas(cells, ink)

    def run_network(self, pictures: Tensor) -> Tensor:
        """Logits of pictures [sketches, 1, rows, columns], with the network in whichever mode it is in."""
        return self.network(self.colours(pictures)).float()

    def picture_logits(self, pictures: Tensor) -> Tensor:
        """Differentiable logits of pictures [sketches, 1, rows, columns], in evaluation mode."""
        with evaluating(self.network):
            return self.run_network(pictures)

    def pixel_logits(self, ink: Tensor) -> Tensor:
        """Differentiable logits of ink [sketches, 1, size, size], in evaluation mode."""
        return self.picture_logits(self.frame.pictures(ink))

    @torch.no_grad()
    def logits(self, sketches: Sequence[Sketch]) -> Tensor:
        return self.pixel_logits(self.render(sketches))

    def training_pictures(self, batch: SketchSet, rng: np.random.Generator) -> Tensor:
        """[sketches, 1, rows, columns], drawn with a pen whose width varies a little from batch to batch."""
        width = self.frame.line_width * rng.uniform(0.85, 1.15)
        return self.frame.pictures(Renderer(batch, self.image_size, width, self.device)())

    def training_loss(self, batch: SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        return functional.cross_entropy(self.run_network(self.training_pictures(batch, rng)), labels)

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
