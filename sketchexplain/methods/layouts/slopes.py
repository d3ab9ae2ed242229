"""Which way each stroke should move: by autograd where the model allows it, and otherwise by trying small moves."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common import ragged
from sketchexplain.methods.layouts.objectives import Objective
from sketchexplain.models.batching import all_logits
from sketchexplain.models.protocols import Classifier, LayoutModel
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_PROBE_PAIRS = 6
_PROBE_SPREAD = 0.06  # about two pixels of a small picture, so that a move shows even in a coarse model


def layout_function(model: Classifier, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
    """A map from locations [strokes, 2] to logits, for any model. Only a `LayoutModel`'s is differentiable."""
    if isinstance(model, LayoutModel):
        return model.layout_function(sketches)
    batch = SketchSet.of(sketches)

    def logits_at(locations: Tensor) -> Tensor:
        moved = batch.moved_to(locations.detach().cpu().numpy())
        return torch.tensor(all_logits(model, moved), device=locations.device)

    return logits_at


class Slopes:
    """The logits of one batch of sketches at any layout, and the gradient of an objective there.

    With `vary_pen`, each gradient is that of the same picture drawn in another order and direction.
    """

    def __init__(
        self, model: Classifier, sketches: SketchSet, targets: Tensor, objective: Objective, vary_pen: bool, seed: int
    ) -> None:
        self.model, self.sketches, self.targets, self.objective = model, sketches, targets, objective
        self.vary_pen, self.seed = vary_pen, seed
        self.logits_at = layout_function(model, sketches)
        self.has_gradients: bool | None = None if isinstance(model, LayoutModel) else False  # None: not yet known
        self.owners = ragged.owners(sketches.stroke_counts)
        self.places = ragged.ranges(0, sketches.stroke_counts)

    @torch.no_grad()
    def logits(self, locations: Tensor) -> Tensor:
        """[sketches, classes], with the strokes in their own order and direction."""
        return self.logits_at(locations)

    def logits_and_gradient(self, locations: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """Those logits, and the gradient [strokes, 2] of each sketch's objective. `step` seeds the random choices."""
        if not self.vary_pen:
            return self._measured(self.sketches, self.logits_at, locations, step)
        keys, coins = self._random(step, 0, (2,)).T
        order = np.lexsort((keys, self.owners))
        redrawn = _redrawn(self.sketches, order, backwards=coins > 0)
        # A stroke that is drawn backwards starts at its other end.
        to_first_points = locations.new_tensor(redrawn.locations - self.sketches.locations[order])
        rows = torch.tensor(order, device=locations.device)
        logits_at = layout_function(self.model, redrawn)
        _, gradient = self._measured(redrawn, logits_at, locations[rows] + to_first_points, step)
        return self.logits(locations), gradient[rows.argsort()]

    def _measured(
        self, sketches: SketchSet, logits_at: Callable[[Tensor], Tensor], locations: Tensor, step: int
    ) -> tuple[Tensor, Tensor]:
        free = locations.detach().requires_grad_()
        logits = logits_at(free)
        if self.has_gradients is not False and logits.requires_grad:
            # Summed, not averaged: a sketch's gradient must not depend on the size of its batch.
            (gradient,) = torch.autograd.grad(self.objective(logits, self.targets).sum(), free, materialize_grads=True)
            # A model that rounds or detaches its input has a gradient of exactly 0. So may one on a lone stroke.
            if self.has_gradients or gradient.any() or not self.places.any():
                self.has_gradients = True
                return logits.detach(), gradient.nan_to_num(0.0)
        self.has_gradients = False
        return logits.detach(), self._estimated(sketches, locations, step)

    def _estimated(self, sketches: SketchSet, locations: Tensor, step: int) -> Tensor:
        """The gradient from pairs of opposite random moves (Salimans et al., 2017, "Evolution strategies")."""
        directions = self._random(step, 1, (_PROBE_PAIRS, 2)).swapaxes(0, 1)
        probes = locations.cpu().numpy() + _PROBE_SPREAD * np.concatenate([directions, -directions])
        copies = sketches[np.tile(np.arange(len(sketches)), len(probes))]
        logits = torch.from_numpy(all_logits(self.model, copies.moved_to(probes.reshape(-1, 2))))
        scores = self.objective(logits, self.targets.cpu().repeat(len(probes))).numpy()
        ahead, behind = scores.reshape(2, _PROBE_PAIRS, len(sketches))
        rises = (ahead - behind) / (2 * _PROBE_SPREAD)
        return locations.new_tensor((rises[:, self.owners, None] * directions).mean(0)).nan_to_num(0.0)

    def _random(self, step: int, purpose: int, shape: tuple[int, ...]) -> np.ndarray:
        """Gaussian numbers [strokes, *shape]. A stroke's depend on its place in its sketch, and not on the batch."""
        rng = np.random.default_rng([self.seed, step, purpose])
        return rng.standard_normal((self.places.max() + 1, *shape), np.float32)[self.places]


def _redrawn(sketches: SketchSet, order: np.ndarray, backwards: np.ndarray) -> SketchSet:
    """The same pictures, with the strokes in `order`, and drawn from their other ends where `backwards` is true."""
    lengths = sketches.stroke_lengths[order]
    strokes, along = ragged.owners(lengths), ragged.ranges(0, lengths)
    from_the_end = lengths[strokes] - 1 - along
    points = sketches.stroke_firsts[order][strokes] + np.where(backwards[strokes], from_the_end, along)
    return replace(sketches, points=sketches.points[points], pen_up=from_the_end == 0)
