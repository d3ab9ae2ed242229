"""What every kind of explanation provides."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sketchexplain.drawing.panels import Panel

if TYPE_CHECKING:
    from sketchexplain.drawing.encoding import Picture
    from sketchexplain.explanations.explanation import Explanation
    from sketchexplain.sketches.sketch import Sketch


@dataclass(frozen=True, eq=False)
class Part:
    """Fields typed as arrays also accept lists and tensors, and are stored as read-only copies."""

    kind: ClassVar[str]

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if "ndarray" in str(field.type) and value is not None:
                if hasattr(value, "detach"):
                    value = value.detach().float().cpu().numpy()
                array = np.array(value, field.metadata.get("dtype", np.float32))
                array.flags.writeable = False
                object.__setattr__(self, field.name, array)

    def __repr__(self) -> str:
        shapes = (f"{k}={list(v.shape)}" for k, v in vars(self).items() if isinstance(v, np.ndarray))
        return f"{type(self).__name__}({', '.join(shapes)})"

    def fits(self, sketch: Sketch) -> bool:
        """Whether the arrays have the shapes that this sketch calls for."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What a reader must know before believing the picture."""
        return []

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        """The JSON keys of this kind."""
        raise NotImplementedError

    def view(self, sketch: Sketch) -> dict[str, Any]:
        """What the browser's viewer needs to draw this kind, kept small."""
        raise NotImplementedError

    def panel(self, sketch: Sketch, size: int) -> Panel:
        """The finding in one small picture."""
        return Panel(size).sketch(sketch)

    def pictures(self, explanation: Explanation) -> dict[str, Picture]:
        """Stills and animations, by the name that ends their files."""
        raise NotImplementedError


def rounded(values: np.ndarray) -> Any:
    """Nested lists, to seven digits of the largest value."""
    largest = float(np.abs(values).max(initial=0)) or 1
    return values.astype(float).round(6 - int(np.floor(np.log10(largest)))).tolist()


def is_flat(values: np.ndarray) -> bool:
    return bool(np.ptp(values) <= 1e-6 * np.abs(values).max())


def thousandths(values: np.ndarray) -> Any:
    return np.rint(1000 * values).astype(int).tolist()


def sketch_view(sketch: Sketch) -> dict[str, Any]:
    """Each stroke, or the pixels of an image, as x, y, x, y... in thousandths of a canvas unit."""
    if sketch.from_image:
        return {"strokes": [], "dots": thousandths(sketch.points.ravel())}
    return {"strokes": [thousandths(stroke.ravel()) for stroke in sketch.strokes]}
