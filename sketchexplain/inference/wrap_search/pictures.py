"""The ways in which models are trained to see a picture."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np

from sketchexplain.inference.wrap_search.contest import Settings, Space
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.raster.classifier import IMAGENET_MEAN, IMAGENET_STD
from sketchexplain.models.wrapping.calling import Caller, ModelFailed
from sketchexplain.models.wrapping.forms import Held
from sketchexplain.models.wrapping.outputs import WrongOutput
from sketchexplain.models.wrapping.raster import Look, WrappedRaster, picture_caller, wrap_raster
from sketchexplain.models.wrapping.settings import PictureFormat, picture_shape

_DEFAULTS = asdict(PictureFormat()) | {"mean": 0, "std": 1}
_NOT_OF_THE_LOOK = ("layer", "layout", "output")
# A network that takes any size is first tried at the sizes of the first row.
_USUAL_SIZES = (28, 64, 128, 224, 32, 48, 96, 256, 56, 112, 80, 100, 150, 160, 192, 200, 225, 227, 255, 299, 384)
_MOST_SIZES_STARTED = 4
_INKS = ("white", "black")
_FRAMINGS: list[Settings] = [{"fill": 0.84, "align": "centre"}, {"fill": 1.0, "align": "top-left"}]


def _normalisations(channels: int) -> list[Settings]:
    """`pixel_max`, `mean` and `std`, the commonest first."""
    usual: list[tuple[Any, ...]] = [(1, 0, 1), (255, 0, 1), (1, 0.5, 0.5)]
    if channels == 3:
        usual.append((1, IMAGENET_MEAN, IMAGENET_STD))
    # MNIST's; those of white and of black ink on typical pictures; and centring alone.
    others = [(1, 0.1307, 0.3081), (1, 0.17, 0.33), (1, 0.9, 0.25), (1, 0.5, 1), (255, 127.5, 1)]
    return [dict(zip(("pixel_max", "mean", "std"), values, strict=True)) for values in usual + others]


class PictureSpace(Space):
    wrap = staticmethod(wrap_raster)

    def __init__(self, held: Held, classes: Sequence[str], fixed: Mapping[str, Any]) -> None:
        super().__init__(fixed)
        self.held, self.classes = held, classes
        self._callers: dict[tuple[tuple[int, int], int], Caller | None] = {}

    def usual_starts(self) -> Iterator[list[Settings]]:
        return self._starts([*self._declared_sizes(), *_USUAL_SIZES])

    def unusual_starts(self) -> Iterator[list[Settings]]:
        return self._starts(range(8, 257))

    def moves(self) -> list[Callable[[Settings], Iterable[Settings]]]:
        return [_other_pens, _other_framings, _other_colours, self._other_sizes, _other_edges, _other_contrasts]

    def model(self, settings: Settings) -> Classifier | None:
        look = Look.of({name: value for name, value in settings.items() if name not in _NOT_OF_THE_LOOK})
        shape = ((look.frame.rows, look.frame.columns), len(look.colours.paper))
        if shape not in self._callers:
            self._callers[shape] = self._caller(look)
        caller = self._callers[shape]
        return None if caller is None else WrappedRaster(caller, self.classes, look)

    def tidied(self, settings: Settings) -> Settings:
        names = dict.fromkeys(["image_size", *_DEFAULTS, *settings])
        return {name: settings[name] for name in names if name in settings and settings[name] != _DEFAULTS.get(name)}

    def _caller(self, look: Look) -> Caller | None:
        try:
            return picture_caller(self.held, self.classes, look, self.fixed.get("layout"), self.fixed.get("output"))
        except (ModelFailed, WrongOutput) as failure:
            if self.failure is None or isinstance(failure, WrongOutput):
                self.failure = failure
            return None

    def _declared_sizes(self) -> list[Any]:
        """Every size that the declared shape of the model's input could stand for."""
        sides = [side for side in self.held.input_shape[1:] if side and side > 4]
        if len(sides) == 2:
            return [sides[0] if sides[0] == sides[1] else tuple(sides)]
        return [math.isqrt(side // channels) for side in sides for channels in (1, 3) if side > 64]

    def _starts(self, sizes: Iterable[Any]) -> Iterator[list[Settings]]:
        """One group for each of the first few sizes that the model takes."""
        started = 0
        for size in [self.fixed["image_size"]] if "image_size" in self.fixed else dict.fromkeys(sizes):
            shapes = ({"image_size": size, "channels": channels} for channels in (1, 3))
            shape = next((each for each in shapes if self.model(each | self.fixed)), None)
            if shape is None:
                continue
            pen = {"line_width": round(max(1.5, min(picture_shape(size)) / 64), 1)}
            colours = _normalisations((shape | self.fixed)["channels"])[:4]
            yield [
                shape | pen | {"ink": ink} | colour | framing
                for framing, colour, ink in product(_FRAMINGS, colours, _INKS)
            ]
            started += 1
            if started == _MOST_SIZES_STARTED:
                return

    def _other_sizes(self, settings: Settings) -> Iterator[Settings]:
        """The nearest usual sizes, with the pen as it is and in proportion."""
        size = settings["image_size"]
        if not isinstance(size, int):
            yield {"stretch": not settings.get("stretch", False)}
            return
        smaller = sorted(other for other in _USUAL_SIZES if other < size)[-2:]
        larger = sorted(other for other in _USUAL_SIZES if other > size)[:2]
        for other in (*smaller, *larger):
            yield {"image_size": other, "line_width": round(settings["line_width"] * other / size, 1)}


def _other_pens(settings: Settings) -> Iterator[Settings]:
    for factor in (0.8, 1.25, 0.55, 1.8):
        yield {"line_width": min(64, max(0.1, round(settings["line_width"] * factor, 1)))}


def _other_framings(settings: Settings) -> Iterator[Settings]:
    yield {"align": "centre" if settings["align"] == "top-left" else "top-left"}
    for fill in (0.84, 1.0, 0.9, 0.95, 0.8, 0.74, 0.67, 0.6, 0.5):
        if abs(fill - settings["fill"]) < 0.17:
            yield {"fill": fill}


def _other_colours(settings: Settings) -> Iterator[Settings]:
    for colour, ink in product(_normalisations(settings["channels"]), _INKS):
        yield colour | {"ink": ink}


def _other_edges(settings: Settings) -> Iterator[Settings]:
    for width in (settings["line_width"], 1.0):
        yield {"binary": not settings.get("binary", False), "line_width": width}


def _other_contrasts(settings: Settings) -> Iterator[Settings]:
    """For a normalisation that is none of the usual ones: stronger or fainter ink, and lighter or darker paper."""
    mean, std = np.array(settings["mean"], float), np.array(settings["std"], float)
    paper = settings["pixel_max"] if settings["ink"] == "black" else 0
    for factor in (0.7, 1.4):
        yield {"mean": _rounded(paper + (mean - paper) * factor), "std": _rounded(std * factor)}
    for shift in (-0.05, 0.05):
        yield {"mean": _rounded(mean + shift * settings["pixel_max"])}


def _rounded(values: np.ndarray) -> float | tuple[float, ...]:
    return tuple(values.round(3).tolist()) if values.ndim else round(float(values), 3)
