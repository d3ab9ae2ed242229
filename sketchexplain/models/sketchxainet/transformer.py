"""A pre-norm ViT encoder over sequences of different lengths, stored end to end without padding."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchexplain.models.sketchxainet.linear import linear
from sketchexplain.models.sketchxainet.packing import Packing


def dropout(x: Tensor, share: float) -> Tensor:
    if not x.is_cpu or not share:
        return functional.dropout(x, share)
    # A CPU draws its random numbers one by one, so each 64-bit draw serves four values.
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: x.numel()].view(x.shape) >= round(share * 2**16) - 2**15
    return x * kept.to(x.dtype).div_(1 - share)


def _linear(layer: nn.Linear, x: Tensor) -> Tensor:
    return linear(x, layer.weight, layer.bias)


@dataclass
class Probe:
    """Optional ways into attention, for explainers."""

    key_bias: Tensor | None = None  # per packed row, added to every score for that key
    weights: list[Tensor] | None = None  # gains [runs, heads, length, length] for each layer and group

    @property
    def is_used(self) -> bool:
        return self.key_bias is not None or self.weights is not None


def _attention_weights(query: Tensor, key: Tensor, bias: Tensor | None) -> Tensor:
    """Attention written out, for probes. The fused kernels give no weights, and on CUDA they fail on a key bias.

    They refuse a slice that is not aligned in memory, and crash if only the bias needs a gradient (pytorch#148476).
    """
    scores = query @ key.mT * query.shape[-1] ** -0.5
    return (scores if bias is None else scores + bias).softmax(-1)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, dropout: float, epsilon: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.norm1, self.norm2 = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, x: Tensor, packing: Packing, last: bool, probe: Probe) -> Tensor:
        """In the `last` block only [CLS] goes on, as nothing reads the other tokens."""
        attended = self._attend(_linear(self.qkv, self.norm1(x)), packing, last, probe)
        if last:
            x = x.index_select(0, packing.leading_rows)
        x = x + self._drop(_linear(self.proj, attended))
        return x + self._drop(_linear(self.fc2, functional.gelu(_linear(self.fc1, self.norm2(x)))))

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.dropout) if self.training else x

    def _attend(self, qkv: Tensor, packing: Packing, last: bool, probe: Probe) -> Tensor:
        # The fused CPU kernel is slow in bfloat16 on sequences this short.
        pieces = packing.split(qkv.float() if qkv.is_cpu else qkv)
        outputs = []
        with torch.autocast("cpu", enabled=False):
            for group, piece, bias in zip(packing.groups, pieces, packing.split(probe.key_bias), strict=True):
                heads = piece.view(group.count, group.length, 3, self.heads, -1).unbind(2)
                query, key, value = (head.transpose(1, 2) for head in heads)
                bias = None if bias is None else bias.view(group.count, 1, 1, group.length)
                if group.mask is not None:
                    bias = group.mask if bias is None else group.mask + bias
                leader_only = last and group.mask is None
                if probe.is_used:
                    weights = _attention_weights(query, key, bias)
                    if probe.weights is not None:
                        probe.weights.append(weights)
                    mixed = (weights[:, :, :1] if leader_only else weights) @ value
                else:
                    query = query[:, :, :1] if leader_only else query
                    mixed = functional.scaled_dot_product_attention(query, key, value, bias)
                outputs.append(mixed.transpose(1, 2).reshape(-1, self.proj.in_features))
        if last and packing.binned:
            outputs[0] = outputs[0].index_select(0, packing.leading_rows[: packing.binned])
        if packing.spare and not last:
            outputs.append(outputs[0].new_zeros(packing.spare, self.proj.in_features))
        return outputs[0] if len(outputs) == 1 else torch.cat(outputs)
