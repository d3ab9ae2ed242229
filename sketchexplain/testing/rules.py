"""What the conformance checks share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sketchexplain.models.protocols import Classifier, NetworkModel
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.sketch import Sketch

_HOOK_TABLES = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def require(condition: object, rule: str) -> None:
    if not condition:
        raise AssertionError(rule)


def require_json(value: Any, what: str) -> None:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise AssertionError(f"{what} must be plain JSON, without NaN ({error})") from None


@contextmanager
def leaving_unchanged(model: Classifier, when: str = "") -> Iterator[None]:
    before = _state(model)
    yield
    require(_state(model) == before, f"the model must be left as it was {when}".strip())


def _state(model: Classifier) -> list[Any]:
    if not isinstance(model, NetworkModel):
        return []
    network = model.network
    return [
        [(module.training, [len(getattr(module, kind)) for kind in _HOOK_TABLES]) for module in network.modules()],
        [(weight.requires_grad, weight.grad is None) for weight in network.parameters()],
        [float(value.cpu().double().sum()) for value in network.state_dict().values()],
    ]


def awkward_sketches() -> list[Sketch]:
    """An ordinary sketch, a dot and a single stroke."""
    return [examples()[2], Sketch.from_drawing([[[3], [4]]]), Sketch.from_drawing([[[0, 5, 9], [0, 7, 1]]])]


def practice_sketches(per_class: int) -> list[Sketch]:
    """A labelled data set that needs no download: the examples, each stretched and sheared in many ways."""
    rng = np.random.default_rng(0)
    sketches = []
    for example in examples():
        for number in range(1, per_class + 1):
            warp = np.eye(2) + rng.normal(0, 0.1, (2, 2))
            strokes = [stroke @ warp + rng.normal(0, 0.02, 2) for stroke in example.strokes]
            sketches.append(Sketch.from_strokes(strokes, example.label, f"{example.source}:{number}"))
    return sketches
