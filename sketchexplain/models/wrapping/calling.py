"""Finding out how a model wants to be called, by trying it once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any

import torch
from torch import Tensor, nn

from sketchexplain.common.device import evaluating
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.stopping import stop_point
from sketchexplain.models.batching import in_fixed_batches
from sketchexplain.models.wrapping.forms import Held
from sketchexplain.models.wrapping.outputs import Output, ScoreReader, WrongOutput

# Turns our tensors, which have the batch first, into the arguments of the model.
Arrangement = Callable[..., tuple[Any, ...]]

# What a model raises when it is given an input that it was not made for.
_MODEL_ERRORS = (RuntimeError, ValueError, TypeError, LookupError, AssertionError, AttributeError, torch.jit.Error)


class ModelFailed(SketchExplainError):
    """A user's model cannot be used on some input."""


@contextmanager
def blaming(name: str, given: str) -> Iterator[None]:
    """Turns what a user's model raises into an error that names the model, and what it was `given`."""
    try:
        yield
    except WrongOutput as error:
        raise WrongOutput(f"{name} {error}") from None
    except SketchExplainError:
        raise
    except _MODEL_ERRORS as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        cause = lines[-1] if "TorchScript" in lines[0] else lines[0]
        raise ModelFailed(f"{name} fails on the input that these settings describe, {given}: {cause}") from error


@dataclass(frozen=True)
class Caller:
    """A user's model as a function from tensors, with the batch first, to logits [batch, classes]."""

    name: str
    network: nn.Module
    arrange: Arrangement
    reader: ScoreReader
    fixed_batch: int | None = None

    def __call__(self, *inputs: Tensor) -> Tensor:
        stop_point()
        with blaming(self.name, f"of shape {list(inputs[0].shape)}"):
            return in_fixed_batches(self._logits, self.fixed_batch, *inputs)

    def result(self, values: Tensor, *others: Tensor) -> Any:
        """What the model itself returns."""
        weights = chain(self.network.parameters(), self.network.buffers())
        like = next((weight for weight in weights if weight.is_floating_point()), values)
        return self.network(*self.arrange(values.to(like.device, like.dtype), *others))

    def _logits(self, *inputs: Tensor) -> Tensor:
        return self.reader.logits(lambda: self.result(*inputs), len(inputs[0]))


@torch.no_grad()
def working_caller(
    held: Held,
    classes: Sequence[str],
    arrangements: Sequence[Arrangement],
    trial: Sequence[Tensor],
    output: Output | None,
) -> Caller:
    """The first way to call the model that gives sound scores for the batch `trial`; else the most telling failure."""
    if held.has_no_values:
        return Caller(held.name, held.modules[0], arrangements[0], ScoreReader(tuple(classes)))
    failures: list[SketchExplainError] = []
    for fixed_batch, network, arrange in product(_batch_sizes(held), held.modules, arrangements):
        caller = Caller(held.name, network, arrange, ScoreReader(tuple(classes)), fixed_batch)
        try:
            with evaluating(network):
                _check_scores(caller, trial)
                return replace(caller, reader=_suited_reader(caller, trial, output, held.is_torch))
        except (ModelFailed, WrongOutput) as failure:
            failures.append(failure)
    raise next((failure for failure in failures if isinstance(failure, WrongOutput)), failures[0])


def _batch_sizes(held: Held) -> list[int | None]:
    """Any size is best. A model with a `squeeze()` may fail on a lone sketch, and others take nothing else."""
    if held.input_shape and held.input_shape[0]:
        return [None, held.input_shape[0]]
    is_scripted = isinstance(held.modules[0], torch.jit.ScriptModule)  # tracing may fix the example's size
    return [None, 8, 1, 2, 4] if is_scripted else [None, 8, 1]


def _check_scores(caller: Caller, trial: Sequence[Tensor]) -> None:
    alone = caller(*(each[-1:] for each in trial))
    together = caller(*trial)
    check_repeatable(caller.name, together, caller(*trial))
    if not _nearly_equal(alone, together[-1:]):
        raise ModelFailed(f"{caller.name}'s scores for a sketch depend on the other sketches of the batch")


def check_repeatable(name: str, first: Tensor, second: Tensor) -> None:
    """Two runs on the same sketches must give the same scores, or an explanation would be noise."""
    if first.isnan().any() or first.isposinf().any():
        raise SketchExplainError(f"{name} returns NaN or infinity for the example sketches")
    if not _nearly_equal(first, second):
        raise SketchExplainError(
            f"{name} gives other scores each time for the same input. Is dropout still on? Call eval() before "
            "tracing or exporting, and give functional.dropout the argument training=self.training"
        )


def _nearly_equal(one: Tensor, other: Tensor) -> bool:
    """Leaves room for half precision and for quantised layers."""
    one, other = one.nan_to_num(neginf=0), other.nan_to_num(neginf=0)
    return bool((one - other).abs().max() <= 0.05 * other.abs().max() + 1e-4)


def _suited_reader(caller: Caller, trial: Sequence[Tensor], output: Output | None, is_torch: bool) -> ScoreReader:
    count = caller.fixed_batch or len(trial[0])
    rows = torch.arange(count).clamp(max=len(trial[0]) - 1)
    return caller.reader.suited_to(lambda: caller.result(*(each[rows] for each in trial)), count, output, is_torch)


def succeeds(attempt: Callable[[], object]) -> bool:
    """Whether a trial of some ability ends without an error."""
    try:
        attempt()
    except _MODEL_ERRORS:
        return False
    return True


@torch.enable_grad()
def passes_gradients(function: Callable[[Tensor], Tensor], point: Tensor) -> bool:
    """Whether logits have a gradient in `point`. It is lost in `no_grad`, in NumPy, and in rounding."""
    point = point.detach().requires_grad_()
    try:
        logits = function(point)
        (gradient,) = torch.autograd.grad(logits.amax(1).sum(), point)
    except _MODEL_ERRORS:
        return False
    # A network whose head is still all zeros gives every sketch the same scores, and rightly has no gradient.
    is_constant = bool((logits == logits[:1]).all())
    return bool(gradient.isfinite().all()) and (bool(gradient.any()) or is_constant)
