"""The search behind SLI: try many starts, drop the poor ones early, and follow the best to the end.

It consults the class scores of the model and nothing else. Only a start at the drawing sees the drawn locations.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np

from sketchexplain.methods.layouts.descent import Course, Descent, descend
from sketchexplain.methods.layouts.objectives import lead_over_rivals, log_confidence
from sketchexplain.methods.layouts.optimizers import OPTIMIZERS, Optimizer, StrokeAdam, Strokes
from sketchexplain.models.protocols import Classifier, LayoutModel, ShapeModel
from sketchexplain.sketches.geometry import DRAWING_SIZE
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


class _Stage(NamedTuple):
    runs_per_restart: int
    steps: int  # with none, the runs are only scored where they start


class _Plan(NamedTuple):
    """How much to search. The numbers were chosen on validation sketches, by how readable the results were."""

    stages: tuple[_Stage, ...]
    spread: float = 0.1  # the deviation of the random starts about the centre
    scatters_middles: bool = True  # or else first points, as in the paper, which throws large strokes to one side
    rate: float = 0.12
    varies_pen: bool = False
    reach: float = DRAWING_SIZE / 2  # how far ink may go from the centre


_PAPER = _Plan((_Stage(1, 100),), scatters_middles=False, rate=10.0)
# Layout-aware training gives the score one broad summit, which any start finds in a few steps. It also teaches the
# model to doubt the paper's heaps, so from those the confidence shows the drawing's return.
_LAYOUT_AWARE = _Plan((_Stage(1, 13),), scatters_middles=False, rate=0.2)
# Other models of strokes have quirks that depend on the order of drawing. They cancel when the pen is varied.
_STROKE_TOKENS = _Plan((_Stage(1, 24),), varies_pen=True)
# A model of one long sequence of points relates each stroke to the next, and to little else. It needs many orders.
_POINT_SEQUENCE = _Plan((_Stage(1, 72),), rate=0.07, varies_pen=True)
# A picture's gradient sees only a pixel or two round each line, so much depends on the start.
_PICTURES = _Plan((_Stage(10, 0), _Stage(3, 3), _Stage(1, 13)), spread=0.2)
# Estimated gradients are noisy, and need more steps.
_BLACK_BOX = _Plan((_Stage(12, 0), _Stage(1, 48)), spread=0.2)
# Few layouts of a sketch's strokes pass for another class, so a transfer looks widely, and over the whole canvas.
_TRANSFER = _Plan((_Stage(16, 0), _Stage(6, 5), _Stage(2, 7), _Stage(1, 18)), spread=0.25, reach=1.0)

# A score that moves by less than this, over all the layouts tried, changes the odds of the target by under 5%.
_FLAT_SCORES = 0.05
_MOST_RESTARTS_AT_ONCE = 1000  # which bounds the memory that the dropped runs take


@dataclass(frozen=True)
class LayoutSearch:
    """The settings of `search_layouts`. They are SLI's options, and those left at None are chosen to suit the model.

    `init` is where the first run starts: `drawn` makes the search a transfer. `restarts` runs are followed to the end.
    """

    init: Literal["random", "centre", "drawn"] = "random"
    restarts: int = 3
    steps: int | None = None
    optimizer: Literal["adam", "paper", "lookahead"] = "adam"
    rate: float | None = None
    vary_pen: bool | None = None
    seed: int = 0


@dataclass(frozen=True)
class FoundLayouts:
    """What a search found for one sketch: its `runs`, the best first, and whether the score was flat throughout."""

    runs: list[Descent]
    is_flat: bool


def search_layouts(
    model: Classifier, sketches: Sequence[Sketch], watched: np.ndarray, search: LayoutSearch
) -> list[FoundLayouts]:
    """For each sketch, the layouts of its strokes that the model takes most clearly for the target.

    `watched` is [sketches, classes to record]; its first column is the target. Any classifier will do.

        (found,) = sx.search_layouts(model, [sketch], np.array([[target]]), sx.LayoutSearch(init="drawn"))
        best = sketch.moved_to(found.runs[0].locations[-1])
    """
    everything, found = SketchSet.of(sketches), []
    at_once = max(1, _MOST_RESTARTS_AT_ONCE // search.restarts)
    for first in range(0, len(everything), at_once):
        found += _search(model, everything[first : first + at_once], watched[first : first + at_once], search)
    return found


def _search(model: Classifier, sketches: SketchSet, watched: np.ndarray, search: LayoutSearch) -> list[FoundLayouts]:
    plan = _plan(model, search)
    courses = _courses(plan, search)
    counts = [_run_count(stage, search) for stage in plan.stages]

    starts = [_starts(sketch, counts[0], plan, search) for sketch in sketches]
    runs = tried = _advance(model, sketches, watched, starts, courses[0])  # by sketch, then by run
    for course, count in zip(courses[1:], counts[1:], strict=True):
        survivors = [_survivors(own, count, search) for own in runs]
        ends = [np.stack([run.locations[-1] for run in own]) for own in survivors]
        sequels = _advance(model, sketches, watched, ends, course)
        runs = [list(map(_joined, own, more)) for own, more in zip(survivors, sequels, strict=True)]
    return [_found(own, first_runs, search) for own, first_runs in zip(runs, tried, strict=True)]


def _plan(model: Classifier, search: LayoutSearch) -> _Plan:
    if search.optimizer != "adam":
        return _PAPER
    if search.init == "drawn":
        return _TRANSFER._replace(varies_pen=_recovery_plan(model).varies_pen)
    return _recovery_plan(model)


def _recovery_plan(model: Classifier) -> _Plan:
    if not isinstance(model, LayoutModel):
        return _BLACK_BOX._replace(varies_pen=not model.info.reads_images)
    if model.info.reads_images:
        return _PICTURES
    if model.info.training.get("loss") == "layout":
        return _LAYOUT_AWARE
    return _STROKE_TOKENS if isinstance(model, ShapeModel) else _POINT_SEQUENCE


def _courses(plan: _Plan, search: LayoutSearch) -> list[Course]:
    """A course for each stage. If the number of steps is given, the stages share it in their usual proportions."""
    usual_bounds = [0, *accumulate(stage.steps for stage in plan.stages)]
    total = search.steps or usual_bounds[-1]
    bounds = [bound * total // usual_bounds[-1] for bound in usual_bounds]
    rate = plan.rate if search.rate is None else search.rate
    vary_pen = plan.varies_pen if search.vary_pen is None else search.vary_pen
    optimizer: Callable[[Strokes], Optimizer]
    if search.optimizer == "adam":
        optimizer, objective = partial(StrokeAdam, rate=rate, reach=plan.reach), lead_over_rivals
    else:
        optimizer, objective = partial(OPTIMIZERS[search.optimizer], rate=rate), log_confidence
    return [Course(range(*span), total, optimizer, objective, vary_pen, search.seed) for span in pairwise(bounds)]


def _run_count(stage: _Stage, search: LayoutSearch) -> int:
    if search.init == "random":
        return stage.runs_per_restart * search.restarts
    return 1 + stage.runs_per_restart * (search.restarts - 1)  # the start that was asked for has no rivals


def _starts(sketch: Sketch, count: int, plan: _Plan, search: LayoutSearch) -> np.ndarray:
    """[count, strokes, 2]. The first is as `search.init` asks, and the others are random."""
    low, high = SketchSet.of([sketch]).shape_boxes.round(4)  # the last digits depend on where a stroke was drawn
    starts = plan.spread * sketch.rng(search.seed).standard_normal((count, len(low), 2))
    if plan.scatters_middles:
        room = (DRAWING_SIZE - (high - low)).clip(min=0) / 2
        starts = starts.clip(-room, room) - (low + high) / 2
    if search.init == "centre":
        starts[0] = 0
    elif search.init == "drawn":
        starts[0] = sketch.locations
    return starts


def _advance(
    model: Classifier, sketches: SketchSet, watched: np.ndarray, starts: list[np.ndarray], course: Course
) -> list[list[Descent]]:
    """For each sketch, a run from each of its `starts` [runs, strokes, 2]."""
    count = len(starts[0])
    copies = np.repeat(np.arange(len(sketches)), count)
    locations = np.concatenate([own.reshape(-1, 2) for own in starts])
    runs = descend(model, sketches[copies], locations, watched[copies], course)
    return [runs[first : first + count] for first in range(0, len(runs), count)]


def _best_first(runs: list[Descent]) -> list[Descent]:
    # Rounded, so that runs which differ only by the rounding of their batch keep their order.
    return sorted(runs, key=lambda run: -round(float(run.scores[-1]), 3))


def _survivors(runs: list[Descent], count: int, search: LayoutSearch) -> list[Descent]:
    if search.init == "random":
        return _best_first(runs)[:count]
    return [runs[0], *_best_first(runs[1:])[: count - 1]]


def _joined(run: Descent, sequel: Descent) -> Descent:
    """All but the last frame of `run`, then all of `sequel`, which starts there."""
    return Descent(*(np.concatenate([ours[:-1], vars(sequel)[name]]) for name, ours in vars(run).items()))


def _found(runs: list[Descent], tried: list[Descent], search: LayoutSearch) -> FoundLayouts:
    """A start that won among many is itself a finding. So each run is shown from a start that nothing chose.

    Its first step then leaps to the start that won, and goes on from there.
    """
    scores = np.concatenate([run.scores for run in (*tried, *runs)])
    origins = tried if search.init == "random" else [tried[0]] * len(runs)
    shown = [_starting_as(origin, run) for origin, run in zip(origins, runs, strict=False)]
    return FoundLayouts(_best_first(shown), is_flat=bool(np.ptp(scores) < _FLAT_SCORES))


def _starting_as(origin: Descent, run: Descent) -> Descent:
    return Descent(*(np.concatenate([vars(origin)[name][:1], ours[1:]]) for name, ours in vars(run).items()))
