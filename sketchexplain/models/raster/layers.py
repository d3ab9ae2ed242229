"""The layers of any network that give feature maps, found by running it once, and the one that suits CAM."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.watching import Operation, hookable_layers, watching, watching_operations
from sketchexplain.models.batching import in_fixed_batches
from sketchexplain.models.feature_maps import FeatureMaps
from sketchexplain.models.raster.attention import is_attention
from sketchexplain.models.raster.grids import as_maps, token_grid
from sketchexplain.models.raster.taps import ModuleTap, OperationTap, Run

_MOST_LEADING_TOKENS = 8  # [CLS], a distillation token, registers
_PICTURES_PER_PASS = 16
_PASSING_THROUGH = (nn.Identity, nn.Dropout, nn.Dropout2d)


@dataclass
class _Step:
    """One operation of the trial run. `modules` are those that returned its output, the innermost first."""

    name: str
    tap: OperationTap
    output: Tensor
    is_attention: bool
    modules: list[str] = field(default_factory=list)


class Layers:
    """The layers of `network` that give maps or tokens, for the CAM methods.

    `run` maps pictures [count, channels, rows, columns] to logits, and is tried once on the pictures `trial`. A layer
    is named as its module is. An operation that is no module is named after the last layer with weights, as in
    `conv3+relu`. `fixed_batch` is the only batch size that the network takes, if there is one.
    """

    def __init__(
        self, network: nn.Module, run: Run, trial: Tensor, fixed_batch: int | None = None, channels_last: bool = False
    ) -> None:
        self.run, self.fixed_batch, self.channels_last = run, fixed_batch, channels_last
        record = _TrialRun(network, run, trial)
        self.taps: dict[str, ModuleTap | OperationTap] = {step.name: step.tap for step in record.steps}
        self.taps |= record.module_taps
        self.others = set(hookable_layers(network)) - set(self.taps)
        chosen = _cam_step(record.steps, trial)
        self.default = record.best_name(chosen) if chosen else None
        self.has_attention = any(step.is_attention for step in record.steps)
        self.is_convolutional = chosen is not None and chosen.tap.name != "layer_norm"

    def feature_maps(self, pictures: Tensor, layer: str | None = None, run: Run | None = None) -> FeatureMaps:
        """The maps of `layer`. By default that is the last convolution after its activation; see `_cam_step`.

        `run` replaces the one given at first, for a network that has other inputs besides the pictures.
        """
        name = layer or self.default
        if name is None:
            raise SketchExplainError("the network has no layer with feature maps; name a token layer with --layer")
        if name in self.others:
            raise SketchExplainError(f"layer {name!r} gives no feature maps; choose a convolutional or token layer")
        if name not in self.taps:
            raise unknown_name("layer", name, self.taps)
        tap, run = self.taps[name], run or self.run
        own_pass = None
        if isinstance(tap, ModuleTap) and not self.fixed_batch and torch.is_grad_enabled():
            output, own_pass = self._in_one_pass(tap, run, pictures)
        else:
            output = in_fixed_batches(partial(tap.read, run), self.fixed_batch, pictures)
        maps, restore = as_maps(output.float(), pictures.shape[2:], self.channels_last)

        def logits_from(changed: Tensor) -> Tensor:
            repeated = pictures.repeat(len(changed) // len(pictures), 1, 1, 1)
            return in_fixed_batches(partial(tap.logits_with, run), self.fixed_batch, repeated, restore(changed))

        return FeatureMaps(name, maps, logits_from, max(1, _PICTURES_PER_PASS // len(pictures)), own_pass=own_pass)

    def _in_one_pass(self, tap: ModuleTap, run: Run, pictures: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """The module's output, and with it what `FeatureMaps.differentiable` would run the network again for."""
        found: list[Tensor] = []

        def with_gradients(output: Tensor) -> Tensor:
            maps, restore = as_maps(output.detach().float(), pictures.shape[2:], self.channels_last)
            maps = maps.detach().requires_grad_()
            found.extend([output.detach(), maps])
            return restore(maps).to(output).clone()

        logits = tap.run_with(run, pictures, with_gradients)
        output, maps = found
        return output, (maps, logits)


class _TrialRun:
    """The operations and the modules that gave maps or tokens in one run of a network."""

    def __init__(self, network: nn.Module, run: Run, trial: Tensor) -> None:
        self.steps: list[_Step] = []
        self.module_taps: dict[str, ModuleTap] = {}
        self._count = len(trial)
        self._module_names = {layer: name for name, layer in hookable_layers(network).items()}
        self._weight_owners = {
            weight.data_ptr(): name.rpartition(".")[0] for name, weight in network.named_parameters()
        }
        self._last_owner = "input"
        self._module_calls: Counter[str] = Counter()
        self._operation_calls: Counter[tuple[str, tuple[int, ...]]] = Counter()
        self._name_uses: Counter[str] = Counter()
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            sdpa_kernel(SDPBackend.MATH),
            watching(self._module_names, self._note_module),
            watching_operations(self._note_operation),
        ):
            run(trial)

    def best_name(self, step: _Step) -> str:
        """That of the outermost module that gave the step's output and ran only once, or else the step's own."""
        single = [name for name in step.modules if self._module_calls[name] == 1]
        return single[-1] if single else step.name

    def _is_maps(self, output: Any) -> bool:
        return isinstance(output, Tensor) and output.ndim in (3, 4) and len(output) == self._count

    def _note_module(self, module: nn.Module, _: Any, output: Any) -> None:
        name = self._module_names[module]
        if self._is_maps(output):
            self.module_taps[name] = ModuleTap(module, self._module_calls[name])
            makers = [step for step in self.steps if step.output is output]
            if makers and not isinstance(module, _PASSING_THROUGH):
                makers[-1].modules.append(name)
        self._module_calls[name] += 1

    def _note_operation(self, operation: Operation) -> None:
        kind = (operation.name, tuple(operation.output.shape[1:]))
        tap = OperationTap(*kind, self._operation_calls[kind])
        self._operation_calls[kind] += 1
        addresses = [each.data_ptr() for each in operation.inputs if isinstance(each, Tensor)]
        owners = [self._weight_owners[address] for address in addresses if self._weight_owners.get(address)]
        if owners:
            self._last_owner = owners[0]
        if self._is_maps(operation.output) or is_attention(operation):
            name = self._last_owner if owners else f"{self._last_owner}+{operation.name}"
            self._name_uses[name] += 1
            if self._name_uses[name] > 1:
                name += f"#{self._name_uses[name]}"
            self.steps.append(_Step(name, tap, operation.output, is_attention(operation)))


def _cam_step(steps: list[_Step], trial: Tensor) -> _Step | None:
    """The last convolution with more than one cell, after its normalisation, shortcut and activation.

    In a transformer it is the normalised input of the last attention instead: after that, only [CLS] may be read.
    """
    last_maps = _after_last_convolution(steps)
    later = steps if last_maps is None else steps[last_maps + 1 :]
    attention = [place for place, step in enumerate(later) if step.is_attention]
    if attention:
        later = later[: attention[-1]]
    tokens = [step for step in later if step.tap.name == "layer_norm" and _is_grid(step.output, trial)]
    if tokens:
        return tokens[-1]
    return None if last_maps is None else steps[last_maps]


def _after_last_convolution(steps: list[_Step]) -> int | None:
    """The place of the last step whose maps have the rows and columns of the last convolution's."""
    cells, found = None, None
    for place, step in enumerate(steps):
        shape = step.output.shape
        if step.tap.name == "convolution" and len(shape) == 4 and shape[2] * shape[3] > 1:
            cells = shape[2:]
        if shape[2:] == cells and not step.is_attention:
            found = place
    return found


def _is_grid(tokens: Tensor, trial: Tensor) -> bool:
    if tokens.ndim == 4:
        return tokens.shape[1] * tokens.shape[2] > 1
    rows, columns = token_grid(tokens.shape[1], trial.shape[2:])
    return rows * columns > 1 and tokens.shape[1] - rows * columns <= _MOST_LEADING_TOKENS
