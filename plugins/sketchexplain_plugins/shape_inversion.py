"""Shape inversion."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.inversion import Finding, Inversion, trajectory_of, watched_classes

if TYPE_CHECKING:
    from torch import Tensor

_AS_DRAWN = -1  # in place of a primitive's number
_MOVING_SHARE = 0.2  # of the strokes, on each step
_SHORTEST_STEP = 0.05  # as a share of the longest
_SMALLEST_GAIN = 1e-4  # in log-probability, for a step to be kept


class _State(NamedTuple):
    """The shapes of a batch at one step."""

    choices: Tensor  # [strokes], each one's primitive
    embeddings: Tensor  # [strokes, width]
    gradient: Tensor  # [strokes, width], of the target's log-probability
    log_probabilities: Tensor  # [sketches, 2], of the watched classes


@dataclass(frozen=True)
class ShapeInversion(Inversion):
    """Changes the strokes' shapes, leaving them where they are, until the model sees the target class.

    From Qu et al. (2023), "SketchXAI: a first look at explainability for human sketches", section 4.3. A step moves a
    stroke's shape embedding e along the gradient g of the target's log-probability, and snaps it to the nearest
    primitive p: e' = argmin_p |p - (e + rate * g / |g|)|. We keep a step only if it raises that probability.

        (result,) = sx.explain(sx.examples()[0], "shape-inversion", target="flower")
        flower = result.part(sx.Trajectory).sketch_at(result.sketch)
    """

    name = "shape-inversion"
    summary = "Swap the strokes' shapes for primitives, keeping their locations, until the model sees the target."
    needs = (sx.ShapeModel,)

    steps: int = sx.option(60, "Steps of gradient descent.", minimum=1, maximum=10_000)
    rate: float = sx.option(50.0, "Longest step, in typical distances between primitives.", minimum=0, maximum=1000)
    primitives: str | None = sx.option(
        None, "A file from `analyze primitives`, in place of the bundled shapes.", is_path=True
    )

    def explain(self, batch: sx.Batch[sx.ShapeModel]) -> Iterator[Finding]:
        primitives, counts = sx.load_primitives(self.primitives), batch.sketches.stroke_counts
        if self.task == "recovery":
            start = np.concatenate([batch.rng(i).integers(len(primitives), size=n) for i, n in enumerate(counts)])
        else:
            start = np.full(counts.sum(), _AS_DRAWN)
        choices, log_probabilities = self._descend(batch, batch.model.shape_embeddings(primitives), start)
        longest = primitives.point_counts.max()
        shapes = np.stack([np.pad(one.points, [(0, longest - len(one.points)), (0, 0)], "edge") for one in primitives])
        for index, own in enumerate(np.split(choices, np.cumsum(counts)[:-1], axis=1)):
            locations = np.broadcast_to(batch.sketches[index].locations, (1, *own.shape, 2))
            trajectory = trajectory_of(locations, log_probabilities[None, :, index], shapes, own[None])
            yield [trajectory, *trajectory.verdict()]

    def _descend(
        self, batch: sx.Batch[sx.ShapeModel], table: Tensor, start: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each stroke's primitive, [frames, strokes], and the watched log-probabilities, [frames, sketches, 2]."""
        import torch

        logits_at, drawn = batch.model.shape_function(batch.sketches), batch.model.shape_embeddings(batch.sketches)
        watched = torch.tensor(watched_classes(batch), device=table.device)
        owners = torch.tensor(np.repeat(np.arange(len(watched)), batch.sketches.stroke_counts), device=table.device)
        spacing = torch.pdist(table.cpu()).median().item()  # Apple's GPU has no pdist

        def state_of(choices: Tensor) -> _State:
            embeddings = torch.where(choices[:, None] == _AS_DRAWN, drawn, table[choices]).requires_grad_()
            scores = logits_at(embeddings).log_softmax(1).gather(1, watched)
            (gradient,) = torch.autograd.grad(scores[:, 0].sum(), embeddings)
            return _State(choices, embeddings.detach(), gradient, scores.detach())

        state = state_of(torch.tensor(start, device=table.device))
        choices, log_probabilities = [state.choices], [state.log_probabilities]
        for lengths in table.new_tensor(self._step_lengths(batch)):
            sx.stop_point()
            direction = state.gradient / (state.gradient.norm(dim=1, keepdim=True) + 1e-30)
            moved = state.embeddings + spacing * lengths[:, None] * direction
            snapped = torch.cdist(moved, table, compute_mode="donot_use_mm_for_euclid_dist").argmin(1)
            state = _the_better(state, state_of(snapped.where(lengths > 0, state.choices)), owners)
            choices.append(state.choices)
            log_probabilities.append(state.log_probabilities)
        return torch.stack(choices).cpu().numpy(), torch.stack(log_probabilities).cpu().numpy()

    def _step_lengths(self, batch: sx.Batch[sx.ShapeModel]) -> np.ndarray:
        """[steps, strokes]. The snap undoes a short step and a long one overshoots, so lengths and strokes vary."""
        lengths = []
        for index, count in enumerate(batch.sketches.stroke_counts):
            size, lot = batch.rng(index).spawn(1)[0].random((2, self.steps, count))
            is_moving = lot <= np.maximum(_MOVING_SHARE, lot.min(1, keepdims=True))
            lengths.append(np.where(is_moving, self.rate * _SHORTEST_STEP**size, 0))
        return np.concatenate(lengths, axis=1).astype(np.float32)


def _the_better(old: _State, new: _State, owners: Tensor) -> _State:
    """For each sketch, the new state if it raised the target's probability, and otherwise the old."""
    has_risen = new.log_probabilities[:, 0] > old.log_probabilities[:, 0] + _SMALLEST_GAIN
    by_stroke = has_risen[owners]
    return _State(
        new.choices.where(by_stroke, old.choices),
        new.embeddings.where(by_stroke[:, None], old.embeddings),
        new.gradient.where(by_stroke[:, None], old.gradient),
        new.log_probabilities.where(has_risen[:, None], old.log_probabilities),
    )


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [ShapeInversion]
