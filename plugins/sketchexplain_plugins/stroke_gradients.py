"""Integrated gradients (Sundararajan et al., 2017) as all strokes fade in together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sketchexplain as sx


@dataclass(frozen=True)
class StrokeGradients(sx.Explainer):
    name = "stroke-gradients"
    summary = "The target's gradient for each stroke, integrated as the strokes fade in."
    needs = (sx.PresenceModel,)
    needs_strokes = True

    steps: int = sx.option(32, "Points at which the gradient is taken.", minimum=2, maximum=1000)

    def explain(self, batch: sx.Batch) -> Iterator[sx.StrokeScores]:
        import torch
        from captum.attr import IntegratedGradients

        logits_at, targets = batch.model.presence_function(batch.sketches), batch.target_tensor[:, None]
        counts = batch.sketches.stroke_counts

        # To captum the batch is one input; a stroke moves only its own sketch's term of the sum.
        def total(presence: torch.Tensor) -> torch.Tensor:
            return logits_at(presence[0]).softmax(1).gather(1, targets).sum()[None]

        drawn = torch.ones(1, int(counts.sum()), device=batch.model.device)
        scores = IntegratedGradients(total).attribute(drawn, n_steps=self.steps, internal_batch_size=1)[0]
        return (sx.StrokeScores(own, "integrated gradient") for own in scores.split(counts.tolist()))


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [StrokeGradients]
