"""Reading one layer's output while a network runs, and running the network with that output replaced.

A layer is a module, reached by a forward hook, or else one operation, such as a `torch.relu` or a step of a scripted
network. In both, `run` maps the network's inputs to its logits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge, get_gradient_edge

from sketchexplain.common.watching import Operation, watching, watching_operations

Run = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class ModuleTap:
    """The output of a module's `call`-th run, counted from 0."""

    module: nn.Module
    call: int

    @torch.no_grad()
    def read(self, run: Run, inputs: Tensor) -> Tensor:
        outputs: list[Tensor] = []
        # Copies, here and below, because an in-place ReLU may follow.
        self.run_with(run, inputs, lambda output: outputs.append(output.clone()))
        return outputs[0]

    def logits_with(self, run: Run, inputs: Tensor, replacement: Tensor) -> Tensor:
        return self.run_with(
            run, inputs, lambda output: replacement.to(output).clone(memory_format=torch.contiguous_format)
        )

    def run_with(self, run: Run, inputs: Tensor, at_output: Callable[[Tensor], Tensor | None]) -> Tensor:
        """The logits. `at_output` is shown the output, and may return another in its place."""
        calls = count()
        with watching([self.module], lambda _, __, output: at_output(output) if next(calls) == self.call else None):
            return run(inputs)


@dataclass(frozen=True)
class OperationTap:
    """The output of the `call`-th operation of this name and shape, counted from 0. The shape omits the batch."""

    name: str
    shape: tuple[int, ...]
    call: int

    @torch.no_grad()
    def read(self, run: Run, inputs: Tensor) -> Tensor:
        outputs: list[Tensor] = []
        with watching_operations(self.hook(lambda output: outputs.append(output.clone()))):
            run(inputs)
        return outputs[0]

    def logits_with(self, run: Run, inputs: Tensor, replacement: Tensor) -> Tensor:
        if replacement.requires_grad and torch.is_grad_enabled():
            return _ThroughOperation.apply(replacement, self, run, inputs)
        with watching_operations(self.hook(lambda output: output.copy_(replacement))):
            return run(inputs)

    def hook(self, at_output: Callable[[Tensor], object]) -> Callable[[Operation], None]:
        """A hook for `watching_operations` that calls `at_output` at this operation only."""
        calls = count()

        def note(operation: Operation) -> None:
            if (operation.name, operation.output.shape[1:]) == (self.name, self.shape) and next(calls) == self.call:
                at_output(operation.output)

        return note


class _ThroughOperation(torch.autograd.Function):
    """Logits that are differentiable in the replacement of an operation's output.

    Operations are watched below autograd, which therefore does not see the replacement. It does work out the gradient
    at the operation's output, and that is the gradient wanted.
    """

    @staticmethod
    def forward(context: Any, replacement: Tensor, tap: OperationTap, run: Run, inputs: Tensor) -> Tensor:
        replaced: list[Tensor] = []
        edges: list[GradientEdge] = []
        replace = tap.hook(lambda output: replaced.append(output.copy_(replacement)))

        def note(operation: Operation) -> None:
            # By the next operation autograd has recorded ours, and has not yet recorded an in-place change to it.
            if replaced and not edges:
                edges.append(get_gradient_edge(replaced[0]))
            replace(operation)

        with torch.enable_grad(), watching_operations(note):
            context.logits = run(inputs.detach().requires_grad_())
        context.edge = edges[0]
        return context.logits.detach()

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, None, None, None]:
        (gradient,) = torch.autograd.grad(context.logits, [context.edge], outer, retain_graph=True, allow_unused=True)
        return gradient, None, None, None
