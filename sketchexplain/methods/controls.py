"""Explainers that ignore the model. A method is worth only what it scores above them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sketchexplain as sx


@dataclass(frozen=True)
class RandomControl(sx.Explainer):
    name = "random"
    summary = "A control: random scores for pixels and strokes."

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        for index, sketch in enumerate(batch.sketches):
            # A stream of its own, so that the scores are independent of how metrics break ties.
            rng, parts = batch.rng(index).spawn(1)[0], list[Any]()
            if isinstance(batch.model, sx.PixelModel):
                parts.append(sx.Heatmap(rng.random((batch.model.image_size,) * 2)))
            if not sketch.from_image:
                parts.append(sx.StrokeScores(rng.random(sketch.stroke_count), "random"))
            yield parts


@dataclass(frozen=True)
class InkControl(sx.Explainer):
    name = "ink"
    summary = "A control: the ink itself as the heatmap, and each stroke's length as its score."

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        ink: Any = batch.model.render(batch.sketches) if isinstance(batch.model, sx.PixelModel) else None
        for index, sketch in enumerate(batch.sketches):
            parts: list[Any] = [] if ink is None else [sx.Heatmap(ink[index, 0])]
            yield parts if sketch.from_image else [*parts, sx.StrokeScores(sketch.ink_lengths, "length")]


CONTROLS: list[type[sx.Explainer]] = [RandomControl, InkControl]
