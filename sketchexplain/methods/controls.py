"""Explainers that ignore the model. A method is worth only what it scores above them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.part import Part
from sketchexplain.explanations.parts.segment_scores import SegmentScores
from sketchexplain.explanations.parts.stroke_scores import StrokeScores
from sketchexplain.methods.explainer import Batch, Explainer
from sketchexplain.models.protocols import PixelModel
from sketchexplain.registry import installed
from sketchexplain.sketches.segments import Segments


@dataclass(frozen=True)
class Control(Explainer):
    """An explainer that ignores the model. `score` measures every installed one, and compares methods with the best."""

    has_target = False


def installed_controls() -> list[Explainer]:
    """Ours and any plugin's."""
    return [method() for method in installed().all("explainers") if issubclass(method, Control)]


@dataclass(frozen=True)
class RandomControl(Control):
    """Scores drawn evenly from 0 to 1, for each pixel, each stroke and each segment.

    Example: `sx.explain(None, "random")`.
    """

    name = "random"
    summary = "A control: random scores for pixels, strokes and segments."

    def explain(self, batch: Batch) -> Iterator[list[Part]]:
        for index, sketch in enumerate(batch.sketches):
            # A stream of its own, so that the scores are independent of how metrics break ties.
            (rng,) = batch.rng(index).spawn(1)
            parts: list[Part] = []
            if isinstance(batch.model, PixelModel):
                parts.append(Heatmap(rng.random((batch.model.image_size, batch.model.image_size))))
            if not sketch.from_image:
                segments = Segments.cut(sketch)
                parts.append(StrokeScores(rng.random(sketch.stroke_count), "random"))
                parts.append(SegmentScores(rng.random(len(segments)), segments.spans, "random"))
            yield parts


@dataclass(frozen=True)
class InkControl(Control):
    """Where the ink is: the picture itself as the heatmap, and each stroke's length as its score.

    Example: `sx.explain(None, "ink")`.
    """

    name = "ink"
    summary = "A control: the ink itself as the heatmap, and each stroke's length as its score."

    def explain(self, batch: Batch) -> Iterator[list[Part]]:
        pictures = batch.model.render(batch.sketches) if isinstance(batch.model, PixelModel) else None
        for index, sketch in enumerate(batch.sketches):
            parts: list[Part] = []
            if pictures is not None:
                parts.append(Heatmap(pictures[index, 0].cpu().numpy()))
            if not sketch.from_image:
                parts.append(StrokeScores(sketch.ink_lengths, "length"))
            yield parts


CONTROLS: list[type[Explainer]] = [RandomControl, InkControl]
