"""The one renderer: batched, anti-aliased, and differentiable in the strokes' locations."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common import ragged
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


class Renderer:
    """Draws sketches as ink in [0, 1] on paper of 0, with round pens `line_width` pixels wide.

    Lines are cut into short pieces, and each piece inks only the small window around it. The work
    therefore grows with the length of the ink, not with the area of the picture.
    """

    def __init__(
        self, sketches: Sequence[Sketch], size: int, line_width: float, device: torch.device | None = None
    ) -> None:
        batch = SketchSet.of(sketches)
        self.count, self.size = len(batch), size
        self.reach = line_width / 2 + 0.5
        self.window = math.ceil(2 * self.reach + max(2.0, line_width))
        longest_piece = self.window - 2 * self.reach

        pixels = (batch.points + 1) * (size / 2) - 0.5
        strokes = ragged.owners(batch.stroke_lengths)
        first = np.flatnonzero(~batch.pen_up | (batch.stroke_lengths == 1)[strokes])
        last = first + ~batch.pen_up[first]
        spans = pixels[last] - pixels[first]
        cuts = np.maximum(1, np.ceil(np.abs(spans).max(axis=1, initial=0) / longest_piece)).astype(int)
        segment = ragged.owners(cuts)
        steps = (spans / cuts[:, None]).take(segment, 0)
        starts = pixels[first].take(segment, 0) + steps * ragged.ranges(0, cuts)[:, None]

        self.starts = torch.tensor(starts.T, dtype=torch.float32, device=device).contiguous()
        self.steps = torch.tensor(steps.T, dtype=torch.float32, device=device).contiguous()
        self.strokes = torch.tensor(strokes[first][segment], device=device)
        self.pictures = torch.tensor(ragged.owners(batch.point_counts)[first][segment], device=device)
        self._line_starts, self._line_ends, self._cuts = first, last, cuts

    def __call__(self, shifts: Tensor | None = None, opacity: Tensor | None = None) -> Tensor:
        """[sketches, 1, size, size]. Per stroke, `shifts` moves it on the canvas and `opacity` fades it."""
        pixels, ink, _ = self._footprints(shifts)
        if opacity is not None:
            ink = ink * opacity[self.strokes]
        return self._strongest(pixels, ink)

    def paint(self, values: Tensor) -> Tensor:
        """Pictures in which each stroke's pixels hold its value, which must be positive."""
        pixels, ink, _ = self._footprints()
        return self._strongest(pixels, (ink > 0) * values[self.strokes])

    def blend(self, values: Tensor, shifts: Tensor | None = None, opacity: Tensor | None = None) -> Tensor:
        """Pictures [sketches, channels, size, size] whose ink is multiplied by values on the points.

        `values` is [all points, channels], and not negative. A line takes the linear blend of the values at its two
        ends, and the larger value shows where lines cross. Gradients reach `values`, `shifts` and `opacity`.
        """
        pixels, ink, along = self._footprints(shifts)
        if opacity is not None:
            ink = ink * opacity[self.strokes]
        line_starts, line_ends, cuts, place_in_line = self._lines_of_pieces
        way_along_line = ((place_in_line + along) / cuts).clamp(0, 1)
        at_start, at_end = values.T[:, None, None, line_starts], values.T[:, None, None, line_ends]
        blended = ink * (at_start + way_along_line * (at_end - at_start))
        return torch.cat([self._strongest(pixels, channel) for channel in blended], dim=1)

    @cached_property
    def _lines_of_pieces(self) -> Tensor:
        """[4, pieces]: the points at the two ends of each piece's line, that line's pieces, and which of them it is."""
        of_lines = np.repeat([self._line_starts, self._line_ends, self._cuts], self._cuts, axis=1)
        return torch.tensor(np.vstack([of_lines, ragged.ranges(0, self._cuts)]), device=self.starts.device)

    def _strongest(self, pixels: Tensor, ink: Tensor) -> Tensor:
        side = self.size + 2
        paper = ink.new_zeros(self.count * side * side).scatter_reduce(0, pixels.flatten(), ink.flatten(), "amax")
        return paper.view(self.count, 1, side, side)[..., 1:-1, 1:-1].contiguous()

    def _footprints(self, shifts: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Three things of each piece's window, each [window, window, pieces].

        They are flat indices into pictures with a 1-pixel rim, the ink, and how far along the piece each pixel lies:
        0 at its start and 1 at its end.
        """
        starts = self.starts if shifts is None else self.starts + shifts[self.strokes].T * (self.size / 2)
        corner = (starts.detach() + self.steps.clamp(max=0) - self.reach).floor() + 1
        grid = corner[:, None] + torch.arange(self.window, device=starts.device)[:, None]
        x, y = (grid - starts[:, None]).unbind()
        x, y = x[None], y[:, None]
        inverse = self.steps / self.steps.square().sum(0).clamp(min=1e-12)
        along = x * inverse[0] + y * inverse[1]
        nearest = along.clamp(0, 1)
        squared = (x - nearest * self.steps[0]).square() + (y - nearest * self.steps[1]).square()
        ink = (self.reach - (squared + 1e-12).sqrt()).clamp(0, 1)
        # Whatever falls off the canvas lands on the rim, which is cut away.
        columns, rows = (grid.clamp(-1, self.size).long() + 1).unbind()
        side = self.size + 2
        return (self.pictures * side * side + rows * side)[:, None] + columns[None], ink, along


def render(sketches: Sequence[Sketch], size: int = 224, line_width: float = 2.0) -> Tensor:
    """Sketches as [sketches, 1, size, size]: 0 is paper and 1 is ink."""
    return Renderer(sketches, size, line_width)()
