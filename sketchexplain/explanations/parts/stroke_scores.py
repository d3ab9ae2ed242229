"""One number per stroke."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sketchexplain.drawing.encoding import Picture
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.explanations.parts.coloured_lines import (
    PANEL_SIZE,
    are_all_alike,
    lines_view,
    score_colours,
    strongest_lines,
)
from sketchexplain.explanations.parts.part import Attribution, PartContext, rounded
from sketchexplain.sketches.segments import Segments
from sketchexplain.sketches.sketch import Sketch


@dataclass(frozen=True, eq=False, repr=False)
class StrokeScores(Attribution):
    """A score for each stroke.

    `values` is [strokes], in drawing order; higher means more for the target. `meaning` captions the picture. Set
    `additive` if the values are shares of a whole, as Shapley values are: a long stroke then earns more than a short
    one, so metrics that count ink compare values per unit of ink.
    """

    kind = "stroke_scores"
    meaning: str = "score"
    additive: bool = False

    def fits(self, sketch: Sketch) -> bool:
        return self.values.shape == (sketch.stroke_count,)

    def notes(self) -> list[str]:
        return ["Every stroke has the same score, so none is singled out."] if are_all_alike(self.values) else []

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        return {"stroke_scores": rounded(self.values)}

    def view(self, sketch: Sketch) -> dict[str, Any]:
        return lines_view(sketch, self.values, self.values, "stroke", self.meaning)

    def panel(self, sketch: Sketch, size: int) -> Panel:
        return Panel(size).sketch(sketch, score_colours(self.values))

    def pictures(self, explanation: PartContext) -> dict[str, Picture]:
        sketch = explanation.sketch
        whole = self.panel(sketch, PANEL_SIZE).finish(self.meaning, "red: high, blue: negative")
        strongest = strongest_lines(sketch, self.values, score_colours(self.values), "stroke")
        return {"strokes": sheet([whole, *strongest], title=explanation.title, footer=" ".join(explanation.notes))}

    def per_stroke(self, sketch: Sketch) -> np.ndarray:
        return self.values

    def per_segment(self, segments: Segments) -> np.ndarray:
        if not self.additive:
            return self.values[segments.strokes]
        stroke_ink = np.bincount(segments.strokes, segments.ink)
        return self.values[segments.strokes] / stroke_ink[segments.strokes]
