"""Anyone's `torch.nn.Module` as a classifier. The module is used as it is and left as it was."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchexplain.common import ragged
from sketchexplain.common.device import evaluating
from sketchexplain.common.errors import BadSketch, SketchExplainError
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.architecture import TrainableModel
from sketchexplain.models.protocols import ModelInfo
from sketchexplain.models.raster.classifier import Colours, ConvClassifier, RasterClassifier, RasterSettings
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.sketch import Sketch

Encoding = Literal["stroke-3", "stroke-5", "points"]


def wrap_raster(
    module: nn.Module,
    classes: Sequence[str],
    image_size: int,
    *,
    channels: int = 1,
    ink: Literal["white", "black"] = "white",
    mean: float | Sequence[float] = 0.0,
    std: float | Sequence[float] = 1.0,
    line_width: float = 2.0,
    layer: str | None = None,
) -> RasterClassifier:
    """For a module that maps [batch, channels, size, size] to class scores.

    Pixels are 0 to 1, with `ink` on the opposite colour, then normalised by `mean` and `std`.
    `layer` names the feature maps for CAM; by default, the last that the module computes.
    """
    if ink not in ("white", "black"):
        raise SketchExplainError(f"ink must be 'white' or 'black', not {ink!r}")
    means, stds = (np.broadcast_to(np.asarray(value, float), channels).tolist() for value in (mean, std))
    colours = (Colours.black_on_white if ink == "black" else Colours.white_on_black)(means, stds)
    layers = [type(each) for each in module.modules()]
    convolutional = any(issubclass(kind, nn.Conv2d) for kind in layers) and not any(
        "Attention" in kind.__name__ for kind in layers
    )
    settings = RasterSettings(image_size, line_width)
    model = (_WrappedConv if convolutional else _WrappedRaster)(module, classes, settings, colours)
    model.feature_layer = layer
    _check_output(model)
    if isinstance(model, ConvClassifier):
        try:
            with torch.no_grad():
                model.pixel_logits(torch.zeros(1, 1, 33, 33, device=model.device))
            model.smallest_input = 33
        except (RuntimeError, ValueError, AssertionError):
            model.smallest_input = image_size
    return model


def wrap_vector(
    module: nn.Module,
    classes: Sequence[str],
    encoding: Encoding = "stroke-3",
    *,
    scale: float = 1.0,
    pad_to: int | None = None,
    pass_lengths: bool = False,
) -> TrainableModel:
    """For a module that maps [batch, points, 3 or 5] to class scores.

    Rows are `dx, dy, pen up` (stroke-3), `dx, dy, down, up, end` (stroke-5) or `x, y, pen up` (points), in canvas
    units times `scale`. Sequences are padded to `pad_to`, if given. With `pass_lengths`, the call is
    `module(rows, lengths)`. With neither, only sketches of equal length share a call, which is slower.
    """
    if encoding not in ("stroke-3", "stroke-5", "points"):
        raise SketchExplainError(f"encoding must be 'stroke-3', 'stroke-5' or 'points', not {encoding!r}")
    model = _WrappedVector(module, classes, None, ModelInfo(type(module).__name__, max_points=pad_to))
    model.encoding, model.scale, model.pass_lengths = encoding, scale, pass_lengths
    _check_output(model)
    return model


class _Wrapped(TrainableModel):
    gives_probabilities = False

    def call(self, inputs: Tensor, *more: Tensor) -> Tensor:
        dtype = next(self.network.parameters(), inputs).dtype
        # cuDNN refuses the backward pass of a recurrent layer in evaluation mode.
        recurrent = inputs.requires_grad and any(isinstance(layer, nn.RNNBase) for layer in self.network.modules())
        with evaluating(self.network), torch.backends.cudnn.flags(torch.backends.cudnn.enabled and not recurrent):
            scores = self.network(inputs.to(dtype).contiguous(), *more)
        if not torch.is_tensor(scores) or scores.shape != (len(inputs), len(self.classes)):
            found = list(scores.shape) if torch.is_tensor(scores) else type(scores).__name__
            raise SketchExplainError(f"{self.info.name} must return [batch, {len(self.classes)}] scores, not {found}")
        return scores.float().clamp(min=1e-30).log() if self.gives_probabilities else scores.float()


class _WrappedRaster(_Wrapped, RasterClassifier):
    def pixel_logits(self, ink: Tensor) -> Tensor:
        return self.call(self.colours(ink))


class _WrappedConv(_WrappedRaster, ConvClassifier):
    pass


class _WrappedVector(_Wrapped):
    encoding: Encoding
    scale: float
    pass_lengths: bool

    @torch.no_grad()
    def logits(self, sketches: Sequence[Sketch]) -> Tensor:
        batch = accepted_set(self, sketches)
        return self.layout_function(batch)(self.tensor(batch.locations))

    def layout_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        batch = accepted_set(self, sketches)
        shapes, stroke = self.tensor(batch.shapes), self.tensor(ragged.owners(batch.stroke_lengths))
        pen_up, lengths = self.tensor(batch.pen_up).float()[:, None], batch.point_counts
        follows = self.tensor(ragged.ranges(0, lengths) > 0)[:, None]
        # A sketch with no strokes, as Shapley values need, is one row of padding.
        widths = (
            np.full_like(lengths, self.info.max_points or lengths.max())
            if self.info.max_points or self.pass_lengths
            else lengths
        )
        groups = [(np.flatnonzero(widths == width), np.arange(max(1, width))) for width in np.unique(widths)]
        places = [
            np.where(steps < lengths[group, None], batch.offsets[group, None] + steps, -1) for group, steps in groups
        ]
        restore = np.argsort(np.concatenate([group for group, _ in groups]))

        def logits_at(locations: Tensor) -> Tensor:
            points = (shapes + locations[stroke]) * self.scale
            if self.encoding != "points":
                points = (points - points.roll(1, 0)) * follows
            pen = [1 - pen_up, pen_up, 0 * pen_up] if self.encoding == "stroke-5" else [pen_up]
            rows = functional.pad(torch.cat([points, *pen], dim=1), (0, 0, 0, 1))
            rows[-1, -1] = float(self.encoding == "stroke-5")
            scores = [
                self.call(rows[self.tensor(place)], *[torch.tensor(lengths[group]).clamp(min=1)] * self.pass_lengths)
                for (group, _), place in zip(groups, places, strict=True)
            ]
            return torch.cat(scores)[restore]

        return logits_at


def _check_output(model: Any) -> None:
    """Runs the module once, so that a wrong setting shows now, and notices a final softmax."""
    try:
        scores = model.logits([min(examples(), key=lambda sketch: len(sketch.points))])
    except BadSketch:
        return
    except (RuntimeError, TypeError, AssertionError) as error:
        raise SketchExplainError(
            f"{model.info.name} fails on the input that these settings describe: {error}"
        ) from error
    model.gives_probabilities = bool((scores >= 0).all() and (scores.sum(1) - 1).abs().max() < 1e-3)
