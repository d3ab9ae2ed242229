"""Scoring models x methods x metrics on the same sketches, beside the controls."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from sketchexplain.common import distributed
from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import class_number, class_numbers
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.inference.evaluation import held_out_set, of_known_classes, was_trained_on
from sketchexplain.methods.controls import CONTROLS
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.explaining import (
    Method,
    default_model_for,
    explain_batch,
    explainable,
    find_explainer,
    unsupported,
)
from sketchexplain.metrics.judge import judge_for
from sketchexplain.metrics.metric import Metric, Trial
from sketchexplain.metrics.tally import Score, Tally
from sketchexplain.models.batching import model_batches
from sketchexplain.models.loading import as_model, default_classes
from sketchexplain.models.protocols import Classifier, PixelModel
from sketchexplain.registry import installed
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

RANDOM_TARGET = "random"


@dataclass(frozen=True)
class Scoreboard:
    scores: list[Score]
    unknown_label_count: int
    trained_on: list[str]  # the models that were trained on some of the data


def score(
    data: PathLike | Sequence[Sketch],
    models: Sequence[Classifier | PathLike],
    methods: Sequence[Method],
    metrics: Sequence[str | Metric],
    *,
    limit: int | None = None,
    strokes: tuple[int, int] | None = None,
    target: str | None = None,
    judge: Classifier | PathLike | None = None,
    seed: int = 0,
    on_bad: OnBad = refuse,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Scoreboard:
    """Scores every combination on one seeded sample of `limit` sketches whose classes all the models know.

    `strokes` bounds their stroke counts. `target` is a class, or "random" for another class per sketch.
    """
    measures = [installed().get("metrics", metric) if isinstance(metric, str) else metric for metric in metrics]
    explainers = {explainer.name: explainer for explainer in map(find_explainer, methods)}
    controls = {control.name: control() for control in CONTROLS if control.name not in explainers}
    classifiers = list(map(as_model, models))
    sketches = held_out_set(data, classifiers[0].classes if classifiers else default_classes(), on_bad)
    if not classifiers:
        pixels = sketches.records["from_image"].any() or any(PixelModel in measure.needs for measure in measures)
        defaults = [default_model_for(explainer, bool(pixels)) for explainer in explainers.values()]
        classifiers = list({model.info.name: model for model in defaults}.values())
    unknown_count = 0
    for model in classifiers:
        sketches, unknown = of_known_classes(sketches, model, on_bad)
        unknown_count += unknown
    trained_on = [model.info.name for model in classifiers if was_trained_on(model, sketches)]
    sketches = _sample(sketches, limit, strokes, seed)

    scores = []
    for model in classifiers:
        targets = _targets(sketches, model, target, seed)
        judge_of_model = cache(lambda model=model: judge_for(model, judge))
        for explainer in (explainers | controls).values():
            tallies = [Tally(model.info.name, explainer.name, measure) for measure in measures]
            _measure(
                tallies,
                explainer.resolved(target is not None),
                model,
                sketches,
                targets,
                seed,
                judge_of_model,
                on_progress,
            )
            results = [tally.score(seed) for tally in _merged(tallies)]
            scores += [result for result in results if explainer.name in explainers or result.count]
    asked = [result for result in scores if result.method in explainers]
    if not any(result.count for result in asked):
        raise SketchExplainError(
            f"{asked[0].metric} cannot score {asked[0].method} on {asked[0].model}: {asked[0].note}"
        )
    return Scoreboard(scores, unknown_count, trained_on)


def _sample(sketches: SketchSet, limit: int | None, strokes: tuple[int, int] | None, seed: int) -> SketchSet:
    """At random, because data sets are sorted by class."""
    eligible = np.arange(len(sketches))
    if strokes:
        eligible = eligible[(sketches.stroke_counts >= strokes[0]) & (sketches.stroke_counts <= strokes[1])]
        if not len(eligible):
            raise SketchExplainError(f"no sketch has {strokes[0]} to {strokes[1]} strokes")
    return sketches[np.sort(np.random.default_rng(seed).permutation(eligible)[:limit])]


def _targets(sketches: SketchSet, model: Classifier, target: str | None, seed: int) -> np.ndarray | None:
    if target is None:
        return None
    labels, count = sketches.class_numbers(model.classes), len(model.classes)
    if target == RANDOM_TARGET and RANDOM_TARGET not in model.classes:
        return (labels + np.random.default_rng(seed).integers(1, count, len(labels))) % count
    return np.full_like(labels, class_number(target, model.classes))


def _measure(
    tallies: Sequence[Tally],
    explainer: Explainer,
    model: Classifier,
    sketches: SketchSet,
    targets: np.ndarray | None,
    seed: int,
    judge: Callable[[], Classifier],
    on_progress: Callable[[int], object],
) -> None:
    objections = [unsupported(explainer, model)]
    explainable(sketches, explainer, model, lambda error: objections.append(str(error)))
    for tally in tallies:
        tally.objection = next(filter(None, objections), None)
    for members in model_batches(model, sketches)[distributed.rank() :: distributed.size()]:
        if all(tally.objection for tally in tallies):
            break
        explanations = explain_batch(
            sketches[members], explainer, model, None if targets is None else targets[members], seed
        )
        trial = trial_of(explanations, explainer, model, judge)
        for tally in tallies:
            tally.add(trial)
        on_progress(len(members))


def trial_of(
    explanations: Sequence[Explanation], explainer: Explainer, model: Classifier, judge: Callable[[], Classifier]
) -> Trial:
    sketches = SketchSet.of(explanation.sketch for explanation in explanations)
    targets = np.array(class_numbers([explanation.target for explanation in explanations], model.classes))
    return Trial(model, explainer, sketches, explanations, targets, explanations[0].seed, judge)


def _merged(tallies: Sequence[Tally]) -> Iterable[Tally]:
    """Each tally with every process's batches, in the order in which one process would have done them."""
    for tally in tallies:
        shares = distributed.gathered((tally.objection, dict(tally.terms)))
        tally.objection = next(filter(None, (objection for objection, _ in shares)), None)
        for name in shares[0][1]:
            columns = [terms.get(name, []) for _, terms in shares]
            tally.terms[name] = [
                column[row] for row in range(len(columns[0])) for column in columns if row < len(column)
            ]
        yield tally
