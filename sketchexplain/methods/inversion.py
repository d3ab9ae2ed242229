"""Gradient descent on stroke locations, for any number of sketches at once."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common import ragged
from sketchexplain.models.batching import model_batches
from sketchexplain.models.protocols import LayoutModel
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True)
class Strokes:
    """The strokes of one batch of sketches, end to end."""

    start: Tensor  # [strokes, 2]
    sketch: Tensor  # the sketch of each stroke, within the batch
    run: Tensor  # and its place among all the sketches given to `invert_locations`
    low: Tensor  # the least and greatest locations that keep each stroke on the canvas, or off it if it starts there
    high: Tensor

    def total(self, values: Tensor) -> Tensor:
        """For each stroke, the sum of `values` over its sketch."""
        return torch.zeros_like(values).index_add_(0, self.sketch, values)[self.sketch]


class Optimizer(Protocol):
    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        """The next locations; `progress` runs from 0 towards 1."""


def cosine(progress: float, high: float, low: float = 0.0) -> float:
    return low + (high - low) * (1 + math.cos(math.pi * progress)) / 2


class PaperSGD:
    """The SketchXAI authors' step: plain SGD on a cosine, each sketch's whole move clipped to 0.5."""

    def __init__(self, strokes: Strokes, rate: float = 10.0) -> None:
        self.strokes, self.rate = strokes, rate

    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        move = cosine(progress, self.rate, 1e-5) * gradient
        length = self.strokes.total(move.square().sum(1)).sqrt()
        return locations - move * (0.5 / length).clamp(max=1)[:, None]


class Adam:
    """Adam on a cosine, with strokes kept on the canvas."""

    BETAS = (0.8, 0.95)

    def __init__(self, strokes: Strokes, rate: float = 0.1) -> None:
        self.strokes, self.rate, self.count = strokes, rate, 0
        self.mean, self.square = torch.zeros_like(strokes.start), torch.zeros_like(strokes.start)

    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        self.count += 1
        self.mean.lerp_(gradient, 1 - self.BETAS[0])
        self.square.lerp_(gradient.square(), 1 - self.BETAS[1])
        mean, square = (
            moment / (1 - beta**self.count) for moment, beta in zip((self.mean, self.square), self.BETAS, strict=True)
        )
        moved = locations - cosine(progress, self.rate) * mean / (square.sqrt() + 1e-8)
        return moved.clamp(self.strokes.low, self.strokes.high)


class Lookahead:
    """Zhang et al. (2019) around the authors' SGD: after every five steps, go half way back."""

    def __init__(self, strokes: Strokes, rate: float = 10.0) -> None:
        self.fast, self.slow, self.count = PaperSGD(strokes, rate), strokes.start, 0

    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        self.count += 1
        locations = self.fast.step(locations, gradient, progress)
        if self.count % 5 == 0:
            self.slow = locations = self.slow.lerp(locations, 0.5)
        return locations


OPTIMIZERS: dict[str, Callable[..., Optimizer]] = {"adam": Adam, "paper": PaperSGD, "lookahead": Lookahead}


@dataclass(frozen=True)
class Descent:
    """One run, from step 0 to the last."""

    locations: np.ndarray  # [steps + 1, strokes, 2]
    log_probabilities: np.ndarray  # [steps + 1, watched classes]
    prediction: np.ndarray  # [steps + 1]


def invert_locations(
    model: LayoutModel,
    sketches: Sequence[Sketch],
    starts: np.ndarray,
    watched: np.ndarray,
    steps: int = 100,
    optimizer: Callable[[Strokes], Optimizer] = Adam,
) -> list[Descent]:
    """Moves strokes from `starts` [all strokes, 2] to lower each sketch's cross-entropy.

    `watched` is [sketches, classes to record]; its first column is the target.
    """
    everything = SketchSet.of(sketches)
    runs: dict[int, Descent] = {}
    for members, rows in _batches(model, everything):
        done = _descend(model, everything[members], members, starts[rows], watched[members], steps, optimizer)
        runs.update(zip(members.tolist(), done, strict=True))
    return [runs[index] for index in range(len(everything))]


@torch.no_grad()
def layout_scores(
    model: LayoutModel, sketches: Sequence[Sketch], layouts: np.ndarray, watched: np.ndarray
) -> np.ndarray:
    """Log-probabilities [sketches, layouts, watched classes] for `layouts` [layouts, all strokes, 2]."""
    everything = SketchSet.of(sketches)
    scores = np.zeros((len(everything), len(layouts), watched.shape[1]), np.float32)
    for members, rows in _batches(model, everything):
        logits_at = _layout_function(model, everything[members])
        classes = torch.tensor(watched[members], device=model.device)
        for place, layout in enumerate(torch.tensor(layouts[:, rows]).float().to(model.device)):
            scores[members, place] = logits_at(layout).log_softmax(1).gather(1, classes).cpu().numpy()
    return scores


def _batches(model: LayoutModel, sketches: SketchSet) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The sketches of each batch, and their strokes."""
    offsets = ragged.offsets_of(sketches.stroke_counts)
    for members in model_batches(model, sketches):
        yield members, ragged.ranges(offsets[members], sketches.stroke_counts[members])


def _layout_function(model: LayoutModel, batch: SketchSet) -> Callable[[Tensor], Tensor]:
    return getattr(model, "frozen_layout_function", model.layout_function)(batch)


@torch.inference_mode(False)
@torch.enable_grad()
def _descend(
    model: LayoutModel,
    batch: SketchSet,
    members: np.ndarray,
    start: np.ndarray,
    watched: np.ndarray,
    steps: int,
    make_optimizer: Callable[[Strokes], Optimizer],
) -> list[Descent]:
    parked = (start.clip(*batch.in_sight_bounds) != start).any(1, keepdims=True)
    bounds = np.where(parked, start, batch.on_canvas_bounds).astype(np.float32)
    owners = ragged.owners(batch.stroke_counts)
    arrays = (start.astype(np.float32), owners, members[owners], *bounds)
    strokes = Strokes(*(torch.tensor(array, device=model.device) for array in arrays))
    classes = torch.tensor(watched, device=model.device)
    logits_at, optimizer = _layout_function(model, batch), make_optimizer(strokes)

    locations, layouts, scores, predictions = strokes.start, [], [], []
    for step in range(steps + 1):
        layouts.append(locations)
        free = locations.detach().requires_grad_(step < steps)
        logits = logits_at(free)
        score = logits.log_softmax(1).gather(1, classes)
        scores.append(score.detach())
        predictions.append(logits.argmax(1))
        if step < steps:
            # Summed, not averaged: a sketch's gradient must not depend on the size of its batch.
            loss = -score[:, 0].sum()
            gradient = (
                torch.autograd.grad(loss, free, materialize_grads=True)[0] if loss.requires_grad else 0 * locations
            )
            locations = optimizer.step(locations, gradient, step / steps)
    paths = ragged.split(torch.stack(layouts).cpu().numpy(), batch.stroke_counts, axis=1)
    by_sketch = (torch.stack(values, 1).cpu().numpy() for values in (scores, predictions))
    return [Descent(*run) for run in zip(paths, *by_sketch, strict=True)]
