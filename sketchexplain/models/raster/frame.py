"""Where a network's picture lies on the canvas.

Sketches are always drawn on the whole canvas, whose middle 74% they span. A network that was trained on larger drawings
is shown only a window of it. Heatmaps go the other way, so that every result lies on the same canvas.
"""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from sketchexplain.sketches.geometry import DRAWING_SIZE

CANVAS_FILL = DRAWING_SIZE / 2


@dataclass(frozen=True)
class Frame:
    """A picture of `rows` by `columns` pixels, of whose shorter side a drawing spans the share `fill`.

    With `stretch`, a square picture is drawn and then squeezed to that shape. A `binary` picture has no greys.
    """

    rows: int
    columns: int
    line_width: float
    fill: float = CANVAS_FILL
    align: Literal["centre", "top-left"] = "centre"
    stretch: bool = False
    binary: bool = False

    @property
    def window(self) -> tuple[int, int]:
        """The rows and columns of the canvas that the network is shown."""
        longer = max(self.rows, self.columns)
        return (longer, longer) if self.stretch else (self.rows, self.columns)

    @property
    def canvas_size(self) -> int:
        """The canvas's side in pixels. It differs from the window's by a whole number of pixels at each edge."""
        side = min(self.window)
        return side + 2 * round(side * (self.fill / CANVAS_FILL - 1) / 2)

    def pictures(self, ink: Tensor) -> Tensor:
        """What the network is shown of the canvases `ink` [sketches, 1, size, size]: [sketches, 1, rows, columns]."""
        if self.align == "centre" and self.canvas_size == self.rows == self.columns:
            pictures = ink
        else:
            pictures = _resized(_cut_out(ink, self._corners(ink), self.window), (self.rows, self.columns))
        return with_gradient_of((pictures > 0.5).float(), pictures) if self.binary else pictures

    def on_canvas(self, cells: Tensor, ink: Tensor) -> Tensor:
        """Values that tile the pictures of `ink`, [sketches, any, any], as [sketches, size, size]; 0 beyond them."""
        windows = _resized(cells[:, None], self.window)
        return _cut_out(windows, -self._corners(ink), (self.canvas_size, self.canvas_size))[:, 0]

    def _corners(self, ink: Tensor) -> Tensor:
        """The canvas row and column of each window's first pixel: [sketches, 2], or [2] if it is the same for all."""
        if self.align == "centre":
            return torch.tensor([(self.canvas_size - side) // 2 for side in self.window])
        inked = (ink[:, 0].detach() > 0).byte()
        first_inked = torch.stack([inked.amax(2).argmax(1), inked.amax(1).argmax(1)], dim=1)
        # Both sides get the margin that the drawing's longer side has when it is centred.
        drawing_starts = self.canvas_size * (1 - CANVAS_FILL) / 2
        ink_starts = math.floor(drawing_starts - self.line_width / 2)
        margin = ink_starts - (self.canvas_size - min(self.window)) // 2
        return first_inked - margin


def with_gradient_of(values: Tensor, smooth: Tensor) -> Tensor:
    """`values`, which have no gradient of their own, with that of their `smooth` likeness."""
    return values + (smooth - smooth.detach())


def _resized(images: Tensor, shape: tuple[int, int]) -> Tensor:
    if images.shape[2:] == shape:
        return images
    shrinking = images.shape[2] > shape[0] or images.shape[3] > shape[1]
    return functional.interpolate(images, shape, mode="bilinear", antialias=shrinking)


def _cut_out(images: Tensor, corners: Tensor, shape: tuple[int, int]) -> Tensor:
    """The part of each image [count, 1, rows, columns] that starts at its corner. Beyond the image there are zeros."""
    rows, columns = images.shape[2:]
    if corners.ndim == 1:
        top, left = corners.tolist()
        padding = [-left, left + shape[1] - columns, -top, top + shape[0] - rows]
        return functional.pad(images, padding) if any(padding) else images
    bordered = functional.pad(images[:, 0], [1, 1, 1, 1])
    ys = (corners[:, :1] + torch.arange(shape[0], device=images.device)).clamp(-1, rows) + 1
    xs = (corners[:, 1:] + torch.arange(shape[1], device=images.device)).clamp(-1, columns) + 1
    strips = bordered.gather(1, ys[:, :, None].expand(-1, -1, columns + 2))
    return strips.gather(2, xs[:, None, :].expand(-1, shape[0], -1))[:, None]
