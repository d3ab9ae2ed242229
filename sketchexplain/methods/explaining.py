"""Running an explainer: choosing the model and the class, batching, and checking what comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from sketchexplain.common.device import seeded
from sketchexplain.common.errors import BadSketch, OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import class_number
from sketchexplain.common.options import configured
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.part import Part
from sketchexplain.methods.explainer import Batch, Explainer
from sketchexplain.models.acceptance import acceptable
from sketchexplain.models.batching import all_probabilities, chunked, model_batches
from sketchexplain.models.loading import as_model, default_classes, default_model, load_model
from sketchexplain.models.protocols import Classifier, PixelModel
from sketchexplain.readers.reading import Inputs, as_sketches
from sketchexplain.registry import installed
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

Method = str | Explainer | type[Explainer]


def explain(
    inputs: Inputs | None = None,
    method: Method = "sli",
    model: Classifier | PathLike | None = None,
    *,
    target: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    **options: Any,
) -> list[Explanation]:
    """One explanation per sketch, in order. `options` are the method's own."""
    explainer = find_explainer(method, options)
    if model is None:
        inputs = opened = list(as_sketches(inputs, limit, default_classes()))
        model = default_model_for(explainer, any(sketch.from_image for sketch in opened))
    classifier = as_model(model)
    sketches = as_sketches(inputs, limit, classifier.classes)
    return list(explain_each(sketches, explainer, classifier, target=target, seed=seed))


def find_explainer(method: Method, options: Mapping[str, Any] | None = None) -> Explainer:
    found = installed().get("explainers", method) if isinstance(method, str) else method
    return configured(found() if isinstance(found, type) else found, options or {}, found.name)


def default_model_for(explainer: Explainer, pixels: bool = False) -> Classifier:
    """The first bundled model that suits the method, and takes pixels if it must."""
    if explainer.default_model:
        return load_model(explainer.default_model)
    model = default_model(pixels)
    return model if pixels or not explainer.objection(model) else default_model(pixels=True)


def methods_for(model: Classifier) -> list[str]:
    """The installed methods that can explain this model."""
    return [method.name for method in installed().all("explainers") if not method().objection(model)]


def unsupported(explainer: Explainer, model: Classifier) -> str | None:
    objection = explainer.objection(model)
    return objection and f"{objection}. Methods that suit this model: {', '.join(methods_for(model))}"


def check_support(explainer: Explainer, model: Classifier) -> None:
    if objection := unsupported(explainer, model):
        raise SketchExplainError(f"{explainer.name} cannot explain {model.info.name}: {objection}")


def explain_each(
    sketches: Iterable[Sketch],
    method: Method,
    model: Classifier,
    *,
    target: str | None = None,
    seed: int = 0,
    on_bad: OnBad = refuse,
) -> Iterator[Explanation]:
    """Like `explain`, but as a stream, so memory does not grow with the input."""
    groups = explain_together(sketches, [(find_explainer(method), model)], target=target, seed=seed, on_bad=on_bad)
    return (explanation for (explanation,) in groups)


def explain_together(
    sketches: Iterable[Sketch],
    pairs: Sequence[tuple[Explainer, Classifier]],
    *,
    target: str | None = None,
    seed: int = 0,
    on_bad: OnBad = refuse,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Iterator[list[Explanation]]:
    """For each sketch in turn, its explanations by every pair of method and model that can take it."""
    if seed < 0:
        raise SketchExplainError(f"the seed must be at least 0, not {seed}")
    jobs = []
    for explainer, model in pairs:
        check_support(explainer, model)
        target_number = None if target is None else class_number(target, model.classes)
        jobs.append((explainer.resolved(target is not None), model, target_number))
    for chunk in chunked(sketches, min(_window_size(model) for _, model in pairs)):
        window = SketchSet.of(chunk)
        groups: list[list[Explanation]] = [[] for _ in chunk]
        for explainer, model, target_number in jobs:
            usable = np.flatnonzero(explainable(window, explainer, model, on_bad))
            for members in model_batches(model, window[usable]):
                explanations = explain_batch(window[usable[members]], explainer, model, target_number, seed)
                for index, explanation in zip(usable[members], explanations, strict=True):
                    groups[index].append(explanation)
                on_progress(len(members))
        yield from filter(None, groups)


def _window_size(model: Classifier) -> int:
    """Vector models gain from sorting many sketches by stroke count; raster results should just flow."""
    return max(1, 2**19 // model.image_size**2) if isinstance(model, PixelModel) else 512


def explainable(sketches: SketchSet, explainer: Explainer, model: Classifier, on_bad: OnBad) -> np.ndarray:
    """A mask of the sketches that both the model and the method take; each other goes to `on_bad`."""
    fine = acceptable(model, sketches, on_bad)
    strokeless = fine & sketches.records["from_image"] & explainer.needs_strokes
    for sketch in sketches[strokeless]:
        on_bad(BadSketch(f"{sketch.source}: an image has pixels only, and {explainer.name} needs strokes"))
    return fine & ~strokeless


@torch.inference_mode(False)
@torch.enable_grad()
def explain_batch(
    sketches: SketchSet, explainer: Explainer, model: Classifier, target: np.ndarray | int | None, seed: int
) -> list[Explanation]:
    """Explains one batch that the model can take, for the given classes or else the method's default."""
    probabilities = all_probabilities(model, sketches)
    labels = sketches.class_numbers(model.classes)
    sources = np.where(labels >= 0, labels, probabilities.argmax(1))
    targets = explainer.default_targets(sources, probabilities) if target is None else np.full_like(sources, target)
    with seeded(seed):
        findings = list(explainer.explain(Batch(model, sketches, targets, sources, probabilities, seed)))
    if len(findings) != len(sketches):
        raise SketchExplainError(f"{explainer.name} gave {len(findings)} results for {len(sketches)} sketches")
    return [
        _with_finding(
            finding,
            Explanation(
                method=explainer.name,
                sketch=sketches[index],
                target=model.classes[targets[index]],
                parts=(),
                notes=(),
                prediction=model.classes[probabilities[index].argmax()],
                source_class=model.classes[sources[index]],
                source_confidence=float(probabilities[index, sources[index]]),
                model=model.info.name,
                loss=model.info.training.get("loss"),
                options=asdict(explainer),
                seed=seed,
            ),
        )
        for index, finding in enumerate(findings)
    ]


def _with_finding(finding: Any, blank: Explanation) -> Explanation:
    pieces = list(finding) if isinstance(finding, list | tuple) else [finding]
    parts = tuple(piece for piece in pieces if isinstance(piece, Part))
    culprit = f"{blank.sketch.source}: {blank.method} gave"
    if not parts or not all(isinstance(piece, Part | str | dict) for piece in pieces):
        raise SketchExplainError(f"{culprit} something other than parts, such as StrokeScores or Heatmap")
    if len({part.kind for part in parts}) < len(parts):
        raise SketchExplainError(f"{culprit} two parts of one kind")
    for part in parts:
        if not part.fits(blank.sketch):
            raise SketchExplainError(f"{culprit} {part!r} for a sketch of {blank.sketch.stroke_count} strokes")
        if not all(np.isfinite(value).all() for value in vars(part).values() if isinstance(value, np.ndarray)):
            raise SketchExplainError(f"{culprit} NaN or infinity in its {type(part).__name__}")
    notes = [piece for piece in pieces if isinstance(piece, str)] + [note for part in parts for note in part.notes()]
    details = {key: value for piece in pieces if isinstance(piece, dict) for key, value in piece.items()}
    return replace(blank, parts=parts, notes=tuple(notes), details=details)
