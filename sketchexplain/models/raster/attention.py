"""The attention weights of any vision transformer, read from its softmax operations."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.watching import Operation, watching_operations


def is_attention(operation: Operation) -> bool:
    """Whether it is a softmax over pairs of tokens. Only torch's `MATH` attention kernel runs one."""
    shape = operation.output.shape
    return operation.name in ("softmax", "safe_softmax") and len(shape) >= 3 and shape[-1] == shape[-2] > 1


def attention_weights(run: Callable[[Tensor], Tensor], pictures: Tensor) -> Tensor:
    """[pictures, layers, heads, tokens, tokens], for a network in which every layer attends over all the tokens."""
    layers: list[Tensor] = []

    def note(operation: Operation) -> None:
        if is_attention(operation):
            layers.append(operation.output)

    with torch.inference_mode(False), torch.no_grad(), sdpa_kernel(SDPBackend.MATH), watching_operations(note):
        run(pictures)
    shapes = {weights.shape for weights in layers}
    in_windows = any(len(shape) > 4 or (len(shape) == 4 and shape[0] != len(pictures)) for shape in shapes)
    if len(shapes) != 1 or in_windows:
        raise SketchExplainError("the network's layers do not each attend over all the patches of a picture")
    tokens = layers[0].shape[-1]
    return torch.stack([weights.reshape(len(pictures), -1, tokens, tokens) for weights in layers], dim=1).float()
