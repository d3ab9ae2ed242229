"""Shape inversion (Qu et al., 2023, section 4.3): change the strokes' shapes and leave them where they are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor

_MOVING_SHARE, _SHORTEST_STEP, _SMALLEST_GAIN = 0.2, 0.05, 1e-4


@dataclass(frozen=True)
class ShapeInversion(sx.Explainer):
    name = "shape-inversion"
    summary = "Swap the strokes' shapes for primitives, keeping their locations, until the model sees the target."
    needs = (sx.ShapeModel,)
    needs_strokes = True

    task: Literal["recovery", "transfer"] | None = sx.option(
        None, "recovery starts from random primitives; transfer, the default with --target, from the drawing."
    )
    steps: int = sx.option(60, "Steps of gradient descent.", minimum=1, maximum=10_000)
    rate: float = sx.option(50.0, "Longest step, in typical distances between primitives.", minimum=0, maximum=1000)
    primitives: str | None = sx.option(
        None, "A file from `analyze primitives`, in place of the bundled shapes.", is_path=True
    )

    def resolved(self, target_given: bool) -> ShapeInversion:
        return replace(self, task=self.task or ("transfer" if target_given else "recovery"))

    def default_targets(self, source_classes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return sx.best_other_class(probabilities, source_classes) if self.task == "transfer" else source_classes

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        primitives, counts = sx.load_primitives(self.primitives), batch.sketches.stroke_counts
        starts = [batch.rng(index).integers(len(primitives), size=count) for index, count in enumerate(counts)]
        start = np.concatenate(starts) if self.task == "recovery" else np.full(counts.sum(), -1)
        choices, probabilities = self._descend(batch, batch.model.shape_embeddings(primitives), start)
        longest = primitives.point_counts.max()
        shapes = np.stack(
            [np.pad(shape.points, [(0, longest - len(shape.points)), (0, 0)], "edge") for shape in primitives]
        )
        for index, own in enumerate(choices.split(counts.tolist(), dim=1)):
            confidence, source_confidence = probabilities[None, :, index].permute(2, 0, 1)
            locations = np.broadcast_to(batch.sketches[index].locations, (1, *own.shape, 2))
            trajectory = sx.Trajectory(locations, confidence, source_confidence, shapes=shapes, shape_choices=own[None])
            yield [trajectory, *trajectory.verdict()]

    def _descend(self, batch: sx.Batch, table: Tensor, start: np.ndarray) -> tuple[Tensor, Tensor]:
        """The primitive of each stroke at each step, and the probabilities of the target and source classes."""
        import torch

        device, count = table.device, len(batch.sketches)
        logits_at = batch.model.shape_function(batch.sketches)
        watched = torch.tensor(np.column_stack([batch.targets, batch.source_classes]), device=device)
        sketch = torch.tensor(np.repeat(np.arange(count), batch.sketches.stroke_counts), device=device)
        spacing = torch.pdist(table).median()
        drawn, chosen = batch.model.shape_embeddings(batch.sketches), torch.tensor(start, device=device)

        def assessed(chosen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            shapes = table[chosen].where(chosen[:, None] >= 0, drawn).requires_grad_()
            scores = logits_at(shapes).log_softmax(1).gather(1, watched)
            return shapes.detach(), torch.autograd.grad(scores[:, 0].sum(), shapes)[0], scores.detach()

        shapes, gradient, scores = assessed(chosen)
        choices, history = [chosen], [scores]
        for lengths in torch.tensor(self._step_lengths(batch), device=device, dtype=table.dtype)[..., None]:
            moved = shapes + spacing * lengths * gradient / (gradient.norm(dim=1, keepdim=True) + 1e-30)
            snapped = torch.cdist(moved, table, compute_mode="donot_use_mm_for_euclid_dist").argmin(1)
            proposed = snapped.where(lengths[:, 0] > 0, chosen)
            new_shapes, new_gradient, new_scores = assessed(proposed)
            better = new_scores[:, :1] > scores[:, :1] + _SMALLEST_GAIN
            scores, chosen = new_scores.where(better, scores), proposed.where(better[sketch, 0], chosen)
            shapes, gradient = new_shapes.where(better[sketch], shapes), new_gradient.where(better[sketch], gradient)
            choices.append(chosen)
            history.append(scores)
        return torch.stack(choices), torch.stack(history).exp()

    def _step_lengths(self, batch: sx.Batch) -> np.ndarray:
        """[steps, strokes]. The snap undoes a short step and a long one overshoots, so lengths and strokes vary."""
        lengths = []
        for index, count in enumerate(batch.sketches.stroke_counts):
            size, lot = batch.rng(index).spawn(1)[0].random((2, self.steps, count))
            moving = lot <= np.maximum(_MOVING_SHARE, lot.min(1, keepdims=True))
            lengths.append(self.rate * _SHORTEST_STEP**size * moving)
        return np.concatenate(lengths, axis=1)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [ShapeInversion]
