"""The ways in which models are trained to see a picture."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import chain, permutations, product
from typing import Any, ClassVar

import numpy as np

from sketchexplain.inference.wrap_search.space import Settings, Space
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.raster.classifier import IMAGENET_MEAN, IMAGENET_STD
from sketchexplain.models.wrapping.raster import Look, WrappedRaster, picture_caller, wrap_raster
from sketchexplain.models.wrapping.settings import PictureFormat, picture_shape

_NOT_OF_THE_LOOK = ("layer", "layout", "output")
# A network that takes any size is first tried at the sizes of the first row.
_USUAL_SIZES = (28, 64, 128, 224, 32, 48, 96, 256, 56, 112, 80, 100, 150, 160, 192, 200, 225, 227, 255, 299, 384)
_MOST_SIZES_STARTED = 4
_FILLS = (0.84, 1.0, 0.9, 0.95, 0.8, 0.74, 0.7, 0.67, 0.63, 0.6, 0.55, 0.5)
_INKS = ("white", "black")
_FRAMINGS: list[Settings] = [
    {"fill": 0.84, "align": "centre"},
    {"fill": 1.0, "align": "top-left"},
    {"fill": 0.67, "align": "centre"},
]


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
    defaults: ClassVar[Settings] = {"image_size": None} | asdict(PictureFormat()) | {"mean": 0, "std": 1}

    def usual_starts(self) -> Iterator[list[Settings]]:
        return self._starts([*self._declared_sizes(), *_USUAL_SIZES])

    def unusual_starts(self) -> Iterator[list[Settings]]:
        squares = [*range(8, 129), *range(136, 257, 8)]
        sides = (24, 28, 32, 40, 48, 56, 60, 64, 72, 80, 96, 100, 112, 120, 128)
        oblongs = [(rows, columns) for rows, columns in permutations(sides, 2) if 0.5 <= rows / columns <= 2]
        return chain(self._starts(squares), self._starts(oblongs))

    def moves(self) -> list[Callable[[Settings], Iterable[Settings]]]:
        return [_other_pens, _other_framings, _other_colours, self._other_sizes, _other_contrasts, _other_edges]

    def model(self, settings: Settings) -> Classifier | None:
        look = Look.of({name: value for name, value in settings.items() if name not in _NOT_OF_THE_LOOK})
        shape = (len(look.colours.paper), look.frame.rows, look.frame.columns)
        layout, output = settings.get("layout"), settings.get("output")
        caller = self.caller(shape, lambda: picture_caller(self.held, self.classes, look, layout, output))
        return None if caller is None else WrappedRaster(caller, self.classes, look)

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
            yield list(_usual_looks(shape | self.fixed))
            started += 1
            if started == _MOST_SIZES_STARTED:
                return

    def _other_sizes(self, settings: Settings) -> Iterator[Settings]:
        """The nearest usual sizes, with the pen in proportion; or the other way to fit a picture that is not square."""
        size = settings["image_size"]
        if not isinstance(size, int):
            yield from ({"stretch": not settings["stretch"], "fill": fill} for fill in _FILLS)
            return
        smaller = sorted(other for other in _USUAL_SIZES if other < size)[-2:]
        larger = sorted(other for other in _USUAL_SIZES if other > size)[:2]
        for other in (*smaller, *larger):
            yield {"image_size": other, "line_width": round(settings["line_width"] * other / size, 1)}


def _usual_looks(shape: Settings) -> Iterator[Settings]:
    rows, columns = picture_shape(shape["image_size"])
    pen = {"line_width": round(max(1.5, min(rows, columns) / 64), 1)}
    colours = [colour | {"ink": ink} for colour, ink in product(_normalisations(shape["channels"])[:4], _INKS)]
    colours.append({"pixel_max": 1, "mean": 0.9, "std": 0.25, "ink": "black"})
    for stretch, framing, colour in product([False] if rows == columns else [True, False], _FRAMINGS, colours):
        yield shape | pen | {"stretch": stretch} | framing | colour


def _other_pens(settings: Settings) -> Iterator[Settings]:
    for factor in (0.8, 1.25, 0.55, 1.8):
        yield {"line_width": min(64, max(0.1, round(settings["line_width"] * factor, 1)))}


def _other_framings(settings: Settings) -> Iterator[Settings]:
    yield {"align": "centre" if settings["align"] == "top-left" else "top-left"}
    for fill in _FILLS:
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
    for shift in (-0.15, 0.15):
        yield {"mean": _rounded(mean + shift * std)}


def _rounded(values: np.ndarray) -> float | tuple[float, ...]:
    return tuple(values.round(3).tolist()) if values.ndim else round(float(values), 3)
