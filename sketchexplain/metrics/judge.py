"""Choosing the model that judges another's explanations."""

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import class_numbers
from sketchexplain.models.acceptance import acceptable
from sketchexplain.models.batching import all_logits
from sketchexplain.models.loading import BUNDLED_PREFIX, DEFAULT_RASTER_MODEL, as_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.seen import record_of, weights_digest
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.sketchset import SketchSet

_DEFAULT_JUDGES = [BUNDLED_PREFIX + DEFAULT_RASTER_MODEL, BUNDLED_PREFIX + "quickdraw30-bagnet"]
_ROUNDING = 0.02  # what half precision or an export may change a logit by


def judge_for(model: Classifier, wanted: Classifier | PathLike | None) -> Classifier:
    """A model that is neither `model` nor one of its teachers, whose mistakes it would share, whatever their names."""
    for candidate in _DEFAULT_JUDGES if wanted is None else [wanted]:
        judge = as_model(candidate)
        if _is_teacher(judge, model) or _is_same_model(judge, model):
            continue
        if max(class_numbers(list(model.classes), judge.classes)) < 0:
            raise SketchExplainError(f"the judge {judge.info.name} knows no class of {model.info.name}; give --judge")
        return judge
    raise SketchExplainError(
        f"{model.info.name} cannot judge itself, nor can its teacher judge it; choose another --judge"
    )


def _is_teacher(judge: Classifier, model: Classifier) -> bool:
    if teachers := record_of(model).teachers:
        return weights_digest(judge) in teachers
    return judge.info.name == model.info.training.get("teacher")  # all that an older folder may still know


def _is_same_model(one: Classifier, other: Classifier) -> bool:
    digests = weights_digest(one), weights_digest(other)
    if None not in digests:
        return digests[0] == digests[1]
    if one is other or list(one.classes) != list(other.classes):
        return one is other
    # A black box shows no weights, so it is known by its answers.
    probes = SketchSet.of(examples())
    probes = probes[acceptable(one, probes, lambda error: None) & acceptable(other, probes, lambda error: None)]
    difference = all_logits(one, probes) - all_logits(other, probes)
    return len(probes) > 0 and bool(np.ptp(difference, axis=1).max() < 2 * _ROUNDING)
