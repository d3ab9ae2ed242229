"""Explaining sketches: as a list, as a stream, and by several methods and models side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.options import Option
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.job import Job, OnFailure
from sketchexplain.methods.question import Question
from sketchexplain.methods.selection import Outcome, select_sketches
from sketchexplain.methods.suitability import (
    Method,
    check_support,
    find_explainer,
)
from sketchexplain.models.batching import chunked
from sketchexplain.models.loading import as_model, default_classes, default_model
from sketchexplain.models.protocols import Classifier, PixelModel
from sketchexplain.readers.reading import Inputs, as_sketches
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_SEED = Option("seed", int, 0, minimum=0, maximum=2**64 - 1)
_WINDOW_SKETCHES, _WINDOW_PIXELS = 512, 2**19


def explain(
    inputs: Inputs | None = None,
    method: Method = "sli",
    model: Classifier | PathLike | list[Classifier | PathLike] | None = None,
    *,
    target: str | None = None,
    against: str | None = None,
    only: Outcome | None = None,
    classes: Sequence[str] | None = None,
    sample: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    **options: Any,
) -> list[Explanation]:
    """One explanation per sketch, in order; with a list of models, one per sketch and model.

    `inputs` are paths, sketches or stroke-3 arrays, or by default the examples. `options` are the method's own.

    `target` is the class to explain: by default the label if the model knows it, else the prediction. `against` asks
    why that class and not this one. Each is a class's name, `"predicted"` or `"label"`. `only`, `classes`, `sample` and
    `limit` choose among the sketches, as in `select_sketches`.

        explain("test/", "stroke-shapley", only="wrong", sample=20, target="predicted", against="label")
    """
    explainer = find_explainer(method, options)
    is_filtered = bool(only or classes or sample)
    if model is None:
        inputs = opened = list(as_sketches(inputs, None if is_filtered else limit, default_classes()))
        model = default_model(any(sketch.from_image for sketch in opened), explainer)
    models = [as_model(each) for each in (model if isinstance(model, list | tuple) else [model])]
    if not models:
        raise SketchExplainError("the list of models is empty")
    sketches = as_sketches(inputs, None if is_filtered else limit, models[0].classes)
    if is_filtered:
        sketches = select_sketches(sketches, models, only=only, classes=classes, sample=sample, limit=limit, seed=seed)
    pairs = [(explainer, each) for each in models]
    groups = explain_together(sketches, pairs, target=target, against=against, seed=seed)
    explanations = [explanation for group in groups for explanation in group]
    if not only:  # sketches that were chosen for being wrong say nothing of a model
        for classifier in models:
            _call_out_if_broken(classifier, explanations)
    return explanations


def _call_out_if_broken(model: Classifier, explanations: Sequence[Explanation]) -> None:
    tally = AnswerTally(model)
    for explanation in explanations:
        if explanation.model == model.info.name:
            tally.add(explanation.sketch.label, explanation.prediction)
    tally.log_warning()


def explain_each(
    sketches: Iterable[Sketch],
    method: Method,
    model: Classifier,
    *,
    target: str | None = None,
    against: str | None = None,
    seed: int = 0,
    on_bad: OnBad = refuse,
) -> Iterator[Explanation]:
    """Like `explain`, but as a stream from a loaded model, so memory does not grow with the input."""
    pairs = [(find_explainer(method), model)]
    groups = explain_together(sketches, pairs, target=target, against=against, seed=seed, on_bad=on_bad)
    return (explanation for (explanation,) in groups)


def explain_together(
    sketches: Iterable[Sketch],
    pairs: Sequence[tuple[Explainer, Classifier]],
    *,
    target: str | None = None,
    against: str | None = None,
    seed: int = 0,
    on_bad: OnBad = refuse,
    on_failure: OnFailure | None = None,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Iterator[list[Explanation]]:
    """For each sketch in turn, its explanations by every pair of method and model that can take it.

    A sketch that a model refuses goes to `on_bad`. With `on_failure`, an error in one method goes there, and the other
    methods and sketches go on; without it, the error is raised.
    """
    seed = _SEED.checked(seed)
    jobs = []
    for explainer, model in pairs:
        check_support(explainer, model)
        jobs.append(Job(Question.checked(explainer, model, target, against), seed, on_bad, on_failure))
    for chunk in chunked(sketches, min(_window_size(model) for _, model in pairs)):
        window = SketchSet.of(chunk)
        groups: list[list[Explanation]] = [[] for _ in chunk]
        for job in jobs:
            for place, explanation in job.explain(window):
                groups[place].append(explanation)
                on_progress(1)
        yield from filter(None, groups)


def _window_size(model: Classifier) -> int:
    """Vector models gain from sorting many sketches by stroke count; raster results should just flow."""
    if isinstance(model, PixelModel):
        return max(1, min(_WINDOW_SKETCHES, _WINDOW_PIXELS // model.image_size**2))
    return _WINDOW_SKETCHES
