"""Gradient descent on stroke locations, for any number of sketches at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common import ragged
from sketchexplain.common.stopping import stop_point
from sketchexplain.methods.layouts.objectives import Objective, log_confidence
from sketchexplain.methods.layouts.optimizers import Adam, Optimizer, Strokes
from sketchexplain.methods.layouts.slopes import Slopes, layout_function
from sketchexplain.models.batching import model_batches
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True)
class Descent:
    """One run, from its start to its last step. Each array has one row for each of those frames.

    `locations` is [frames, strokes, 2] and `log_probabilities` is [frames, watched classes]. `prediction`, the
    likeliest class, and `scores`, the objective that was raised, are [frames].
    """

    locations: np.ndarray
    log_probabilities: np.ndarray
    prediction: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Course:
    """How to descend. A search in stages takes only `steps` of its `total_steps` at a time."""

    steps: range
    total_steps: int
    optimizer: Callable[[Strokes], Optimizer]
    objective: Objective = log_confidence
    vary_pen: bool = False
    seed: int = 0


def invert_locations(
    model: Classifier,
    sketches: Sequence[Sketch],
    starts: np.ndarray,
    watched: np.ndarray,
    steps: int = 100,
    optimizer: Callable[[Strokes], Optimizer] = Adam,
    seed: int = 0,
) -> list[Descent]:
    """Moves strokes from `starts` [all strokes, 2] to lower each sketch's cross-entropy. One run for each sketch.

    `watched` is [sketches, classes to record]; its first column is the target. If the model gives no gradients, they
    are estimated from random moves, which `seed` decides.
    """
    course = Course(range(steps), steps, optimizer, seed=seed)
    return descend(model, SketchSet.of(sketches), starts, watched, course)


@torch.no_grad()
def layout_scores(
    model: Classifier, sketches: Sequence[Sketch], layouts: np.ndarray, watched: np.ndarray
) -> np.ndarray:
    """Log-probabilities [sketches, layouts, watched classes] for `layouts` [layouts, all strokes, 2].

    `watched` is [sketches, classes to record].
    """
    everything = SketchSet.of(sketches)
    scores = np.zeros((len(everything), len(layouts), watched.shape[1]), np.float32)
    for members, rows in _batches(model, everything):
        logits_at = layout_function(model, everything[members])
        classes = torch.tensor(watched[members], device=model.device)
        for place, layout in enumerate(torch.tensor(layouts[:, rows], dtype=torch.float32).to(model.device)):
            stop_point()
            scores[members, place] = logits_at(layout).log_softmax(1).gather(1, classes).cpu().numpy()
    return scores


def descend(
    model: Classifier, sketches: SketchSet, starts: np.ndarray, watched: np.ndarray, course: Course
) -> list[Descent]:
    """`invert_locations`, on any course."""
    # The model is given the shapes alone, so nothing can depend on where the strokes were drawn.
    shapes = sketches.moved_to(np.zeros_like(starts))
    runs: dict[int, Descent] = {}
    for members, rows in _batches(model, shapes):
        done = _descend_batch(model, shapes[members], members, starts[rows], watched[members], course)
        runs.update(zip(members.tolist(), done, strict=True))
    return [runs[index] for index in range(len(sketches))]


def _batches(model: Classifier, sketches: SketchSet) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The sketches of each batch, and their strokes."""
    offsets = ragged.offsets_of(sketches.stroke_counts)
    for members in model_batches(model, sketches):
        yield members, ragged.ranges(offsets[members], sketches.stroke_counts[members])


@torch.inference_mode(False)
@torch.enable_grad()
def _descend_batch(
    model: Classifier, batch: SketchSet, members: np.ndarray, start: np.ndarray, watched: np.ndarray, course: Course
) -> list[Descent]:
    owners = ragged.owners(batch.stroke_counts)
    arrays = (start.astype(np.float32), owners, members[owners], *batch.on_canvas_bounds)
    strokes = Strokes(*(torch.tensor(array, device=model.device) for array in arrays))
    classes = torch.tensor(watched, device=model.device)
    slopes = Slopes(model, batch, classes[:, 0], course.objective, course.vary_pen, course.seed)
    optimizer = course.optimizer(strokes)

    layouts, logits = [strokes.start], []
    for step in course.steps:
        stop_point()
        now, uphill = slopes.logits_and_gradient(layouts[-1], step)
        logits.append(now)
        layouts.append(optimizer.step(layouts[-1], -uphill, step / course.total_steps))
    logits.append(slopes.logits(layouts[-1]))

    paths = ragged.split(torch.stack(layouts).cpu().numpy(), batch.stroke_counts, axis=1)
    answers = _answers(logits, classes, course.objective)
    return [Descent(*run) for run in zip(paths, *answers, strict=True)]


def _answers(logits: list[Tensor], watched: Tensor, objective: Objective) -> list[np.ndarray]:
    """The watched log-probabilities, the predictions and the scores of each frame, each as [runs, frames, ...]."""
    frames = torch.stack(logits, dim=1)
    classes = watched[:, None].expand(-1, len(logits), -1)
    scores = objective(frames.flatten(0, 1), classes[..., 0].flatten()).view(frames.shape[:2])
    return [each.cpu().numpy() for each in (frames.log_softmax(2).gather(2, classes), frames.argmax(2), scores)]
