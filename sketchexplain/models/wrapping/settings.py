"""The settings that describe a model's preprocessing, and their presets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypeVar

import numpy as np

from sketchexplain.common.errors import BadOption, SketchExplainError, unknown_name
from sketchexplain.common.options import configured, option
from sketchexplain.models.raster.classifier import IMAGENET_MEAN, IMAGENET_STD, Colours
from sketchexplain.models.raster.frame import CANVAS_FILL, Frame
from sketchexplain.sketches.geometry import QUICKDRAW_PIXEL

T = TypeVar("T")
ImageSize = int | Sequence[int]
PerChannel = float | Sequence[float]
_LARGEST_SIDE = 2048

QUICKDRAW_SCALE = 1 / QUICKDRAW_PIXEL
# Of the offsets between points, in 3,000 of QuickDraw's simplified drawings. sketch-rnn divides its data by theirs.
_OFFSET_DEVIATION = 35
SKETCH_RNN_SCALE = QUICKDRAW_SCALE / _OFFSET_DEVIATION

PICTURE_PRESETS: dict[str, dict[str, Any]] = {
    # Google draws 256 pixels with a pen of 16 on a page of 304, and shrinks that to 28.
    "google-bitmaps": {"image_size": 28, "line_width": 1.5, "fill": 0.84},
    "imagenet": {"image_size": 224, "channels": 3, "ink": "black", "mean": IMAGENET_MEAN, "std": IMAGENET_STD},
}
ROW_PRESETS: dict[str, dict[str, Any]] = {
    "sketch-rnn": {"scale": SKETCH_RNN_SCALE, "first_row": "dropped"},
}


@dataclass(frozen=True)
class PictureFormat:
    """The settings of `wrap_raster` that are single values."""

    channels: int = option(1, "The picture is repeated on each.", minimum=1, maximum=64)
    ink: Literal["white", "black"] = option("white", "The colour of lines; paper is the opposite.")
    pixel_max: float = option(1.0, "The value of white, before normalisation.", minimum=1e-9)
    line_width: float = option(2.0, "Pen width, in the network's pixels.", minimum=0.01, maximum=256)
    fill: float = option(CANVAS_FILL, "The share of the picture that a drawing spans.", minimum=0.1, maximum=1.5)
    align: Literal["centre", "top-left"] = option("centre", "Where the drawing lies in the picture.")
    stretch: bool = option(False, "Squeeze a square picture into a shape that is not square.")
    binary: bool = option(False, "Pixels are ink or paper, with no greys.")

    def frame(self, image_size: ImageSize) -> Frame:
        rows, columns = picture_shape(image_size)
        return Frame(rows, columns, self.line_width, self.fill, self.align, self.stretch, self.binary)

    def colours(self, mean: PerChannel, std: PerChannel) -> Colours:
        means, stds = (self._per_channel(name, values) for name, values in (("mean", mean), ("std", std)))
        if not all(stds):
            raise SketchExplainError(f"std must not be 0, as in {std!r}")
        return (Colours.black_on_white if self.ink == "black" else Colours.white_on_black)(means, stds)

    def _per_channel(self, name: str, values: PerChannel) -> list[float]:
        """On the scale on which white is 1."""
        try:
            each = np.broadcast_to(np.asarray_chkfinite(values, float).ravel(), self.channels)
        except (TypeError, ValueError):
            wanted = f"one number, or one for each channel (channels={self.channels})"
            raise SketchExplainError(f"{name} must be {wanted}, not {values!r}") from None
        return (each / self.pixel_max).tolist()


def picture_shape(image_size: Any) -> tuple[int, int]:
    """Rows and columns, from one number or two."""
    sides = list(image_size) if isinstance(image_size, Sequence) else [image_size, image_size]
    if len(sides) != 2 or not all(isinstance(side, Integral) and 1 < int(side) <= _LARGEST_SIDE for side in sides):
        raise SketchExplainError(
            f"image_size must be a number of pixels up to {_LARGEST_SIDE}, or (rows, columns), not {image_size!r}"
        )
    return int(sides[0]), int(sides[1])


def with_preset(presets: Mapping[str, dict[str, Any]], preset: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The preset's settings, with those that were given in their place."""
    if preset is not None and preset not in presets:
        raise unknown_name("preset", preset, presets)
    return {
        **(presets[preset] if preset else {}),
        **{name: value for name, value in given.items() if value is not None},
    }


def checked(defaults: T, settings: Mapping[str, Any], function: str) -> T:
    """The format with these settings. A wrong one is named as a keyword, not as a flag."""
    try:
        return configured(defaults, settings, function)
    except BadOption as error:
        raise SketchExplainError(f"{error.name} {error.problem}") from None
