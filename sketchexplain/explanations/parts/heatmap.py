"""One number per pixel of the canvas."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from sketchexplain.drawing.colours import INK, signed_colours, unit_scaled
from sketchexplain.drawing.encoding import Picture, data_address
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.explanations.parts.part import Attribution, PartContext, is_flat, rounded
from sketchexplain.sketches.geometry import resample
from sketchexplain.sketches.segments import Segments
from sketchexplain.sketches.sketch import Sketch

_SIZE, _VIEWER_SIZE = 224, 96
_SAMPLES_PER_LINE = 64


@dataclass(frozen=True, eq=False, repr=False)
class Heatmap(Attribution):
    """A value for each pixel of the canvas.

    `values` is [rows, columns] over the whole canvas, at any resolution; higher means more for the target.
    `neutral` is the value drawn as white. `kept` and `excluded` are optional pictures of ink, 0 to 1.
    """

    kind = "heatmap"
    neutral: float = 0.0
    kept: np.ndarray | None = None
    excluded: np.ndarray | None = None

    @classmethod
    def normalised(cls, values: Any) -> Heatmap:
        """Scaled to a peak of 1. A flat map becomes zeros, not NaN and not a finding."""
        array = cls(values).values
        return cls(np.zeros_like(array) if is_flat(array) else unit_scaled(array))

    def fits(self, sketch: Sketch) -> bool:
        return self.values.ndim == 2 and self.values.size > 0

    def notes(self) -> list[str]:
        return ["The heatmap is flat: this method finds nothing here."] if is_flat(self.values) else []

    def resized(self, size: int) -> np.ndarray:
        """[size, size]: the values, interpolated."""
        return np.array(Image.fromarray(self.values).resize((size, size), Image.Resampling.BILINEAR))

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        return {"heatmap": rounded(self.values)}

    def _shades(self, size: int) -> np.ndarray:
        if is_flat(self.values):
            return np.zeros((size, size), np.float32)
        return unit_scaled(self.resized(size) - self.neutral)

    def view(self, sketch: Sketch) -> dict[str, Any]:
        shades = self._shades(_VIEWER_SIZE)
        heat = _see_through(signed_colours(np.sign(shades)), np.abs(shades))
        figures = [{"caption": "red is for the class, blue against", "image": heat, "sketch": "plain"}]
        for caption, ink in self._masks().items():
            figures.append({"caption": caption, "image": _see_through(np.full((*ink.shape, 3), 128), ink)})
        return {"figures": figures}

    def _masks(self) -> dict[str, np.ndarray]:
        return {name: ink for name, ink in (("kept", self.kept), ("excluded", self.excluded)) if ink is not None}

    def panel(self, sketch: Sketch, size: int) -> Panel:
        return Panel(size, Image.fromarray(signed_colours(0.9 * self._shades(size)))).sketch(sketch, INK, 0.6)

    def pictures(self, explanation: PartContext) -> dict[str, Picture]:
        panels = [
            Panel(_SIZE).sketch(explanation.sketch, INK, 0.6).finish("sketch", f"predicted: {explanation.prediction}"),
            self.panel(explanation.sketch, _SIZE).finish(explanation.target, "red: for, blue: against"),
        ]
        for heading, ink in self._masks().items():
            panels.append(Panel(_SIZE, Image.fromarray(np.uint8(255 - 255 * ink)).convert("RGB")).finish(heading))
        return {"heatmap": sheet(panels, title=explanation.title, footer=" ".join(explanation.notes))}

    def per_stroke(self, sketch: Sketch) -> np.ndarray:
        """The mean of the map along each stroke."""
        from scipy.ndimage import map_coordinates

        samples = resample(sketch.points, sketch.stroke_lengths, _SAMPLES_PER_LINE)
        rows_and_columns = (samples[..., ::-1] + 1) / 2 * self.values.shape - 0.5
        return map_coordinates(self.values, rows_and_columns.transpose(2, 0, 1), order=1, mode="nearest").mean(axis=1)

    def per_segment(self, segments: Segments) -> np.ndarray:
        """The mean of the map along each segment."""
        return self.per_stroke(segments.as_sketch())


def _see_through(colours: np.ndarray, opacity: np.ndarray) -> str:
    """The data address of a picture of `colours` [rows, columns, 3] with `opacity` [rows, columns] from 0 to 1."""
    return data_address(Image.fromarray(np.dstack([colours, 255 * opacity]).astype(np.uint8)))
