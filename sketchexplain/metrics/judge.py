"""Choosing the model that judges another's explanations."""

import torch

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import class_numbers
from sketchexplain.models.loading import DEFAULT_RASTER_MODEL, as_model
from sketchexplain.models.protocols import Classifier, NetworkModel

_SECOND_JUDGE = "quickdraw30-bagnet"


def judge_for(model: Classifier, wanted: Classifier | PathLike | None) -> Classifier:
    """A model that is neither `model` nor its teacher, whose own mistakes it would share."""
    teacher = model.info.training.get("teacher")
    for candidate in [DEFAULT_RASTER_MODEL, _SECOND_JUDGE] if wanted is None else [wanted]:
        judge = as_model(candidate)
        if judge.info.name != teacher and not _same_weights(judge, model):
            if max(class_numbers(list(model.classes), judge.classes)) < 0:
                raise SketchExplainError(
                    f"the judge {judge.info.name} knows no class of {model.info.name}; give --judge"
                )
            return judge
    raise SketchExplainError(
        f"{model.info.name} cannot judge itself, nor can its teacher judge it; choose another --judge"
    )


def _same_weights(one: Classifier, other: Classifier) -> bool:
    if not (isinstance(one, NetworkModel) and isinstance(other, NetworkModel)):
        return one is other
    pairs = zip(one.network.parameters(), other.network.parameters(), strict=False)
    return all(torch.equal(a.cpu().half(), b.cpu().half()) for a, b in pairs)
