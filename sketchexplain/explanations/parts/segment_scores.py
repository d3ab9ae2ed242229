"""One number for each stretch of a stroke."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sketchexplain.drawing.colours import FRAME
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

_SAMPLES_PER_SEGMENT = 16


@dataclass(frozen=True, eq=False, repr=False)
class SegmentScores(Attribution):
    """A score for each segment of the strokes, drawn along the lines.

    `values` is [segments]; higher means more for the target. `spans` is [segments, 2], as in `Segments`. `meaning`
    captions the picture. Set `additive` if the values are shares of a whole, as Shapley values are: a long segment
    then earns more than a short one, so pictures and metrics compare values per unit of ink.
    """

    kind = "segment_scores"
    spans: np.ndarray = field(metadata={"dtype": np.float64})
    meaning: str = "score"
    additive: bool = False

    @classmethod
    def of_points(cls, sketch: Sketch, values: Any, meaning: str = "score") -> SegmentScores:
        """From one value for each of the sketch's points, [points]. Each colours the line around its point."""
        return cls(values, Segments.around_points(sketch).spans, meaning)

    def segments(self, sketch: Sketch) -> Segments:
        """The segments that the values belong to."""
        return Segments(sketch, self.spans)

    def per_unit_of_ink(self, sketch: Sketch) -> np.ndarray:
        """[segments]: the values, made comparable between long segments and short ones."""
        return self.values / self.segments(sketch).ink if self.additive else self.values

    def fits(self, sketch: Sketch) -> bool:
        return self.segments(sketch).are_valid() and self.values.shape == (len(self.spans),)

    def notes(self) -> list[str]:
        return ["Every segment has the same score, so none is singled out."] if are_all_alike(self.values) else []

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        return {"segments": self.segments(sketch).as_sketch().to_drawing(), "segment_scores": rounded(self.values)}

    def view(self, sketch: Sketch) -> dict[str, Any]:
        lines = self.segments(sketch).as_sketch()
        return lines_view(lines, self.values, self._strengths(sketch), "segment", self.meaning)

    def _strengths(self, sketch: Sketch) -> np.ndarray:
        """What the colours show: values per unit of ink. Short segments gain nothing, or a dot would outshine all."""
        if not self.additive:
            return self.values
        ink = self.segments(sketch).ink
        usual_length = np.average(ink, weights=ink)
        return self.values / np.maximum(ink / usual_length, 1)

    def panel(self, sketch: Sketch, size: int) -> Panel:
        lines = self.segments(sketch).as_sketch()
        return Panel(size).sketch(sketch, FRAME, 0.5).sketch(lines, score_colours(self._strengths(sketch)), 1.3)

    def pictures(self, explanation: PartContext) -> dict[str, Picture]:
        sketch = explanation.sketch
        whole = self.panel(sketch, PANEL_SIZE).finish(self.meaning, "red: high, blue: negative")
        lines, colours = self.segments(sketch).as_sketch(), score_colours(self._strengths(sketch))
        strongest = strongest_lines(lines, self.values, colours, "segment")
        return {"segments": sheet([whole, *strongest], title=explanation.title, footer=" ".join(explanation.notes))}

    def per_stroke(self, sketch: Sketch) -> np.ndarray:
        """The sum of each stroke's additive values, or else their mean along it."""
        segments = self.segments(sketch)
        if self.additive:
            return np.bincount(segments.strokes, self.values, sketch.stroke_count)
        totals = np.bincount(segments.strokes, self.values * segments.ink, sketch.stroke_count)
        ink = np.bincount(segments.strokes, segments.ink, sketch.stroke_count)
        return np.divide(totals, ink, out=np.zeros_like(totals), where=ink > 0)

    def per_segment(self, segments: Segments) -> np.ndarray:
        """The mean along each of other segments. Ink that no span covers counts as 0."""
        places = segments.sample_places(_SAMPLES_PER_SEGMENT)
        own = (np.searchsorted(self.spans[:, 0], places, side="right") - 1).clip(min=0)
        is_covered = (self.spans[own, 0] <= places) & (places <= self.spans[own, 1])
        return np.where(is_covered, self.per_unit_of_ink(segments.sketch)[own], 0).mean(axis=1)
