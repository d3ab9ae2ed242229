"""A pre-norm ViT encoder over sequences of different lengths, stored end to end without padding."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchexplain import ragged
from sketchexplain.models.linear import MANY_ROWS, linear

# oneDNN compiles a kernel for each number of rows that it meets, so large batches round theirs up.
_ROW_MULTIPLE = 32


@dataclass(frozen=True)
class Packing:
    """Where tokens go so that sequences of one length lie side by side, each led by its [CLS]."""

    rows: Tensor  # for each packed row, its row in the table of tokens
    groups: list[tuple[int, int]]  # (sequences, length)
    leading_rows: Tensor
    restore: Tensor  # packed order back to the caller's

    @classmethod
    def of(cls, table_rows: np.ndarray, lengths: np.ndarray, device: torch.device) -> "Packing":
        """`table_rows` lists the tokens of each sequence in turn; `lengths` counts them."""
        order = np.argsort(lengths, kind="stable")
        rows = table_rows[ragged.ranges(ragged.offsets_of(lengths)[order], lengths[order])]
        if len(rows) >= MANY_ROWS:
            rows = np.pad(rows, (0, -len(rows) % _ROW_MULTIPLE))
        sizes, counts = np.unique(lengths, return_counts=True)
        return cls(
            torch.as_tensor(rows, device=device),
            list(zip(counts.tolist(), sizes.tolist(), strict=True)),
            torch.as_tensor(ragged.offsets_of(lengths[order])[:-1], device=device),
            torch.as_tensor(np.argsort(order), device=device),
        )


def _linear(layer: nn.Linear, x: Tensor) -> Tensor:
    return linear(x, layer.weight, layer.bias)


@dataclass
class Probe:
    """Optional ways into attention, for explainers."""

    key_bias: Tensor | None = None  # per packed row, added to every score for that key
    weights: list[Tensor] | None = None  # gains [sequences, heads, length, length] for each layer and group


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
        return functional.dropout(x, self.dropout) if self.training and self.dropout else x

    def _attend(self, qkv: Tensor, packing: Packing, last: bool, probe: Probe) -> Tensor:
        sizes = [count * length for count, length in packing.groups]
        spare = len(qkv) - sum(sizes)
        # The fused CPU kernel is slow in bfloat16 on sequences this short.
        exact = qkv.float() if qkv.is_cpu else qkv
        pieces = exact.split_with_sizes([*sizes, spare]) if spare or len(sizes) > 1 else [exact]
        outputs, start = [], 0
        with torch.autocast("cpu", enabled=False):
            for piece, (count, length) in zip(pieces, packing.groups, strict=False):
                heads = piece.view(count, length, 3, self.heads, -1).unbind(2)
                query, key, value = (head.transpose(1, 2) for head in heads)
                bias = None
                if probe.key_bias is not None:
                    bias = probe.key_bias[start : start + count * length].view(count, 1, 1, length)
                    start += count * length
                if probe.weights is not None:
                    probe.weights.append((query @ key.mT * query.shape[-1] ** -0.5).softmax(-1))
                mixed = functional.scaled_dot_product_attention(query[:, :, :1] if last else query, key, value, bias)
                outputs.append(mixed.transpose(1, 2).reshape(-1, self.proj.in_features))
        if spare and not last:
            outputs.append(exact.new_zeros(spare, self.proj.in_features))
        return outputs[0] if len(outputs) == 1 else torch.cat(outputs)
