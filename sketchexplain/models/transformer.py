"""A pre-norm ViT encoder over sequences of different lengths, stored end to end without padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchexplain import ragged
from sketchexplain.models.linear import MANY_ROWS, ROW_MULTIPLE, linear


@dataclass(frozen=True)
class Packing:
    """Where tokens go so that sequences of one length lie side by side, each led by its [CLS]."""

    rows: Tensor  # for each packed row, its row in the table of tokens
    groups: list[tuple[int, int]]  # (sequences, length)
    spare: int  # rows after the last group, which round their number up
    leading_rows: Tensor
    restore: Tensor  # packed order back to the caller's

    @classmethod
    def of(cls, table_rows: np.ndarray, lengths: np.ndarray, device: torch.device) -> "Packing":
        """`table_rows` lists the tokens of each sequence in turn; `lengths` counts them."""
        order = np.argsort(lengths, kind="stable")
        rows = table_rows[ragged.ranges(ragged.offsets_of(lengths)[order], lengths[order])]
        spare = -len(rows) % ROW_MULTIPLE if len(rows) >= MANY_ROWS else 0
        sizes, counts = np.unique(lengths, return_counts=True)
        return cls(
            torch.as_tensor(np.pad(rows, (0, spare)), device=device),
            list(zip(counts.tolist(), sizes.tolist(), strict=True)),
            spare,
            torch.as_tensor(ragged.offsets_of(lengths[order])[:-1], device=device),
            torch.as_tensor(np.argsort(order), device=device),
        )

    def split(self, rows: Tensor | None) -> Sequence[Any]:
        """Each group's part of the packed rows."""
        if rows is None or (len(self.groups) == 1 and not self.spare):
            return [rows] * len(self.groups)
        return rows.split_with_sizes([*(count * length for count, length in self.groups), self.spare])[:-1]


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
        return dropout(x, self.dropout) if self.training else x

    def _attend(self, qkv: Tensor, packing: Packing, last: bool, probe: Probe) -> Tensor:
        # The fused CPU kernel is slow in bfloat16 on sequences this short.
        pieces = packing.split(qkv.float() if qkv.is_cpu else qkv)
        outputs = []
        with torch.autocast("cpu", enabled=False):
            for (count, length), piece, bias in zip(packing.groups, pieces, packing.split(probe.key_bias), strict=True):
                heads = piece.view(count, length, 3, self.heads, -1).unbind(2)
                query, key, value = (head.transpose(1, 2) for head in heads)
                bias = None if bias is None else bias.view(count, 1, 1, length)
                if probe.weights is not None:
                    scores = query @ key.mT * query.shape[-1] ** -0.5
                    probe.weights.append((scores if bias is None else scores + bias).softmax(-1))
                mixed = functional.scaled_dot_product_attention(query[:, :, :1] if last else query, key, value, bias)
                outputs.append(mixed.transpose(1, 2).reshape(-1, self.proj.in_features))
        if packing.spare and not last:
            outputs.append(outputs[0].new_zeros(packing.spare, self.proj.in_features))
        return outputs[0] if len(outputs) == 1 else torch.cat(outputs)
