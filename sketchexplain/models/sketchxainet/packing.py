"""Laying sequences of different lengths end to end, so that attention takes few calls and no padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common import ragged
from sketchexplain.models.sketchxainet.linear import MANY_ROWS, ROW_MULTIPLE

# Attention over this many tokens costs little more than over two, so short sequences share bins of this size.
BIN = 16


@dataclass(frozen=True)
class Group:
    """`count` runs of `length` rows. A run is one sequence or, if there is a mask, a bin of several."""

    count: int
    length: int
    mask: Tensor | None = None  # [count, 1, length, length]


@dataclass(frozen=True)
class Packing:
    """Where tokens go: the bins first, then the other sequences by length, each led by its [CLS]."""

    rows: Tensor  # for each packed row, its row in the table of tokens
    groups: list[Group]
    spare: int  # rows after the last group, which round their number up
    leading_rows: Tensor
    binned: int  # how many sequences lie in bins
    restore: Tensor  # packed order back to the caller's

    @classmethod
    def of(cls, table_rows: np.ndarray, lengths: np.ndarray, device: torch.device, bins: bool = True) -> "Packing":
        """`table_rows` lists the tokens of each sequence in turn; `lengths` counts them."""
        binned = _filling_bins(lengths) if bins else np.zeros(0, int)
        others = np.setdiff1d(np.arange(len(lengths)), binned)
        order = np.concatenate([binned, others[np.argsort(lengths[others], kind="stable")]])
        sizes, counts = np.unique(lengths[others], return_counts=True)
        groups = list(map(Group, counts.tolist(), sizes.tolist()))
        if len(binned):
            owners = torch.as_tensor(ragged.owners(lengths[binned]), device=device).view(-1, 1, BIN)
            groups.insert(0, Group(len(owners), BIN, own_sequence_mask(owners)))
        rows = table_rows[ragged.ranges(ragged.offsets_of(lengths)[order], lengths[order])]
        spare = -len(rows) % ROW_MULTIPLE if len(rows) >= MANY_ROWS else 0
        return cls(
            torch.as_tensor(np.pad(rows, (0, spare)), device=device),
            groups,
            spare,
            torch.as_tensor(ragged.offsets_of(lengths[order])[:-1], device=device),
            len(binned),
            torch.as_tensor(np.argsort(order), device=device),
        )

    def split(self, rows: Tensor | None) -> Sequence[Any]:
        """Each group's part of the packed rows."""
        if rows is None or (len(self.groups) == 1 and not self.spare):
            return [rows] * len(self.groups)
        return rows.split_with_sizes([*(group.count * group.length for group in self.groups), self.spare])[:-1]


def own_sequence_mask(owners: Tensor) -> Tensor:
    """Added to attention scores, it hides the tokens of other owners."""
    return torch.where(owners[..., None] == owners[..., None, :], 0.0, -torch.inf)


def _filling_bins(lengths: np.ndarray) -> np.ndarray:
    """Sequences in an order that fills bin after bin exactly. The longest go first, as short ones fit anywhere."""
    waiting = [np.flatnonzero(lengths == length).tolist() for length in range(BIN + 1)]
    order: list[int] = []
    while pattern := _summing_to(BIN, [len(each) for each in waiting]):
        for _ in range(min(len(waiting[length]) // pattern.count(length) for length in pattern)):
            order += [waiting[length].pop() for length in pattern]
    return np.array(order, int)


def _summing_to(room: int, stock: list[int]) -> list[int] | None:
    """Lengths that add up to `room`, of which `stock[length]` are to hand."""
    if not room:
        return []
    for length in range(min(room, len(stock) - 1), 0, -1):
        if stock[length] and (rest := _summing_to(room - length, [*stock[:length], stock[length] - 1])) is not None:
            return [length, *rest]
    return None
