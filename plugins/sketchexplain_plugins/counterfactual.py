"""Counterfactuals by moving strokes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.inversion import Finding

if TYPE_CHECKING:
    from torch import Tensor

# The weight of distance against cross-entropy that suits a sketch is unknown, so each of these is tried.
_DISTANCE_WEIGHTS = (0.0, 0.3, 1.0, 3.0)
_FRAMES = 24
# A move is shortened by these shares of its length, or by sending one of its farthest strokes home.
_SHORTENINGS, _MOST_SENT_HOME = (0.5, 0.7, 0.85, 0.95), 12
_SMALLEST_LEAD = 1e-3  # in probability, so that rounding cannot undo a win
_UNSURE = 0.25


@dataclass(frozen=True)
class Counterfactual(sx.Explainer):
    """The smallest movement of strokes found that makes the model choose another class. It suits any model.

    Equation 2 of Qu et al. (2023), "SketchXAI: a first look at explainability for human sketches". With shapes s, drawn
    locations d and target y, it descends on CrossEntropy(f(s, l), y) + w * sum_i |l_i - d_i| for several weights w, and
    keeps the nearest layout l at which y wins.

        (result,) = sx.explain(sx.examples()[0], "counterfactual")
        print(result.target, result.details["distance"])
    """

    name = "counterfactual"
    summary = "The smallest stroke movement found that makes the model choose another class."
    needs_strokes = True
    is_attribution = False

    steps: int = sx.option(100, "Steps of gradient descent.", minimum=1, maximum=10_000)

    def default_targets(self, source_classes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return sx.best_other_class(probabilities, probabilities.argmax(1))

    def explain(self, batch: sx.Batch[sx.Classifier]) -> Iterator[Finding]:
        runs = self._near_the_drawing(batch)
        stuck = [index for index, own in enumerate(runs) if not _wins_somewhere(own, batch.targets[index])]
        if stuck:
            # No change of mind lies near these drawings, so they get the wider search of a transfer.
            search = sx.LayoutSearch("drawn", steps=max(1, self.steps // 4), vary_pen=False, seed=batch.seed)
            afar = sx.search_layouts(batch.model, batch.sketches[np.array(stuck)], batch.targets[stuck, None], search)
            for index, found in zip(stuck, afar, strict=True):
                runs[index] += found.runs
        for index, own in enumerate(runs):
            yield _finding(batch, index, _best_move(batch.model, batch.sketches[index], batch.targets[index], own))

    def _near_the_drawing(self, batch: sx.Batch[sx.Classifier]) -> list[list[sx.Descent]]:
        """For each sketch, one run with each weight of distance."""
        tries = len(_DISTANCE_WEIGHTS)
        copies = np.repeat(np.arange(len(batch.sketches)), tries)
        sketches, watched = batch.sketches[copies], batch.targets[copies, None]
        runs = sx.invert_locations(
            batch.model, sketches, sketches.locations, watched, self.steps, _PenalisedAdam, batch.seed
        )
        return [runs[first : first + tries] for first in range(0, len(runs), tries)]


class _PenalisedAdam:
    """Adam on cross-entropy plus its run's weight times the summed distance of the strokes from their start."""

    def __init__(self, strokes: sx.Strokes) -> None:
        self.adam, self.start = sx.OPTIMIZERS["adam"](strokes, rate=0.05), strokes.start
        self.weight = strokes.start.new_tensor(_DISTANCE_WEIGHTS)[strokes.run % len(_DISTANCE_WEIGHTS), None]

    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        moves = locations - self.start
        pull = moves / moves.norm(dim=1, keepdim=True).clamp(min=0.02)
        return self.adam.step(locations, gradient + self.weight * pull, progress)


def _wins_somewhere(runs: list[sx.Descent], target: int) -> bool:
    return any(target in run.prediction for run in runs)


def _best_move(model: sx.Classifier, sketch: sx.Sketch, target: int, runs: list[sx.Descent]) -> np.ndarray:
    """[strokes, 2]: the shortest move on the way at which the target wins, or else the nearest miss."""
    moves = np.concatenate([run.locations for run in runs]) - sketch.locations
    winning = moves[np.concatenate([run.prediction for run in runs]) == target]
    if len(winning):
        return _shortened(model, sketch, target, winning[_length(winning).argmin()])
    return moves[np.concatenate([run.log_probabilities[:, 0] for run in runs]).argmax()]


def _shortened(model: sx.Classifier, sketch: sx.Sketch, target: int, move: np.ndarray) -> np.ndarray:
    """Shortens the move, as a whole or by sending one stroke home, for as long as the target still wins."""
    import torch

    count = len(move)
    tries = min(count, _MOST_SENT_HOME) + len(_SHORTENINGS)
    logits_at = torch.no_grad()(sx.layout_function(model, [sketch] * tries))
    for _ in range(tries):
        sx.stop_point()
        farthest = np.argsort(-np.linalg.norm(move, axis=1), kind="stable")[:_MOST_SENT_HOME]
        shares = np.concatenate([np.arange(count) != farthest[:, None], np.outer(_SHORTENINGS, np.ones(count))])
        candidates = shares[:, :, None] * move
        layouts = torch.tensor(sketch.locations + candidates, dtype=torch.float32).to(model.device)
        probabilities = logits_at(layouts.flatten(0, 1)).softmax(1).cpu().numpy()
        wins = probabilities[:, target] > np.delete(probabilities, target, 1).max(1) + _SMALLEST_LEAD
        better = candidates[wins & (_length(candidates) < _length(move))]
        if not len(better):
            break
        move = better[_length(better).argmin()]
    return move


def _length(moves: np.ndarray) -> np.ndarray:
    """The strokes' distances, summed: [..., strokes, 2] to [...]."""
    return np.linalg.norm(moves, axis=-1).sum(-1)


def _finding(batch: sx.Batch[sx.Classifier], index: int, move: np.ndarray) -> Finding:
    """The strokes gliding straight along `move`, with the model's confidence on the way."""
    sketch, target = batch.sketches[index], batch.targets[index]
    path = sketch.locations + np.linspace(0, 1, _FRAMES + 1)[:, None, None] * move
    probabilities = sx.all_probabilities(batch.model, [sketch.moved_to(layout) for layout in path])
    reached = bool(probabilities[-1].argmax() == target)
    notes = []
    if not reached:
        notes.append("No movement that was tried changes the decision to the target; the nearest miss is shown.")
    elif probabilities[0].argmax() == target:
        notes.append("The model chooses the target already, so nothing has to move.")
    elif probabilities[-1, target] < _UNSURE:
        notes.append(f"The target wins with only {probabilities[-1, target]:.0%}: the model is unsure of every class.")
    confidence, source_confidence = probabilities[:, target], probabilities[:, batch.source_classes[index]]
    trajectory = sx.Trajectory(path[None], confidence[None], source_confidence[None], arrows=True)
    return [trajectory, {"reached": reached, "distance": float(_length(move))}, *notes]


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [Counterfactual]
