"""Sketches as padded sequences of offsets, in which strokes can be moved and faded out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import sketchexplain as sx


@dataclass(frozen=True)
class Padded:
    """Sketches of like length. At least one row of padding follows each.

    `rows` is [sketches, rows, columns] and `lengths` [sketches]. `presence` [sketches, rows] is 1 for a point as drawn
    and 0 for an absent one, or for padding. It is None if no stroke is faded.
    """

    rows: Tensor
    lengths: Tensor
    presence: Tensor | None

    @property
    def steps(self) -> Tensor:
        """[1, rows]: each row's number."""
        return torch.arange(self.rows.shape[1], device=self.rows.device)[None]

    @property
    def is_point(self) -> Tensor:
        """[sketches, rows]: false for padding."""
        return self.steps < self.lengths[:, None]


class Sequences:
    """Sketches in groups of like length, so that one long sketch does not pad all the others.

    `row_format` must give offsets, the first from the canvas's centre. Sketches of fewer than `shortest_group` points
    share a group, and each further group takes sketches up to twice as long.
    """

    def __init__(
        self, sketches: sx.SketchSet, row_format: sx.RowFormat, shortest_group: int, device: torch.device
    ) -> None:
        self._rows = sx.Rows(sketches, row_format, device)
        lengths = self._rows.lengths
        doublings = np.log2(np.maximum(2 * lengths / shortest_group, 1)).astype(int)
        groups = [np.flatnonzero(doublings == each) for each in np.unique(doublings)]
        self._places = [self._rows.places(members, lengths[members].max() + 1) for members in groups]
        self._lengths = [torch.tensor(lengths[members], device=device) for members in groups]
        self._stroke_lengths = torch.tensor(sketches.stroke_lengths, device=device)
        self._sketch_order = torch.tensor(np.concatenate(groups).argsort(), device=device)
        # Padding has the place -1, so it is sorted to the front.
        places = torch.cat([each.flatten() for each in self._places])
        self._point_order = places.argsort()[len(places) - lengths.sum() :]

    def groups(self, locations: Tensor | None = None, presence: Tensor | None = None) -> list[Padded]:
        """The rows with the strokes at `locations` [strokes, 2], and faded to `presence` [strokes]."""
        table = self._rows.table(locations)
        whole = [
            Padded(table[places], lengths, None) for places, lengths in zip(self._places, self._lengths, strict=True)
        ]
        if presence is None:
            return whole
        of_points = functional.pad(presence.repeat_interleave(self._stroke_lengths), (0, 1))
        return [_faded(group, of_points[places]) for group, places in zip(whole, self._places, strict=True)]

    def per_sketch(self, outputs: Sequence[Tensor]) -> Tensor:
        """One output [sketches, ...] for each group, as one tensor in the sketches' own order."""
        return torch.cat(list(outputs))[self._sketch_order]

    def per_point(self, outputs: Sequence[Tensor]) -> Tensor:
        """One output [sketches, rows, ...] for each group, as [all points, ...] without the padding."""
        return torch.cat([each.flatten(0, 1) for each in outputs])[self._point_order]


def _faded(group: Padded, presence: Tensor) -> Padded:
    """The pen skips an absent point, so that point's offset is added to the next one's."""
    skipped, offsets = torch.zeros_like(group.rows[:, 0, :2]), []
    for offset, present in zip(group.rows[..., :2].unbind(1), presence.unbind(1), strict=True):
        offsets.append(offset + skipped)
        skipped = offsets[-1] * (1 - present[:, None])
    moves = torch.where(group.is_point[..., None], torch.stack(offsets, dim=1), 0)
    return Padded(torch.cat([moves, group.rows[..., 2:]], dim=2), group.lengths, presence)
