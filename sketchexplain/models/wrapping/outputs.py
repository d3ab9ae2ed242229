"""Whatever a model returns, as bare logits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.watching import Operation, watching_operations

Output = Literal["logits", "softmax", "sigmoid"]
_ENDINGS = ("softmax", "log_softmax", "sigmoid")
_SIGMOID_LIMIT = 1e-7
_KEYS_OF_SCORES = ("logits", "out", "output", "scores", "probs", "probabilities", "predictions")


class WrongOutput(SketchExplainError):
    """A model ran, but returned no scores for the classes named."""


@dataclass(frozen=True)
class ScoreReader:
    """Finds the class scores in a model's result, and undoes a final softmax or sigmoid.

    Where torch computes that last step, its input is taken, so the gradients are those of the bare logits too:
    `ending` is then the step's number among the model's softmaxes and sigmoids. Otherwise `output` says which
    function to invert, and `least_probability` stands in for a probability of 0.
    """

    classes: tuple[str, ...]
    output: Output = "logits"
    ending: int | None = None
    least_probability: float = 1e-6

    def logits(self, run: Callable[[], Any], count: int) -> Tensor:
        """[count, classes], from `run()`, which calls the model on `count` sketches."""
        if self.ending is None:
            scores = self._inverted(self.scores_in(run(), count))
        else:
            _, operations = self._watched(run, count)
            scores = _endings(operations)[self.ending].inputs[0].reshape(count, -1).float()
        if scores.shape[1] == 1:  # one logit, for the second of two classes
            return torch.cat([-scores, scores], dim=1) / 2
        return scores

    def scores_in(self, result: Any, count: int) -> Tensor:
        """The first array in `result` with a score for each class, or one for two classes: [count, classes or 1]."""
        arrays = list(_arrays_in(result, self.classes))
        matching = [array for array in arrays if _has_shape(array, count, len(self.classes))]
        if not matching and len(self.classes) == 2:
            matching = [array for array in arrays if _has_shape(array, count, 1) and array.is_floating_point()]
        if not matching:
            found = " and ".join(str(list(array.shape)) for array in arrays) or f"a {type(result).__name__}"
            raise WrongOutput(
                f"must return [batch, {len(self.classes)}] scores, one for each class named, "
                f"but gave {found} for a batch of {count}"
            )
        return matching[0].reshape(count, -1).float()

    def suited_to(self, run: Callable[[], Any], count: int, output: Output | None, is_torch: bool) -> "ScoreReader":
        """The reader for the model that `run()` calls. `output` is what the user says that it returns, if anything."""
        if output not in (None, *get_args(Output)):
            raise SketchExplainError(f"output must be 'logits', 'softmax' or 'sigmoid', not {output!r}")
        if output == "logits":
            return self
        result, operations = self._watched(run, count) if is_torch else (run(), [])
        scores = self.scores_in(result, count)
        for number, operation in enumerate(_endings(operations)):
            if _leads_to(operation, scores):
                return replace(self, ending=number)
        # An untrained network's logits may well lie between 0 and 1, so in torch a sigmoid must have been seen.
        may_be_sigmoid = not is_torch or any(operation.name in ("exp", "sigmoid") for operation in operations)
        least = min([self.least_probability, *scores[scores > 0].tolist()])
        return replace(self, output=output or _kind_of(scores, may_be_sigmoid), least_probability=least)

    def _inverted(self, scores: Tensor) -> Tensor:
        if self.output == "softmax":
            return torch.where(scores > 0, scores, self.least_probability).log()
        if self.output == "sigmoid":
            return scores.clamp(1e-30, 1 - _SIGMOID_LIMIT).logit()
        return scores

    def _watched(self, run: Callable[[], Any], count: int) -> tuple[Any, list[Operation]]:
        """The result, and the operations whose output has the shape of scores."""
        operations: list[Operation] = []
        widths = (len(self.classes), 1) if len(self.classes) == 2 else (len(self.classes),)

        def note(operation: Operation) -> None:
            if any(_has_shape(operation.output, count, width) for width in widths):
                operations.append(operation)

        with watching_operations(note):
            return run(), operations


def _endings(operations: list[Operation]) -> list[Operation]:
    """The softmaxes and sigmoids whose input is still there."""
    return [operation for operation in operations if operation.name in _ENDINGS and not operation.in_place]


def _leads_to(operation: Operation, scores: Tensor) -> bool:
    """Whether the scores are the operation's output, or its logarithm or exponential."""
    given = operation.output.float().reshape(len(scores), -1)
    forms = (given, given.log(), given.exp())
    return given.shape == scores.shape and any(torch.allclose(form, scores, rtol=1e-2, atol=0) for form in forms)


def _kind_of(scores: Tensor, may_be_sigmoid: bool) -> Output:
    """Judged by the values alone. Log-probabilities are logits already."""
    if scores.min() < 0 or scores.max() > 1 + 1e-3:
        return "logits"
    if scores.shape[1] > 1 and (scores.sum(1) - 1).abs().max() < 1e-2:
        return "softmax"
    return "sigmoid" if may_be_sigmoid else "logits"


def _has_shape(array: Tensor, count: int, width: int) -> bool:
    """Dimensions of 1 do not count: models squeeze them away, or leave them in."""
    return [size for size in array.shape if size != 1] == [size for size in (count, width) if size != 1]


def _arrays_in(result: Any, classes: Sequence[str]) -> Iterator[Tensor]:
    """The arrays in a tuple, a dict or an object, those with the usual names of scores first."""
    if isinstance(result, Tensor):
        yield result
    elif hasattr(result, "logits"):
        yield from _arrays_in(result.logits, classes)
    elif isinstance(result, Mapping):
        for key in dict.fromkeys([*(key for key in _KEYS_OF_SCORES if key in result), *result]):
            yield from _arrays_in(result[key], classes)
    elif isinstance(result, tuple) or _is_list_of_batches(result):
        for member in result:
            yield from _arrays_in(member, classes)
    elif isinstance(result, list) and result and isinstance(result[0], Mapping):
        yield from _arrays_in([_row_of(scores, classes) for scores in result], classes)
    elif isinstance(result, list | float) or hasattr(result, "__array__"):
        array = np.array(result)
        if array.dtype.kind in "fiub":
            yield torch.from_numpy(array)


def _is_list_of_batches(result: Any) -> bool:
    """As against a list with a row of scores for each sketch."""
    if not isinstance(result, list):
        return False
    dimensions = [getattr(member, "ndim", 0) for member in result]
    return max(dimensions, default=0) > 1


def _row_of(scores: Mapping[Any, float], classes: Sequence[str]) -> list[float]:
    """One sketch's scores, from a dict whose keys are class names or class numbers."""
    keys = classes if set(classes) == set(scores) else range(len(scores))
    return [scores[key] for key in keys]
