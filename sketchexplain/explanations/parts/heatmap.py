"""One number per pixel of the canvas."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from sketchexplain.drawing.encoding import data_address
from sketchexplain.drawing.panels import INK, Panel, sheet, signed_colours, unit_scaled
from sketchexplain.explanations.parts.part import Part, is_flat, rounded

if TYPE_CHECKING:
    from sketchexplain.drawing.encoding import Picture
    from sketchexplain.explanations.explanation import Explanation
    from sketchexplain.sketches.sketch import Sketch

_SIZE, _VIEWER_SIZE = 224, 96


@dataclass(frozen=True, eq=False, repr=False)
class Heatmap(Part):
    """`values` is [rows, columns] over the whole canvas, at any resolution; higher means more for the target.

    `neutral` is the value drawn as white. `kept` and `excluded` are optional pictures of ink, 0 to 1.
    """

    kind = "heatmap"
    values: np.ndarray
    neutral: float = 0.0
    kept: np.ndarray | None = None
    excluded: np.ndarray | None = None

    @classmethod
    def normalised(cls, values: Any) -> Heatmap:
        """Scaled to a peak of 1. A flat map becomes zeros, not NaN and not a finding."""
        array = cls(values).values
        return cls(unit_scaled(array) * (not is_flat(array)))

    def fits(self, sketch: Sketch) -> bool:
        return self.values.ndim == 2 and self.values.size > 0

    def notes(self) -> list[str]:
        return ["The heatmap is flat: this method finds nothing here."] if is_flat(self.values) else []

    def resized(self, size: int) -> np.ndarray:
        return np.array(Image.fromarray(self.values).resize((size, size), Image.Resampling.BILINEAR))

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        return {"heatmap": rounded(self.values)}

    def _shades(self, size: int) -> np.ndarray:
        return unit_scaled(self.resized(size) - self.neutral) * (not is_flat(self.values))

    def view(self, sketch: Sketch) -> dict[str, Any]:
        shades = self._shades(_VIEWER_SIZE)
        layers = {"heat": (signed_colours(np.sign(shades)), np.abs(shades))}
        for name, ink in (("kept", self.kept), ("excluded", self.excluded)):
            if ink is not None:
                layers[name] = (np.full((*ink.shape, 3), 128), ink)
        return {
            name: data_address(Image.fromarray(np.dstack([rgb, 255 * alpha]).astype(np.uint8)))
            for name, (rgb, alpha) in layers.items()
        }

    def panel(self, sketch: Sketch, size: int) -> Panel:
        return Panel(size, Image.fromarray(signed_colours(0.9 * self._shades(size)))).sketch(sketch, INK, 0.6)

    def pictures(self, explanation: Explanation) -> dict[str, Picture]:
        panels = [
            Panel(_SIZE).sketch(explanation.sketch, INK, 0.6).finish("sketch", f"predicted: {explanation.prediction}"),
            self.panel(explanation.sketch, _SIZE).finish(explanation.target, "red: for, blue: against"),
        ]
        for heading, ink in (("kept", self.kept), ("excluded", self.excluded)):
            if ink is not None:
                panels.append(Panel(_SIZE, Image.fromarray(np.uint8(255 - 255 * ink)).convert("RGB")).finish(heading))
        return {"heatmap": sheet(panels, title=explanation.title, footer=" ".join(explanation.notes))}
