"""The ways in which models are trained to read a sequence of points."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import product
from typing import ClassVar

from sketchexplain.inference.wrap_search.space import Settings, Space
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.vector.rows import RowFormat
from sketchexplain.models.wrapping.settings import QUICKDRAW_SCALE, SKETCH_RNN_SCALE, checked
from sketchexplain.models.wrapping.vector import WrappedVector, row_caller, wrap_vector
from sketchexplain.sketches.geometry import DRAWING_SIZE

_OF_THE_CALL = ("pass_lengths", "pass_mask", "layout", "output")
_USUAL_LENGTHS = (100, 200, 128, 64, 50, 32, 70, 80, 96, 150, 196, 250, 256, 300, 400, 500, 512)
_CALLS: list[Settings] = [{"pass_lengths": True}, {"pass_mask": "points"}, {"pass_mask": "padding"}, {}]
# The pen columns that give rows of 3, 5, 4 and 2 numbers.
_PENS: list[list[Settings]] = [
    [{"pen": pen} for pen in ("up", "down", "first", "first-2")],
    [{"encoding": "stroke-5"}],
    [{"pen": "down-up"}],
    [{"pen": "none"}],
]


def _rounded(scale: float) -> float:
    return float(f"{scale:.4g}")


def _coordinates(encoding: str, scale: float, origin: str = "centre", stretch: bool = False) -> Settings:
    first_row = "zero" if encoding == "points" else "dropped"
    return {
        "encoding": encoding,
        "scale": _rounded(scale),
        "first_row": first_row,
        "origin": origin,
        "stretch": stretch,
    }


_UNIT = 1 / DRAWING_SIZE  # at this scale a drawing spans 1
_COORDINATES = [
    _coordinates("stroke-3", SKETCH_RNN_SCALE),
    _coordinates("stroke-3", _UNIT),
    _coordinates("stroke-3", QUICKDRAW_SCALE),
    _coordinates("stroke-3", _UNIT, stretch=True),
    _coordinates("points", _UNIT, "top-left"),
    _coordinates("points", QUICKDRAW_SCALE, "top-left"),
    _coordinates("points", 2 * _UNIT),
]


class SequenceSpace(Space):
    wrap = staticmethod(wrap_vector)
    defaults: ClassVar[Settings] = asdict(RowFormat()) | {"pass_lengths": False}

    def usual_starts(self) -> Iterator[list[Settings]]:
        declared = [size // columns for size in self.held.input_shape[1:] if size and size > 5 for columns in (1, 3, 5)]
        return self._starts([None, *declared, *_USUAL_LENGTHS])

    def unusual_starts(self) -> Iterator[list[Settings]]:
        return self._starts([*range(8, 129), *range(130, 501, 10)])

    def moves(self) -> list[Callable[[Settings], Iterable[Settings]]]:
        return [_other_scales, _other_paddings, _other_starts, _other_pens]

    def simpler(self, settings: Settings) -> Iterable[Settings]:
        """A model that is told the lengths has no need to cut long sketches short."""
        return [_padding(None)] if settings.get("pass_lengths") or settings.get("pass_mask") else []

    def model(self, settings: Settings) -> Classifier | None:
        call = {name: settings[name] for name in _OF_THE_CALL if name in settings}
        form = checked(RowFormat(), {name: settings[name] for name in settings if name not in call}, "wrap_vector")
        shape = (form.column_count, form.pad_to, form.pad_side, call)
        caller = self.caller(shape, lambda: row_caller(self.held, self.classes, form, **call))
        return None if caller is None else WrappedVector(caller, self.classes, form).with_lengths_tried()

    def _starts(self, lengths: Iterable[int | None]) -> Iterator[list[Settings]]:
        """One group, at the first length that the model takes, with every way to call it that runs."""
        for length, pens in product([self.fixed["pad_to"]] if "pad_to" in self.fixed else lengths, _PENS):
            calls = [call for call in _CALLS if self.model(pens[0] | call | _padding(length) | self.fixed)]
            if not calls:
                continue
            paddings = [_padding(length), *(_padding(length or 100, side) for side in ("after", "before"))]
            starts = product(calls, paddings, pens, _COORDINATES)
            yield [coordinates | pen | padding | call for call, padding, pen, coordinates in starts]
            return


def _padding(length: int | None, side: str = "after") -> Settings:
    return {"pad_to": length, "pad_side": side, "truncate": length is not None}


def _other_pens(settings: Settings) -> list[Settings]:
    """Those that keep the number of columns."""
    return _PENS[0] if {"pen": settings.get("pen")} in _PENS[0] else []


def _other_scales(settings: Settings) -> Iterator[Settings]:
    for factor in (0.92, 1.09, 0.8, 1.25, 0.65, 1.54, 0.4, 2.5):
        yield {"scale": _rounded(settings["scale"] * factor)}


def _other_paddings(settings: Settings) -> Iterator[Settings]:
    yield _padding(None)
    yield _padding(settings["pad_to"] or 100, "after" if settings["pad_side"] == "before" else "before")
    for length in _USUAL_LENGTHS:
        yield _padding(length, settings["pad_side"])


def _other_starts(settings: Settings) -> Iterator[Settings]:
    """Where positions are measured from, and what becomes of the first point."""
    yield {"stretch": not settings["stretch"]}
    if settings["encoding"] == "points":
        yield from ({"origin": origin} for origin in ("centre", "top-left"))
        return
    yield from ({"first_row": row, "origin": "centre"} for row in ("dropped", "zero", "position"))
    yield {"first_row": "position", "origin": "top-left"}
