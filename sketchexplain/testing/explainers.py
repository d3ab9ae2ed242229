"""Checks for explainers and their parts."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sketchexplain.common.files import PathLike
from sketchexplain.explanations.explanation import Explanation, load_explanation
from sketchexplain.explanations.parts.part import Part
from sketchexplain.methods.explaining import explain
from sketchexplain.methods.suitability import Method, find_explainer
from sketchexplain.models.loading import as_model, default_model
from sketchexplain.models.protocols import Classifier, NetworkModel
from sketchexplain.registry import installed
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.testing.rules import awkward_sketches, leaving_unchanged, require, require_json


def check_explainer(
    method: Method, model: Classifier | PathLike | None = None, *, tolerance: float = 1e-2, **options: Any
) -> None:
    """Checks that a method takes a dot and a single stroke, repeats under one seed, ignores its batch, `no_grad` and
    the model's mode, leaves the model as it was even after an error, and gives results that save and load.

    `tolerance` is the share of its largest value by which a result may change with its batch. Give a method
    that optimises few steps: long runs amplify rounding.
    """
    explainer = find_explainer(method, options)
    classifier = default_model(method=explainer) if model is None else as_model(model)
    sketches = awkward_sketches()

    def run(inputs: Sequence[Sketch]) -> list[Explanation]:
        return explain(inputs, explainer, classifier, seed=1)

    together = run(sketches)
    with torch.inference_mode():
        (alone,) = run(sketches[:1])
    require(_same(alone, together[0], tolerance), "a result must not depend on its batch or on no_grad")
    if isinstance(classifier, NetworkModel):
        with _in_training(classifier.network):
            with leaving_unchanged(classifier):
                (again,) = run(sketches[:1])
            require(_same(again, alone, 1e-4), "a seed must give one result, in any model mode")
            with (
                leaving_unchanged(classifier, "after an error"),
                suppress(_Planted),
                _failing_on_second_call(classifier.network),
            ):
                run(sketches[:1])
    for explanation in together:
        _check_saving(explanation)


def check_part(part: Part, sketch: Sketch) -> None:
    """Checks that a part which describes `sketch` is registered, saves and loads, is drawn, shows in the page, and
    converts to scores that fit the sketch, if it converts at all.
    """
    require(part.fits(sketch), "the part must fit its sketch")
    is_offered = type(part) in installed().all("parts")
    require(is_offered, "an installed plugin must offer the part's class through sketchexplain_parts")
    explanation = Explanation("check", sketch, "class", (part,), (), "class", "class", 1.0, "model", None, {}, 0)
    _check_saving(explanation)
    require_json(explanation.view(), "a part's view")
    within_frame = np.asarray(part.panel(sketch, 64).finish())[1:-1, 1:-1]
    require(np.ptp(within_frame), "the part's panel must show something")
    scores = part.attribution(sketch)
    require(scores is None or scores.fits(sketch), "the part's attribution must fit the sketch")


def _check_saving(explanation: Explanation) -> None:
    require_json(explanation.summary(), "a result's summary")
    with tempfile.TemporaryDirectory() as folder:
        *pictures, result = explanation.save(Path(folder, "result"))
        require(pictures, "a result must have a picture")
        require(_same(load_explanation(result), explanation, 0), "a saved result must load unchanged")


def _same(one: Explanation, other: Explanation, tolerance: float) -> bool:
    first, second = _arrays(one), _arrays(other)
    if [array.shape for array in first] != [array.shape for array in second]:
        return False
    return all(
        np.allclose(ours, theirs, rtol=0, atol=tolerance * (np.abs(ours).max(initial=0) + 1e-4))
        for ours, theirs in zip(first, second, strict=True)
    )


def _arrays(explanation: Explanation) -> list[np.ndarray]:
    return [value for part in explanation.parts for value in vars(part).values() if isinstance(value, np.ndarray)]


@contextmanager
def _in_training(network: torch.nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in network.modules()}
    flags = {weight: weight.requires_grad for weight in network.parameters()}
    network.train().requires_grad_(True)
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode
        for weight, flag in flags.items():
            weight.requires_grad_(flag)


class _Planted(Exception):
    pass


@contextmanager
def _failing_on_second_call(network: torch.nn.Module) -> Iterator[None]:
    """The first call is the prediction that precedes every method; the second is the method's own."""
    calls: list[None] = []

    def fail(*_: Any) -> None:
        calls.append(None)
        if len(calls) > 1:
            raise _Planted

    with list(network.modules())[-1].register_forward_pre_hook(fail):
        yield
