"""A linear layer that is quick on any CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

MANY_ROWS = 256
# oneDNN compiles a kernel for each number of rows that it meets, and is quickest on runs of this many.
ROW_MULTIPLE = 32


def has_quick_convolutions() -> bool:
    """Whether torch has oneDNN's kernels for x86. Without them, as on Apple Silicon, a convolution is far slower."""
    has_onednn = torch.backends.mkldnn.is_available() and bool(torch.backends.mkldnn.enabled)
    return has_onednn and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`functional.linear` for [rows, features]."""
    if len(x) < MANY_ROWS or not x.is_cpu or torch.is_autocast_enabled("cpu") or not has_quick_convolutions():
        return functional.linear(x, weight, bias)
    frozen = not any(each is not None and each.requires_grad for each in (weight, bias))
    return _Frozen.apply(x, weight, bias) if frozen and x.requires_grad else _as_convolution(x, weight, bias)


class _Frozen(torch.autograd.Function):
    """A convolution keeps its input for the backward pass even if its weights need no gradient. This does not."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(weight)
        return _as_convolution(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _as_convolution(gradient.contiguous(), ctx.saved_tensors[0].T, None), None, None


def _as_convolution(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    # As a 1x1 convolution the product goes to oneDNN, up to twice as fast as the BLAS behind `linear`.
    images = x.view(-1, 1, len(x) if len(x) % ROW_MULTIPLE else ROW_MULTIPLE, x.shape[1]).permute(0, 3, 1, 2)
    return functional.conv2d(images, weight[:, :, None, None], bias).permute(0, 2, 3, 1).flatten(0, 2)
