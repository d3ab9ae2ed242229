"""The transformer for a few tokens and fixed weights, with its gradient written out. Tests hold it equal to autograd's.

Moving one sketch's strokes takes many small steps. Each waits on autograd's bookkeeping and on reading the weights, not
on arithmetic. So this takes few operations, and cuts each matrix product into slices, which threads read side by side.

Every layer here has a `forward`, which returns its output and whatever its `backward` needs, and a `backward`, which
takes the gradient of the output to that of the input.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from sketchexplain.models.sketchxainet.packing import Packing, own_sequence_mask
from sketchexplain.models.sketchxainet.transformer import Block, Probe

FEW_TOKENS = 100  # above this, the arithmetic takes the time and autograd is as quick
_MLP_SLICES = 4


class FrozenEncoder:
    """Stands in for a network's `blocks` on one batch. It gives first derivatives only, and none for the weights."""

    def __init__(self, blocks: Iterable[Any], packing: Packing) -> None:
        self.branches = [branch for block in blocks for branch in (_Attention(block), _Mlp(block))]
        leads = torch.zeros_like(packing.rows).index_fill_(0, packing.leading_rows, 1)
        self.own_sequence = own_sequence_mask(leads.cumsum(0))

    def __call__(self, tokens: Tensor, packing: Packing, probe: Probe) -> Tensor:
        """From all `tokens` [rows, width] to each sequence's [CLS]. They attend as one sequence, under a mask."""
        mask = self.own_sequence if probe.key_bias is None else self.own_sequence + probe.key_bias
        return _Encode.apply(tokens, self.branches, mask).index_select(0, packing.leading_rows)


class _Encode(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tokens: Tensor, branches: list["_Branch"], mask: Tensor) -> Tensor:
        context.passes = []
        with torch.inference_mode():
            for branch in branches:
                tokens, saved = branch.forward(tokens, mask)
                context.passes.append((branch, saved))
        return tokens.clone()  # a tensor made in inference mode cannot join a graph

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        with torch.inference_mode():
            for branch, saved in reversed(context.passes):
                gradient = branch.backward(gradient, saved)
        return gradient.clone(), None, None


class _Saved(NamedTuple):
    tokens: Tensor
    mean: Tensor
    inverse_deviation: Tensor
    of_middle: tuple[Tensor, ...]


class _Branch:
    """`tokens + last(middle(first(norm(tokens))))`. The middle works on [slices, tokens, slice_width]."""

    def __init__(self, norm: nn.LayerNorm, first: nn.Linear, last: nn.Linear, slice_width: int) -> None:
        self.width, self.gain, self.shift, self.epsilon = norm.normalized_shape, norm.weight, norm.bias, norm.eps
        # Both are [slices, slice_width, width]: `first` is cut by its outputs, and `last` by its inputs.
        self.first = first.weight.unflatten(0, (-1, slice_width))
        self.last = last.weight.T.unflatten(0, (-1, slice_width))
        self.first_transposed, self.last_transposed = self.first.mT, self.last.mT
        self.first_bias, self.last_bias = first.bias.view(-1, 1, slice_width), last.bias

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, _Saved]:
        normed, mean, inverse = torch.native_layer_norm(tokens, self.width, self.gain, self.shift, self.epsilon)
        slices = self.first_bias.baddbmm(normed.expand(self.first.shape[0], -1, -1), self.first_transposed)
        slices, of_middle = self.middle_forward(slices, mask)
        output = slices.bmm(self.last).sum(0).add_(self.last_bias).add_(tokens)
        return output, _Saved(tokens, mean, inverse, of_middle)

    def backward(self, gradient: Tensor, saved: _Saved) -> Tensor:
        of_slices = gradient.expand(self.last.shape[0], -1, -1).bmm(self.last_transposed)
        of_normed = self.middle_backward(of_slices, saved.of_middle).bmm(self.first).sum(0)
        input_only = (True, False, False)
        of_tokens, _, _ = torch.ops.aten.native_layer_norm_backward.default(
            of_normed, saved.tokens, self.width, saved.mean, saved.inverse_deviation, self.gain, self.shift, input_only
        )
        return of_tokens.add_(gradient)

    def middle_forward(self, slices: Tensor, mask: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        raise NotImplementedError

    def middle_backward(self, gradient: Tensor, saved: tuple[Tensor, ...]) -> Tensor:
        raise NotImplementedError


class _Attention(_Branch):
    """A slice is one head's queries, keys or values."""

    def __init__(self, block: Block) -> None:
        head_width = block.proj.in_features // block.heads
        super().__init__(block.norm1, block.qkv, block.proj, head_width)
        self.scale = head_width**-0.5

    def middle_forward(self, slices: Tensor, mask: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        query, key, value = slices.chunk(3)
        weights = mask.baddbmm(query, key.mT, alpha=self.scale).softmax(-1)
        return weights.bmm(value), (query, key, value, weights)

    def middle_backward(self, gradient: Tensor, saved: tuple[Tensor, ...]) -> Tensor:
        query, key, value, weights = saved
        weighted = gradient.bmm(value.mT).mul_(weights)
        of_scores = weighted.addcmul_(weights, weighted.sum(-1, keepdim=True), value=-1).mul_(self.scale)
        return torch.cat([of_scores.bmm(key), of_scores.mT.bmm(query), weights.mT.bmm(gradient)])


class _Mlp(_Branch):
    """A slice is a share of the hidden units."""

    def __init__(self, block: Block) -> None:
        hidden = block.fc1.out_features
        super().__init__(block.norm2, block.fc1, block.fc2, hidden // math.gcd(hidden, _MLP_SLICES))

    def middle_forward(self, slices: Tensor, mask: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        transposed = slices.mT  # a contiguous tensor would go to oneDNN, whose set-up takes longer than the work
        return functional.gelu(transposed).mT, (transposed,)

    def middle_backward(self, gradient: Tensor, saved: tuple[Tensor, ...]) -> Tensor:
        return torch.ops.aten.gelu_backward.default(gradient.mT, *saved).mT
