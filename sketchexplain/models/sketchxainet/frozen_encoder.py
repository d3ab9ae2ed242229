"""The encoder for a few tokens and fixed weights, with its gradient written out. Tests hold it equal to autograd's.

One sketch's inversion waits on bookkeeping and on reading the weights, not on arithmetic. So this takes few
operations, and each product is a batch of slices, by head or by hidden unit, which threads can read side by side.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from sketchexplain.models.sketchxainet.packing import Packing, own_sequence_mask
from sketchexplain.models.sketchxainet.transformer import Block, Probe

FEW_TOKENS = 100
# A step's output, and the function that takes the output's gradient to the input's.
Step = tuple[Tensor, Callable[[Tensor], Tensor]]
_gelu_backward = torch.ops.aten.gelu_backward.default
_norm_backward = torch.ops.aten.native_layer_norm_backward.default
_softmax_backward = torch.ops.aten._softmax_backward_data.default


class FrozenEncoder:
    def __init__(self, blocks: Iterable[Any], packing: Packing) -> None:
        self.blocks = [_FrozenBlock(block) for block in blocks]
        leads = torch.zeros_like(packing.rows).index_fill_(0, packing.leading_rows, 1)
        self.own_sequence = own_sequence_mask(leads.cumsum(0))

    def __call__(self, x: Tensor, packing: Packing, probe: Probe) -> Tensor:
        bias = self.own_sequence if probe.key_bias is None else self.own_sequence + probe.key_bias
        return _Encode.apply(x, self.blocks, bias).index_select(0, packing.leading_rows)


class _Encode(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, blocks: list["_FrozenBlock"], bias: Tensor) -> Tensor:
        ctx.backs = []
        with torch.inference_mode():
            for block in blocks:
                x, attention_back = block.attention(x, bias)
                x, mlp_back = block.mlp(x)
                ctx.backs += [attention_back, mlp_back]
        return x.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        with torch.inference_mode():
            for back in reversed(ctx.backs):
                gradient = back(gradient)
        return gradient.clone(), None, None


class _Branch:
    """A residual branch's ends: a norm and a layer into [slices, tokens, size], and a layer back out of slices."""

    def __init__(self, norm: nn.LayerNorm, into: nn.Linear, out: nn.Linear, size: int) -> None:
        self.shape, self.affine, self.epsilon = norm.normalized_shape, (norm.weight, norm.bias), norm.eps
        self.into_back, self.out_back = into.weight.unflatten(0, (-1, size)), out.weight.T.unflatten(0, (-1, size)).mT
        self.into, self.out = self.into_back.mT, self.out_back.mT
        self.into_bias, self.out_bias = into.bias.view(-1, 1, size), out.bias
        self.into_slices, self.out_slices = len(self.into), len(self.out)

    def around(self, x: Tensor, middle: Callable[[Tensor], Step]) -> Step:
        normed, *moments = torch.native_layer_norm(x, self.shape, *self.affine, self.epsilon)
        sliced, middle_back = middle(self.into_bias.baddbmm(normed.expand(self.into_slices, -1, -1), self.into))

        def back(gradient: Tensor) -> Tensor:
            inner = middle_back(gradient.expand(self.out_slices, -1, -1).bmm(self.out_back)).bmm(self.into_back).sum(0)
            return _norm_backward(inner, x, self.shape, *moments, *self.affine, (True, False, False))[0].add_(gradient)

        return sliced.bmm(self.out).sum(0).add_(self.out_bias).add_(x), back


class _FrozenBlock:
    def __init__(self, block: Block) -> None:
        hidden = block.fc1.out_features
        self.heads = _Branch(block.norm1, block.qkv, block.proj, block.proj.in_features // block.heads)
        self.units = _Branch(block.norm2, block.fc1, block.fc2, hidden // math.gcd(hidden, 4))

    def attention(self, x: Tensor, bias: Tensor) -> Step:
        return self.heads.around(x, lambda qkv: _attend(qkv, bias))

    def mlp(self, x: Tensor) -> Step:
        return self.units.around(x, _gelu)


def _gelu(x: Tensor) -> Step:
    turned = x.mT  # a contiguous tensor would go to oneDNN, whose set-up takes longer than the work
    return functional.gelu(turned).mT, lambda gradient: _gelu_backward(gradient.mT, turned).mT


def _attend(qkv: Tensor, bias: Tensor) -> Step:
    query, key, value = qkv.chunk(3)
    scale = qkv.shape[2] ** -0.5
    weights = bias.baddbmm(query, key.mT, alpha=scale).softmax(-1)

    def back(gradient: Tensor) -> Tensor:
        scores = _softmax_backward(gradient.bmm(value.mT), weights, -1, weights.dtype).mul_(scale)
        return torch.cat([scores.bmm(key), scores.mT.bmm(query), weights.mT.bmm(gradient)])

    return weights.bmm(value), back
