"""Rules for the next step of the strokes, given the gradient."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor


@dataclass(frozen=True)
class Strokes:
    """The strokes of one batch of runs, end to end, as an optimizer is given them.

    `start`, `low` and `high` are [strokes, 2]: where each stroke starts, and the least and the greatest location at
    which all of it is on the canvas. `sketch` and `run` are [strokes]: the place of its sketch in the batch, and among
    all the sketches given to `invert_locations`.
    """

    start: Tensor
    sketch: Tensor
    run: Tensor
    low: Tensor
    high: Tensor

    def total(self, values: Tensor) -> Tensor:
        """For each stroke, the sum of `values` [strokes] over its sketch."""
        return torch.zeros_like(values).index_add_(0, self.sketch, values)[self.sketch]


class Optimizer(Protocol):
    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        """The next locations [strokes, 2]. `gradient` is that of the loss, and `progress` runs from 0 towards 1."""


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


class Adam:
    """Adam on a cosine, with strokes kept on the canvas. Each coordinate has its own step size."""

    momentum, memory, epsilon = 0.8, 0.95, 1e-8

    def __init__(self, strokes: Strokes, rate: float = 0.1) -> None:
        self.rate, self.count = rate, 0
        self.low, self.high = strokes.low, strokes.high
        self.mean, self.square = torch.zeros_like(strokes.start), torch.zeros_like(strokes.start)

    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        move = cosine(progress, self.rate) * self._direction(gradient, gradient.square())
        return (locations - move).clamp(self.low, self.high)

    def _direction(self, gradient: Tensor, square: Tensor) -> Tensor:
        """The running mean of the gradient, over the root of the running mean of `square`."""
        self.count += 1
        mean = self.mean.lerp_(gradient, 1 - self.momentum) / (1 - self.momentum**self.count)
        mean_square = self.square.lerp_(square, 1 - self.memory) / (1 - self.memory**self.count)
        return mean / (mean_square.sqrt() + self.epsilon)


class StrokeAdam(Adam):
    """The default search's Adam. Each stroke has one step size for x and y, so that it follows its gradient.

    All ink stays within `reach` of the centre, on each axis.
    """

    # The large epsilon leaves a stroke alone if its gradient is only rounding.
    momentum, memory, epsilon = 0.5, 0.9, 1e-4
    LAST_RATE_SHARE = 0.08

    def __init__(self, strokes: Strokes, rate: float, reach: float) -> None:
        super().__init__(strokes, rate)
        margin = 1 - reach
        centred = (strokes.low + strokes.high) / 2  # the only place for a stroke that is wider than the square
        self.low, self.high = (strokes.low + margin).minimum(centred), (strokes.high - margin).maximum(centred)

    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        # A stroke that presses against an edge must not spend its step on that.
        blocked = torch.where(gradient > 0, locations <= self.low, locations >= self.high)
        gradient = gradient.masked_fill(blocked, 0)
        rate = cosine(progress, self.rate, self.LAST_RATE_SHARE * self.rate)
        move = rate * self._direction(gradient, gradient.square().mean(1, keepdim=True))
        return (locations - move).clamp(self.low, self.high)


OPTIMIZERS: dict[str, Callable[..., Optimizer]] = {"adam": Adam, "paper": PaperSGD, "lookahead": Lookahead}
"""Optimizers for `invert_locations`, by name. Each is made from `Strokes` and an optional `rate`."""
