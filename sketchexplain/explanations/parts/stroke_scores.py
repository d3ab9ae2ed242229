"""One number per stroke."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sketchexplain.drawing.panels import Panel, sheet, signed_colours, unit_scaled
from sketchexplain.explanations.parts.part import Part, is_flat, rounded

if TYPE_CHECKING:
    from sketchexplain.drawing.encoding import Picture
    from sketchexplain.explanations.explanation import Explanation
    from sketchexplain.sketches.sketch import Sketch

_STROKES_LISTED = 4
_NEUTRAL = (185, 190, 196)


@dataclass(frozen=True, eq=False, repr=False)
class StrokeScores(Part):
    """`values` in drawing order; higher means more for the target. `meaning` captions the picture."""

    kind = "stroke_scores"
    values: np.ndarray
    meaning: str = "score"

    def fits(self, sketch: Sketch) -> bool:
        return self.values.shape == (sketch.stroke_count,)

    def notes(self) -> list[str]:
        flat = len(self.values) > 1 and is_flat(self.values)
        return ["Every stroke has the same score, so none is singled out."] if flat else []

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        return {"stroke_scores": rounded(self.values)}

    def view(self, sketch: Sketch) -> dict[str, Any]:
        return {"values": rounded(self.values), "meaning": self.meaning, "flat": bool(self.notes())}

    def _colours(self) -> list[Any]:
        shades = unit_scaled(self.values) * (not self.notes())
        return [tuple(colour) for colour in signed_colours(shades, _NEUTRAL).tolist()]

    def panel(self, sketch: Sketch, size: int) -> Panel:
        return Panel(size).sketch(sketch, self._colours())

    def pictures(self, explanation: Explanation) -> dict[str, Picture]:
        sketch, colours = explanation.sketch, self._colours()
        panels = [self.panel(sketch, 192).finish(self.meaning, "red: high, blue: negative")]
        for index in np.argsort(-np.abs(self.values), kind="stable")[:_STROKES_LISTED]:
            panel = Panel(192).sketch(sketch, (233, 236, 239)).line(sketch.strokes[index], colours[index])
            panels.append(panel.finish(f"stroke {index + 1}", f"{self.values[index]:+.3g}"))
        footer = " ".join(explanation.notes)
        return {"strokes": sheet(panels, title=explanation.title, footer=footer)}
