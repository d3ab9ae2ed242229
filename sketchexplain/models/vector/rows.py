"""Sketches as the rows of numbers that sequence networks read, one row for each point."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common import ragged
from sketchexplain.common.options import option
from sketchexplain.sketches.geometry import DRAWING_SIZE
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True)
class RowFormat:
    """How a sketch becomes rows. A drawing's longer side is 1.48 canvas units, so `scale=255 / 1.48` is QuickDraw's."""

    encoding: Literal["stroke-3", "stroke-5", "points"] = option(
        "stroke-3", "Rows of dx, dy, pen; of dx, dy, down, up, end; or of x, y, pen."
    )
    scale: float = option(1.0, "What canvas units are multiplied by.", minimum=1e-9)
    pen: Literal["up", "down", "down-up", "first", "first-2", "none"] = option(
        "up",
        "The pen column: 1 at a stroke's last point (up), at its other points (down), both columns (down-up), 1 at its "
        "first point (first), 2 there and 1 elsewhere (first-2), or no column.",
    )
    first_row: Literal["zero", "dropped", "position"] = option("zero", "The first point's offset, in rows of offsets.")
    origin: Literal["centre", "top-left"] = option(
        "centre", "Positions start at the canvas's centre, or the drawing's corner."
    )
    stretch: bool = option(False, "Stretch each drawing to a square first.")
    pad_to: int | None = option(None, "Pad every sequence to this many rows.", minimum=1, maximum=100_000)
    pad_side: Literal["after", "before"] = option("after", "Where the padding goes.")
    truncate: bool = option(False, "Cut a sequence that is longer than pad_to, rather than refuse the sketch.")

    @property
    def drops_first_point(self) -> bool:
        return self.encoding != "points" and self.first_row == "dropped"

    @property
    def column_count(self) -> int:
        if self.encoding == "stroke-5":
            return 5
        return {"none": 2, "down-up": 4}.get(self.pen, 3)

    @property
    def max_points(self) -> int | None:
        """The most points that a sketch may have."""
        if self.pad_to is None or self.truncate:
            return None
        return self.pad_to + 1 if self.drops_first_point else self.pad_to


class Rows:
    """The rows of some sketches, as a differentiable function of their strokes' locations.

    `lengths` [sketches] is the number of rows that each has.

    Example: `rows = Rows(sketches, RowFormat("stroke-5", pad_to=200)).padded()` is [sketches, 200, 5].
    """

    def __init__(self, sketches: Sequence[Sketch], form: RowFormat, device: torch.device | None = None) -> None:
        batch = SketchSet.of(sketches)
        self.form, self.device = form, device
        self._count = len(batch)
        self._shapes, self._drawn = self._tensor(batch.shapes), self._tensor(batch.locations)
        self._stroke_of_point = self._tensor(ragged.owners(batch.stroke_lengths))
        self._sketch_of_point = self._tensor(ragged.owners(batch.point_counts))
        self._starts_sketch = self._tensor(ragged.ranges(0, batch.point_counts) == 0)[:, None]
        self._pen = self._tensor(_pen_columns(batch, form))
        skipped = 1 if form.drops_first_point else 0
        self._first_rows = batch.offsets[:-1] + skipped
        self.lengths = np.clip(batch.point_counts - skipped, 0, form.pad_to)

    def padded(self, locations: Tensor | None = None) -> Tensor:
        """[sketches, rows, columns], padded to `pad_to` or else to the longest. `locations` is [strokes, 2]."""
        width = self.form.pad_to or max(1, int(self.lengths.max()))
        return self.table(locations)[self.places(np.arange(self._count), width)]

    def table(self, locations: Tensor | None = None) -> Tensor:
        """One row for every point of every sketch, and then the row that pads: [points + 1, columns]."""
        starts = self._drawn if locations is None else locations
        positions = self._fitted(self._shapes + starts[self._stroke_of_point]) * self.form.scale
        coordinates = positions if self.form.encoding == "points" else self._offsets(positions)
        rows = torch.cat([coordinates, self._pen], dim=1)
        padding = rows.new_zeros(1, rows.shape[1])
        if self.form.encoding == "stroke-5":
            padding[0, -1] = 1
        return torch.cat([rows, padding])

    def places(self, members: np.ndarray, width: int) -> Tensor:
        """Which rows of `table` make up the sketches numbered `members`, padded to `width`: [members, width]."""
        lengths = self.lengths[members, None]
        steps = np.arange(width)[None]
        if self.form.pad_side == "before":
            steps = steps - (width - lengths)
        is_point = (steps >= 0) & (steps < lengths)
        return self._tensor(np.where(is_point, self._first_rows[members, None] + steps, -1))

    def _fitted(self, positions: Tensor) -> Tensor:
        """Stretched and moved by the box round the strokes where they now lie, as a network's own code would do."""
        if self.form.stretch:
            low, high = self._corner(positions, "amin"), self._corner(positions, "amax")
            sides = torch.where(high > low, high - low, DRAWING_SIZE)
            positions = (positions - (low + high) / 2) / sides * DRAWING_SIZE
        if self.form.origin == "top-left":
            positions = positions - self._corner(positions, "amin")
        return positions

    def _corner(self, positions: Tensor, reduction: str) -> Tensor:
        """For each point, the least or the greatest corner of its sketch."""
        owners = self._sketch_of_point[:, None].expand(-1, 2)
        corners = positions.new_zeros(self._count, 2).scatter_reduce(
            0, owners, positions, reduction, include_self=False
        )
        return corners[self._sketch_of_point]

    def _offsets(self, positions: Tensor) -> Tensor:
        first = positions if self.form.first_row == "position" else torch.zeros_like(positions)
        return torch.where(self._starts_sketch, first, positions - positions.roll(1, 0))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)


def _pen_columns(batch: SketchSet, form: RowFormat) -> np.ndarray:
    """[points, 0 to 3]."""
    up = batch.pen_up.astype(np.float32)[:, None]
    if form.encoding == "stroke-5":
        return np.hstack([1 - up, up, np.zeros_like(up)])
    first = np.roll(up, 1)  # each stroke starts after the end of another
    columns = {
        "up": up,
        "down": 1 - up,
        "down-up": np.hstack([1 - up, up]),
        "first": first,
        "first-2": first + 1,
        "none": up[:, :0],
    }
    return columns[form.pen]
