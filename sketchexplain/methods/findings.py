"""Running a method on one batch, and checking what comes back."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import torch

from sketchexplain.common.device import seeded
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.explanations.explanation import COMMON_KEYS, Explanation
from sketchexplain.explanations.parts.part import Part
from sketchexplain.methods.explainer import Batch, Explainer
from sketchexplain.methods.question import source_classes
from sketchexplain.models.batching import all_probabilities
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

TRACED_NOTE = "The strokes were traced from a picture, so their order and directions are guesses."


class _Finding(NamedTuple):
    """What a method gave for one sketch, sorted by kind."""

    parts: list[Part]
    notes: list[str]
    details: dict[str, Any]


def explain_batch(
    sketches: SketchSet,
    explainer: Explainer,
    model: Classifier,
    target: np.ndarray | int | None,
    seed: int,
    against: np.ndarray | int | None = None,
) -> list[Explanation]:
    """Explains a batch of sketches that the model takes, for metrics and analyses that choose their own classes.

    `target` and `against` are places in `model.classes`: one for all, or [sketches]. With no target, the method's
    default is explained.
    """
    probabilities, work = looked_at(sketches, explainer, model)
    sources = source_classes(sketches, model, probabilities)
    targets = explainer.default_targets(sources, probabilities) if target is None else np.full_like(sources, target)
    rivals = None if against is None or not explainer.has_target else np.full_like(sources, against)
    return explanations_of(Batch(model, sketches, targets, sources, probabilities, seed, rivals, work), explainer)


@torch.inference_mode(False)
@torch.enable_grad()
def looked_at(sketches: SketchSet, explainer: Explainer, model: Classifier) -> tuple[np.ndarray, Any]:
    """The probabilities [sketches, classes], and whatever the method kept of the pass that gave them."""
    look = explainer.first_look(model, sketches)
    if look is None:
        return all_probabilities(model, sketches), None
    return look.logits.detach().float().softmax(1).cpu().numpy(), look.work


def explanations_of(batch: Batch, explainer: Explainer) -> list[Explanation]:
    if batch.against is None or explainer.contrasts:
        findings = _findings(batch, explainer)
    else:
        for_targets = _findings(replace(batch, against=None), explainer)
        for_rivals = _findings(replace(batch, targets=batch.against, against=None), explainer)
        findings = [
            _difference(*each, explainer.name) for each in zip(for_targets, for_rivals, batch.sketches, strict=True)
        ]
    labelled = batch.sketches.class_numbers(batch.model.classes) >= 0
    return [_explanation(batch, index, explainer, finding, labelled[index]) for index, finding in enumerate(findings)]


@torch.inference_mode(False)
@torch.enable_grad()
def _findings(batch: Batch, explainer: Explainer) -> list[_Finding]:
    with seeded(batch.seed):
        given = list(explainer.explain(batch))
    if len(given) != len(batch.sketches):
        raise SketchExplainError(f"{explainer.name} gave {len(given)} results for {len(batch.sketches)} sketches")
    return [_checked(each, sketch, explainer.name) for each, sketch in zip(given, batch.sketches, strict=True)]


def _checked(given: Any, sketch: Sketch, method: str) -> _Finding:
    culprit = f"{sketch.source}: {method} gave"
    pieces = list(given) if isinstance(given, list | tuple) else [given]
    parts = [piece for piece in pieces if isinstance(piece, Part)]
    if not parts or not all(isinstance(piece, Part | str | dict) for piece in pieces):
        raise SketchExplainError(f"{culprit} something other than parts, such as StrokeScores or Heatmap")
    if len({part.kind for part in parts}) < len(parts):
        raise SketchExplainError(f"{culprit} two parts of one kind")
    for part in parts:
        if not part.fits(sketch):
            raise SketchExplainError(f"{culprit} {part!r} for a sketch of {sketch.stroke_count} strokes")
        if not all(np.isfinite(value).all() for value in vars(part).values() if isinstance(value, np.ndarray)):
            raise SketchExplainError(f"{culprit} NaN or infinity in its {type(part).__name__}")
    notes = [piece for piece in pieces if isinstance(piece, str)]
    return _Finding(parts, notes, _details((piece for piece in pieces if isinstance(piece, dict)), culprit))


def _details(dicts: Iterable[dict[str, Any]], culprit: str) -> dict[str, Any]:
    """The extra JSON keys, as plain JSON values."""
    details = {key: value for each in dicts for key, value in each.items()}
    for key in details:
        if key in COMMON_KEYS:
            raise SketchExplainError(f"{culprit} the JSON key {key!r}, which every result has already; rename it")
    try:
        return json.loads(json.dumps(details, default=lambda array: array.tolist()))
    except (TypeError, AttributeError):
        raise SketchExplainError(f"{culprit} extra keys that JSON cannot hold: {details!r}") from None


def _difference(for_target: _Finding, for_rival: _Finding, sketch: Sketch, method: str) -> _Finding:
    """The scores for the target less those for the rival. Extra keys are dropped: they describe one class alone."""
    parts: list[Part] = []
    for our_part, their_part in zip(for_target.parts, for_rival.parts, strict=True):
        ours, theirs = our_part.attribution(sketch), their_part.attribution(sketch)
        if ours is not None and theirs is not None:
            parts.append(replace(ours, values=ours.values - theirs.values))
    if not parts:
        raise SketchExplainError(f"--against suits methods that score strokes or pixels, and {method} does not")
    return _Finding(parts, for_target.notes, {})


def _explanation(batch: Batch, index: int, explainer: Explainer, finding: _Finding, is_labelled: bool) -> Explanation:
    model, sketch, probabilities = batch.model, batch.sketches[index], batch.probabilities[index]
    notes = finding.notes + [note for part in finding.parts for note in part.notes()]
    if sketch.traced:
        notes.append(TRACED_NOTE)
    source, predicted = batch.source_classes[index], probabilities.argmax()
    return Explanation(
        method=explainer.name,
        sketch=sketch,
        target=model.classes[batch.targets[index]],
        parts=tuple(finding.parts),
        notes=tuple(notes),
        prediction=model.classes[predicted],
        source_class=model.classes[source],
        source_confidence=float(probabilities[source]),
        model=model.info.name,
        loss=model.info.training.get("loss"),
        options=asdict(explainer),
        seed=batch.seed,
        details=finding.details,
        against=None if batch.against is None else model.classes[batch.against[index]],
        has_target=explainer.has_target,
        prediction_confidence=float(probabilities[predicted]),
        right=bool(predicted == source) if is_labelled else None,
    )
