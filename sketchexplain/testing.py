"""Conformance checks for explainers: the ones that the built-in methods pass."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sketchexplain.common.files import PathLike
from sketchexplain.explanations.explanation import Explanation, load_explanation
from sketchexplain.methods.explaining import Method, default_model_for, explain, find_explainer
from sketchexplain.models.loading import as_model
from sketchexplain.models.protocols import Classifier, NetworkModel
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.sketch import Sketch


def check_explainer(
    method: Method, model: Classifier | PathLike | None = None, *, tolerance: float = 1e-2, **options: Any
) -> None:
    """Raises `AssertionError`, naming the broken rule, unless the method behaves as users expect.

    `tolerance` is the share of its largest value by which a result may change with its batch. Give a method
    that optimises few steps: long runs amplify rounding.
    """
    explainer = find_explainer(method, options)
    classifier = default_model_for(explainer) if model is None else as_model(model)
    sketches = [examples()[2], Sketch.from_drawing([[[3], [4]]]), Sketch.from_drawing([[[0, 5, 9], [0, 7, 1]]])]

    def run(inputs: Sequence[Sketch]) -> list[Explanation]:
        return explain(inputs, explainer, classifier, seed=1)

    together = run(sketches)
    with torch.inference_mode():
        alone = run(sketches[:1])
    _require(_same(alone[0], together[0], tolerance), "a result must not depend on its batch or on no_grad")
    if isinstance(classifier, NetworkModel):
        with _in_training(classifier.network):
            before = _state(classifier.network)
            _require(_same(run(sketches[:1])[0], alone[0], 1e-4), "a seed must give one result, in any model mode")
            _require(_state(classifier.network) == before, "the model must be left as it was")
            with suppress(_Planted), _failing_on_second_call(classifier.network):
                run(sketches[:1])
            _require(_state(classifier.network) == before, "the model must be left as it was after an error")
    with tempfile.TemporaryDirectory() as folder:
        for number, explanation in enumerate(together):
            json.dumps(explanation.summary(), allow_nan=False)
            *pictures, result = explanation.save(Path(folder, str(number)))
            _require(bool(pictures), "a result must have a picture")
            _require(_same(load_explanation(result), explanation, 0), "a saved result must load unchanged")


def _require(condition: bool, rule: str) -> None:
    if not condition:
        raise AssertionError(rule)


def _same(one: Explanation, other: Explanation, tolerance: float) -> bool:
    first, second = (
        [v for part in e.parts for v in vars(part).values() if isinstance(v, np.ndarray)] for e in (one, other)
    )
    return [a.shape for a in first] == [b.shape for b in second] and all(
        np.abs(a - b).max() <= tolerance * (np.abs(a).max() + 1e-4) for a, b in zip(first, second, strict=True)
    )


def _state(network: torch.nn.Module) -> list[Any]:
    hooks = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
    return [
        [(module.training, [len(getattr(module, kind)) for kind in hooks]) for module in network.modules()],
        [(weight.requires_grad, weight.grad is None) for weight in network.parameters()],
        [float(value.double().sum()) for value in network.state_dict().values()],
    ]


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
