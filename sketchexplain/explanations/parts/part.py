"""What every kind of part provides: how it is saved, drawn, shown in the page and converted for metrics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Protocol

import numpy as np

from sketchexplain.drawing.encoding import Picture, data_address
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.sketches.segments import Segments
from sketchexplain.sketches.sketch import Sketch

_PICTURE_SIZE, _PAGE_SIZE = 224, 256


class PartContext(Protocol):
    """What a part's pictures may know of the explanation that holds it."""

    @property
    def sketch(self) -> Sketch: ...
    @property
    def title(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def prediction(self) -> str: ...
    @property
    def source_class(self) -> str: ...
    @property
    def source_confidence(self) -> float: ...
    @property
    def notes(self) -> Sequence[str]: ...


@dataclass(frozen=True, eq=False)
class Part:
    """One kind of finding about a sketch. Subclass it as a frozen dataclass, name its `kind`, and draw its `panel`.

    The fields are what a result file saves: arrays, and values that JSON can hold. Fields typed as arrays also accept
    lists and tensors. They are stored as read-only copies, of float32 unless the field's metadata gives a `dtype`.
    """

    kind: ClassVar[str]
    name: ClassVar[str]  # the kind again: the registry finds every plugin's item by its `name`

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "kind"):
            cls.name = cls.kind

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if "ndarray" in str(field.type).lower() and value is not None:
                if hasattr(value, "detach"):
                    value = value.detach().cpu().double().numpy()
                array = np.array(value, field.metadata.get("dtype", np.float32))
                array.flags.writeable = False
                object.__setattr__(self, field.name, array)

    def __repr__(self) -> str:
        shapes = (f"{name}={list(array.shape)}" for name, array in self._arrays().items())
        return f"{type(self).__name__}({', '.join(shapes)})"

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def fits(self, sketch: Sketch) -> bool:
        """Whether the arrays have the shapes that this sketch calls for."""
        return True

    def notes(self) -> list[str]:
        """What a reader must know before believing the picture."""
        return []

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        """The keys that this part adds to `explain --json`. By default, its fields under the name of its kind."""
        return {self.kind: vars(self) | {name: rounded(array) for name, array in self._arrays().items()}}

    def panel(self, sketch: Sketch, size: int) -> Panel:
        """The finding in one square picture of `size` pixels. Files, figures and the page all draw from it."""
        return Panel(size).sketch(sketch)

    def pictures(self, explanation: PartContext) -> dict[str, Picture]:
        """Stills and animations, by the name that ends their files. By default, the sketch beside the panel."""
        panels = [
            Panel(_PICTURE_SIZE).sketch(explanation.sketch).finish("sketch", f"predicted: {explanation.prediction}"),
            self.panel(explanation.sketch, _PICTURE_SIZE).finish(self._caption(), explanation.target),
        ]
        return {self.kind: sheet(panels, title=explanation.title, footer=" ".join(explanation.notes))}

    def view(self, sketch: Sketch) -> dict[str, Any]:
        """What the page needs to show this part: square `figures`, the finding first. By default, the panel.

        A figure has a `caption` and any of these, drawn in this order: an `image` that covers the canvas; the
        `sketch`, "plain" or "faint"; and `lines` in thousandths, with `shades` from -1 to 1 and `titles`.
        """
        image = data_address(self.panel(sketch, _PAGE_SIZE).finish())
        return {"figures": [{"caption": self._caption(), "image": image}]}

    def _caption(self) -> str:
        return self.kind.replace("_", " ")

    def attribution(self, sketch: Sketch) -> Attribution | None:
        """The finding as `StrokeScores`, `SegmentScores` or a `Heatmap`, if it rates the ink. Metrics then take it."""
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Attribution(Part):
    """A part that rates the ink: `StrokeScores`, `SegmentScores` or a `Heatmap`. Higher means more for the target."""

    values: np.ndarray

    def attribution(self, sketch: Sketch) -> Attribution:
        return self

    def per_stroke(self, sketch: Sketch) -> np.ndarray:
        """[strokes]: a rating of each stroke."""
        raise NotImplementedError

    def per_segment(self, segments: Segments) -> np.ndarray:
        """[segments]: a rating of the ink of each segment, whatever its length."""
        raise NotImplementedError


def rounded(values: np.ndarray) -> Any:
    """Nested lists, to seven digits of the largest value."""
    if values.dtype.kind != "f":
        return values.tolist()
    largest = float(np.abs(values).max(initial=0)) or 1
    return values.astype(float).round(6 - int(np.floor(np.log10(largest)))).tolist()


def is_flat(values: np.ndarray) -> bool:
    """Whether all the values are the same, but for rounding."""
    return bool(np.ptp(values) <= 1e-6 * np.abs(values).max())


def thousandths(values: np.ndarray) -> Any:
    """Nested lists of whole numbers, which keep a page small."""
    return np.rint(1000 * values).astype(int).tolist()


def sketch_view(sketch: Sketch) -> dict[str, Any]:
    """Each stroke, or the pixels of an image, as x, y, x, y... in thousandths of a canvas unit."""
    if sketch.from_image:
        return {"strokes": [], "dots": thousandths(sketch.points.ravel())}
    return {"strokes": [thousandths(stroke.ravel()) for stroke in sketch.strokes]}
