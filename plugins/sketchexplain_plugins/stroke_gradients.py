"""Integrated gradients as all strokes fade in together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import sketchexplain as sx


@dataclass(frozen=True)
class StrokeGradients(sx.Explainer):
    """Integrated gradients (Sundararajan, Taly and Yan, 2017) of each stroke's presence, from blank paper.

        score(i) = integral over t from 0 to 1 of d p(target) / d presence(i), with every stroke's presence at t

    Example: `sx.explain("cat.svg", "stroke-gradients")[0].part(sx.StrokeScores).values`.
    """

    name = "stroke-gradients"
    summary = "The target's gradient for each stroke, integrated as the strokes fade in."
    needs = (sx.PresenceModel,)
    needs_strokes = True
    contrasts = True

    steps: int = sx.option(32, "Points at which the gradient is taken.", minimum=2, maximum=1000)

    def explain(self, batch: sx.Batch[sx.PresenceModel]) -> Iterator[sx.StrokeScores]:
        import torch

        # A few sketches would not fill a batch, so copies of them take several steps in one pass.
        copy_count = self._steps_at_once(batch)
        owners = np.tile(np.arange(len(batch.sketches)), copy_count)
        logits_at = batch.model.presence_function(batch.sketches[owners])
        stroke_counts = batch.sketches.stroke_counts

        nodes, weights = np.polynomial.legendre.leggauss(self.steps)  # for the range from -1 to 1
        scores = np.zeros(stroke_counts.sum())
        for steps in np.arange(self.steps).reshape(-1, copy_count):
            levels = np.repeat((nodes[steps] + 1) / 2, len(scores))
            presence = torch.tensor(levels, dtype=torch.float32, device=batch.model.device, requires_grad=True)
            # A stroke moves only its own sketch's term of the sum.
            total = batch.evidence(logits_at(presence).softmax(1), owners).sum()
            (gradients,) = torch.autograd.grad(total, presence)
            scores += weights[steps] / 2 @ gradients.view(copy_count, -1).cpu().numpy()
        for own in np.split(scores, stroke_counts.cumsum()[:-1]):
            yield sx.StrokeScores(own, "integrated gradient", additive=True)

    def _steps_at_once(self, batch: sx.Batch[sx.PresenceModel]) -> int:
        """The largest divisor of `steps` whose copies of the sketches fit in one batch."""
        if not isinstance(batch.model, sx.BatchingModel):
            return 1
        room = max(1, int(1 / batch.model.batch_capacity(batch.sketches).sum()))
        return max(count for count in range(1, min(room, self.steps) + 1) if self.steps % count == 0)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [StrokeGradients]
