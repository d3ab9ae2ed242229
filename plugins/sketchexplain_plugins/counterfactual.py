"""Equation 2 of SketchXAI: a movement of strokes, as small as can be found, that changes the decision."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.screening import screened_starts

if TYPE_CHECKING:
    from torch import Tensor

# The weight of distance against cross-entropy that suits a sketch is unknown, so each of these is tried.
_DISTANCE_WEIGHTS = (0.0, 0.3, 1.0, 3.0)
_FAR_STARTS = 4
_FRAMES, _MOST_SENT_HOME = 24, 12
_SMALLEST_LEAD = 1e-3


class _PenalisedAdam:
    """Adam on cross-entropy plus its run's weight times the summed distance of the strokes from their start."""

    def __init__(self, strokes: sx.Strokes) -> None:
        self.adam, self.start = sx.OPTIMIZERS["adam"](strokes, rate=0.05), strokes.start
        self.weight = strokes.start.new_tensor(_DISTANCE_WEIGHTS)[strokes.run % len(_DISTANCE_WEIGHTS), None]

    def step(self, locations: Tensor, gradient: Tensor, progress: float) -> Tensor:
        moves = locations - self.start
        pull = moves / moves.norm(dim=1, keepdim=True).clamp(min=0.02)
        return self.adam.step(locations, gradient + self.weight * pull, progress)


@dataclass(frozen=True)
class Counterfactual(sx.Explainer):
    name = "counterfactual"
    summary = "The smallest stroke movement found that makes the model choose another class."
    needs = (sx.LayoutModel,)
    needs_strokes = True

    steps: int = sx.option(100, "Steps of gradient descent.", minimum=1, maximum=10_000)

    def default_targets(self, source_classes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return sx.best_other_class(probabilities, probabilities.argmax(1))

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        tries = len(_DISTANCE_WEIGHTS)
        copies = np.repeat(np.arange(len(batch.sketches)), tries)
        sketches, watched = batch.sketches[copies], batch.targets[copies, None]
        runs = sx.invert_locations(batch.model, sketches, sketches.locations, watched, self.steps, _PenalisedAdam)
        found = [runs[index * tries : (index + 1) * tries] for index in range(len(batch.sketches))]
        flipped = [
            any(target in run.prediction for run in own) for own, target in zip(found, batch.targets, strict=True)
        ]
        stuck = np.flatnonzero(np.logical_not(flipped))
        for place, run in enumerate(_from_afar(batch, stuck, self.steps // 4) if len(stuck) else ()):
            found[stuck[place // _FAR_STARTS]].append(run)
        for index, own in enumerate(found):
            yield _finding(batch, index, own)


def _from_afar(batch: sx.Batch, stuck: np.ndarray, steps: int) -> list[sx.Descent]:
    """Short runs from other arrangements, for sketches that have no flip near the drawing."""
    starts = np.concatenate([own.reshape(-1, 2) for own in screened_starts(batch, stuck, _FAR_STARTS)])
    copies = np.repeat(stuck, _FAR_STARTS)
    return sx.invert_locations(batch.model, batch.sketches[copies], starts, batch.targets[copies, None], steps)


def _finding(batch: sx.Batch, index: int, runs: list[sx.Descent]) -> list[Any]:
    sketch, target = batch.sketches[index], batch.targets[index]
    moves = np.concatenate([run.locations for run in runs]) - sketch.locations
    flipped = np.concatenate([run.prediction for run in runs]) == target
    if flipped.any():
        move = _trimmed(batch.model, sketch, target, moves[flipped][_length(moves[flipped]).argmin()])
    else:
        move = moves[np.concatenate([run.log_probabilities[:, 0] for run in runs]).argmax()]
    path = np.linspace(0, 1, _FRAMES + 1)[:, None, None] * move
    probabilities = sx.all_probabilities(batch.model, [sketch.moved_to(sketch.locations + step) for step in path])
    reached = bool(probabilities[-1].argmax() == target)
    confidence, source_confidence = (
        probabilities[None, :, target],
        probabilities[None, :, batch.source_classes[index]],
    )
    finding: list[Any] = [
        sx.Trajectory((sketch.locations + path)[None], confidence, source_confidence, arrows=True),
        {"reached": reached, "distance": float(_length(move))},
    ]
    if not reached:
        finding.append("No movement that was tried changes the decision to the target; the nearest miss is shown.")
    elif probabilities[0].argmax() == target:
        finding.append("The model chooses the target already, so nothing has to move.")
    elif confidence[0, -1] < 0.25:
        finding.append(f"The target wins with only {confidence[0, -1]:.0%}: the model is unsure of every class.")
    return finding


def _trimmed(model: sx.LayoutModel, sketch: sx.Sketch, target: int, move: np.ndarray) -> np.ndarray:
    """Shortens the move, as a whole or by sending one stroke home, for as long as the target still wins."""
    import torch

    count = len(move)
    whole = np.outer([0.5, 0.7, 0.85, 0.95], np.ones(count))
    tries = min(count, _MOST_SENT_HOME) + len(whole)
    logits_at = torch.no_grad()(model.layout_function([sketch] * tries))
    for _ in range(tries):
        farthest = np.argsort(-np.linalg.norm(move, axis=1), kind="stable")[:_MOST_SENT_HOME]
        candidates = np.concatenate([np.arange(count) != farthest[:, None], whole])[:, :, None] * move
        layouts = torch.tensor(sketch.locations + candidates, dtype=torch.float32, device=model.device)
        probabilities = logits_at(layouts.flatten(0, 1)).softmax(1).cpu().numpy()
        wins = probabilities[:, target] > np.delete(probabilities, target, 1).max(1) + _SMALLEST_LEAD
        wins &= _length(candidates) < _length(move)
        if not wins.any():
            break
        move = candidates[wins][_length(candidates[wins]).argmin()]
    return move


def _length(moves: np.ndarray) -> np.ndarray:
    return np.linalg.norm(moves, axis=-1).sum(-1)


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [Counterfactual]
