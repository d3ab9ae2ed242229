"""A layer's output as channels-first maps, whatever its own layout, and the way from them to the logits."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.watching import watching
from sketchexplain.models.feature_maps import FeatureMaps


def as_maps(output: Any, count: int, layer: str, channels_last: bool) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """A layer's output as [count, channels, side, side], and the function that undoes this.

    Pictures are square, so the two equal dimensions are the spatial ones.
    """
    shape = tuple(output.shape) if torch.is_tensor(output) else ()
    if len(shape) == 4 and shape[0] == count:
        if shape[1] == shape[2] and (channels_last or shape[2] != shape[3]):
            return output.permute(0, 3, 1, 2), lambda maps: maps.permute(0, 2, 3, 1)
        if shape[2] == shape[3]:
            return output, lambda maps: maps
    if len(shape) == 3 and shape[0] == count:
        side = math.isqrt(shape[1])
        leading, patches = output.split([shape[1] - side * side, side * side], dim=1)

        def as_tokens(maps: Tensor) -> Tensor:
            return torch.cat([leading.repeat(len(maps) // count, 1, 1), maps.flatten(2).mT], dim=1)

        return patches.mT.unflatten(2, (side, side)), as_tokens
    raise SketchExplainError(f"layer {layer!r} gives no feature maps; choose a convolutional or token layer")


def tap_layer(
    network: nn.Module, run: Callable[[Tensor], Tensor], ink: Tensor, layer: str, channels_last: bool
) -> FeatureMaps:
    """The maps of any named layer. If it runs more than once, its last run counts."""
    modules = dict(network.named_modules())
    if layer not in modules:
        raise unknown_name("layer", layer, filter(None, modules))
    outputs: list[Any] = []
    # Copies, here and below, because an in-place ReLU may follow.
    with (
        torch.no_grad(),
        watching([modules[layer]], lambda _, __, out: outputs.append(out.clone() if torch.is_tensor(out) else out)),
    ):
        run(ink)
    maps, restore = as_maps(outputs[-1] if outputs else None, len(ink), layer, channels_last)
    runs = len(outputs)

    def logits_from(changed: Tensor) -> Tensor:
        replacements = iter([*[None] * (runs - 1), restore(changed).clone(memory_format=torch.contiguous_format)])
        with watching([modules[layer]], lambda *_: next(replacements)):
            return run(ink.repeat(len(changed) // len(ink), 1, 1, 1))

    return FeatureMaps(layer, maps, logits_from, max(1, 16 // len(ink)))


def last_spatial_layer(network: nn.Module, run: Callable[[Tensor], Tensor], ink: Tensor) -> str:
    """The name of the last layer to give maps of more than one cell."""
    names = {module: name for name, module in network.named_modules() if name}
    found: list[str] = []

    def note(module: nn.Module, _: Any, output: Any) -> None:
        if torch.is_tensor(output) and output.ndim == 4 and output.shape[2] > 1:
            found.append(names[module])

    with torch.no_grad(), watching(names, note):
        run(ink[:1])
    if not found:
        raise SketchExplainError("the network has no layer with feature maps; name a token layer with --layer")
    return found[-1]
