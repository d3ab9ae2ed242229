"""Scoring models x methods x metrics on the same sketches, beside the controls."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

import numpy as np

from sketchexplain.common import distributed
from sketchexplain.common.errors import BadOption, OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import class_number
from sketchexplain.common.stopping import stop_point
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.inference.held_out import HeldOut, held_out
from sketchexplain.methods.controls import Control, installed_controls
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.findings import explain_batch
from sketchexplain.methods.suitability import Method, find_explainer, unsupported
from sketchexplain.metrics.judge import judge_for
from sketchexplain.metrics.metric import Metric, find_metric
from sketchexplain.metrics.result import Score
from sketchexplain.metrics.scoreboard import Scoreboard
from sketchexplain.metrics.tally import Tally, compared_scores
from sketchexplain.models.acceptance import with_strokes
from sketchexplain.models.batching import all_logits, model_batches
from sketchexplain.models.loading import as_model, default_classes, default_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.readers.layout.data_layout import data_layout
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

Named = TypeVar("Named", Explainer, Metric)
_FEWEST_BITMAPS_READ = 100


def score(
    data: PathLike | Sequence[Sketch],
    models: Sequence[Classifier | PathLike],
    methods: Sequence[Method],
    metrics: Sequence[str | Metric | type[Metric]],
    *,
    limit: int | None = None,
    classes: Sequence[str] | None = None,
    strokes: tuple[int, int] | None = None,
    target: str | None = None,
    judge: Classifier | PathLike | None = None,
    include_seen: bool = False,
    seed: int = 0,
    on_bad: OnBad = refuse,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Scoreboard:
    """Scores every combination on one seeded sample of `limit` sketches, and compares each method with the controls.

    The sample is of classes that all the models know, and holds nothing that one has seen in training unless
    `include_seen`. `classes` and `strokes`, the fewest and the most, narrow it. With no `models`, the bundled ones that
    suit are used. `target` is a class, "predicted", or "random" for another class per sketch; by default, the label.

    A combination that does not apply, or fails, gets a score whose `value` is None. It is an error if all do.

        board = sx.score("quickdraw", [], ["grad-cam", "fullgrad"], ["deletion"], limit=100)
        print([(each.method, each.value, each.verdict) for each in board.scores])
    """
    if limit is not None and limit < 1:
        raise BadOption("limit", f"must be at least 1, not {limit}")
    if seed < 0:
        raise BadOption("seed", f"must be at least 0, not {seed}")
    measures = _once_each(map(find_metric, metrics), "metric")
    asked = _once_each(map(find_explainer, methods), "method")
    asked_names = {explainer.name for explainer in asked}
    explainers = [explainer.resolved(target is not None) for explainer in asked]
    explainers += [control for control in installed_controls() if control.name not in asked_names]

    def defaults(pictures: bool) -> list[Classifier]:
        needs = [protocol for measure in measures for protocol in measure.needs]
        suitable = [default_model(pictures, explainer, needs) for explainer in asked]
        return list({model.info.name: model for model in suitable}.values())

    loaded = [as_model(model) for model in models]
    read = partial(held_out, data, loaded, classes=classes, include_seen=include_seen, defaults=defaults, on_bad=on_bad)
    known_classes = loaded[0].classes if loaded else default_classes()
    if limit and isinstance(data, str | os.PathLike) and data_layout(data, known_classes).is_bitmaps:
        held = _enough_bitmaps(partial(read, classes=classes or known_classes), limit)
    else:
        held = read()
    sketches = _sample(held, limit, strokes, seed)
    needs_strokes = any(each.needs_strokes for each in explainers) or any(each.needs_strokes for each in measures)
    sample = _Sample(sketches, with_strokes(sketches) if needs_strokes else sketches, target, seed, on_progress)

    scores = []
    for model in held.models:
        AnswerTally(model).try_on(sketches).log_warning()
        for each in _scores_of(model, explainers, measures, sample, judge):
            if each.method in asked_names or each.count or each.failed:
                scores.append(replace(each, left_out=held.left_out))
    _require_a_result([each for each in scores if each.method in asked_names])
    return Scoreboard(scores, held.unknown_label_count, held.trained_on, held.left_out, sketches, held.notes())


@dataclass(frozen=True)
class _Sample:
    """What all the scores share. `traced` is `sketches` with strokes in place of pictures, if anything needs that."""

    sketches: SketchSet
    traced: SketchSet
    target: str | None
    seed: int
    on_progress: Callable[[int], object]


def _once_each(items: Iterable[Named], noun: str) -> list[Named]:
    by_name: dict[str, Named] = {}
    for item in items:
        if vars(by_name.setdefault(item.name, item)) != vars(item):
            raise SketchExplainError(f"the {noun} {item.name} is given twice with different options; score each apart")
    if not by_name:
        raise SketchExplainError(f"name at least one {noun}")
    return list(by_name.values())


def _enough_bitmaps(read: Callable[..., HeldOut], limit: int) -> HeldOut:
    """Bitmap files are huge, slow to read and in no order, so their first rows serve, unless a model has seen those."""
    for factor in (1, 10, 100):
        with suppress(SketchExplainError):
            first_rows = read(per_class=factor * max(_FEWEST_BITMAPS_READ, limit))
            if len(first_rows.rows) >= limit:
                return first_rows
    return read()


def _sample(held: HeldOut, limit: int | None, strokes: tuple[int, int] | None, seed: int) -> SketchSet:
    """At random, because data sets are sorted by class."""
    eligible = held.rows
    if strokes:
        counts = with_strokes(held.sketches).stroke_counts
        eligible = eligible[(counts >= strokes[0]) & (counts <= strokes[1])]
        if not len(eligible):
            raise SketchExplainError(f"no sketch has {strokes[0]} to {strokes[1]} strokes")
    return held.data[np.sort(np.random.default_rng(seed).permutation(eligible)[:limit])]


def _targets(model: Classifier, sample: _Sample) -> np.ndarray | None:
    """[sketches]: the classes to explain, or None to leave them to each method."""
    if sample.target is None:
        return None
    labels, class_count = sample.sketches.class_numbers(model.classes), len(model.classes)
    keyword = None if sample.target in model.classes else sample.target
    if keyword == "random":
        return (labels + np.random.default_rng(sample.seed).integers(1, class_count, len(labels))) % class_count
    if keyword == "predicted":
        return all_logits(model, sample.sketches).argmax(axis=1)
    if keyword == "label":
        return labels
    return np.full_like(labels, class_number(sample.target, model.classes))


def _scores_of(
    model: Classifier,
    explainers: Sequence[Explainer],
    metrics: Sequence[Metric],
    sample: _Sample,
    judge: Classifier | PathLike | None,
) -> list[Score]:
    """One model's scores: the first method's by each metric, then the second's, and so on."""
    judge_of_model, targets = cache(lambda: judge_for(model, judge)), _targets(model, sample)
    rows = [[Tally(model, explainer, metric, judge_of_model) for metric in metrics] for explainer in explainers]
    for row in rows:
        _measure(row, sample, targets)
    columns = [compared_scores(column, sample.seed) for column in zip(*rows, strict=True)]
    return [each for row in zip(*columns, strict=True) for each in row]


def _measure(tallies: Sequence[Tally], sample: _Sample, targets: np.ndarray | None) -> None:
    """Fills the tallies of one method on one model."""
    model, explainer = tallies[0].model, tallies[0].explainer
    objection = unsupported(explainer, model)
    for tally in tallies:
        tally.objection = objection
    for members in model_batches(model, sample.sketches)[distributed.rank() :: distributed.size()]:
        if open_tallies := [tally for tally in tallies if not tally.objection]:
            _measure_batch(open_tallies, sample, members, None if targets is None else targets[members])
            sample.on_progress(len(members))
    for tally in tallies:
        tally.merge_processes()


def _measure_batch(tallies: Sequence[Tally], sample: _Sample, members: np.ndarray, targets: np.ndarray | None) -> None:
    model, explainer = tallies[0].model, tallies[0].explainer
    explained: dict[SketchSet, list[Explanation]] = {}
    for tally in tallies:
        measured = sample.traced if tally.metric.needs_strokes else sample.sketches
        # A control must rate what the metric removes. A method explains what it would explain for the user.
        shown = measured if isinstance(explainer, Control) else sample.sketches
        if explainer.needs_strokes:
            shown = sample.traced
        try:
            if shown not in explained:
                explained[shown] = explain_batch(shown[members], explainer, model, targets, sample.seed)
        except Exception as error:
            stop_point()
            for each in tallies:
                each.fail(explainer.name, error)
            return
        try:
            tally.add(members, measured[members], explained[shown])
        except Exception as error:
            stop_point()
            tally.fail(tally.metric.name, error)


def _require_a_result(scores: Sequence[Score]) -> None:
    if not any(each.count for each in scores):
        first = next((each for each in scores if each.failed), scores[0])
        raise SketchExplainError(f"{first.metric} cannot score {first.method} on {first.model}: {first.note}")
