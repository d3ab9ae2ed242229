"""Small pictures of the canvas, and sheets of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np
from PIL import Image, ImageDraw

from sketchexplain.drawing.colours import (
    FRAME,
    INK,
    MUTED,
    PAPER,
    Colour,
    stroke_colour,
)
from sketchexplain.drawing.lettering import wrapped, write
from sketchexplain.sketches.canvas import departures
from sketchexplain.sketches.sketch import Sketch

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OVERSAMPLING = 2  # Pillow draws no smooth lines, so it draws larger ones, which are then shrunk
_PEN_WIDTHS_ACROSS = 80
_BARB_LENGTH, _BARB_ANGLE = 0.11, 0.5


@dataclass(frozen=True)
class _Mark:
    kind: Literal["line", "dots", "triangle"]
    points: np.ndarray  # [points, 2] on the canvas
    colour: Colour
    weight: float = 1  # in pen widths


class Panel:
    """A square view of the canvas [-1, 1], over an optional `background` picture that covers it.

    Drawing methods return the panel, so they chain. It then becomes a picture of `size` pixels with `finish`, or
    vectors on a matplotlib axis with `draw_on`.

        Panel(160).sketch(sketch).arrow(start, end, (200, 0, 0)).finish("heading", "caption")
    """

    def __init__(self, size: int = 160, background: Image.Image | None = None) -> None:
        self.size, self._background = size, background
        self._marks: list[_Mark] = []

    def line(self, points: np.ndarray, colour: Colour, weight: float = 1) -> Panel:
        """A line through `points` [points, 2], `weight` times as wide as the usual pen. One point makes a dot."""
        if len(points) == 1:
            self._marks.append(_Mark("dots", np.asarray(points), colour, 2 * weight))
        else:
            self._marks.append(_Mark("line", np.asarray(points), colour, weight))
        return self

    def sketch(self, sketch: Sketch, colours: Sequence[Colour] | Colour | None = None, weight: float = 1) -> Panel:
        """In one colour, in the given ones, or by default in one colour per stroke."""
        if sketch.from_image:
            self._marks.append(_Mark("dots", sketch.points, colours if isinstance(colours, tuple) else INK, weight))
        for index, stroke in enumerate(sketch.strokes):
            if colours is None:
                self.line(stroke, stroke_colour(index), weight)
            else:
                self.line(stroke, colours if isinstance(colours, tuple) else colours[index], weight)
        return self

    def arrow(self, start: np.ndarray, end: np.ndarray, colour: Colour, shaft: bool = True) -> Panel:
        """An arrow between two points [2], or only its head."""
        if shaft:
            self.line(np.array([start, end]), colour, 0.4)
        backwards = math.atan2(start[1] - end[1], start[0] - end[0])
        angles = backwards + np.array([_BARB_ANGLE, -_BARB_ANGLE])
        barbs = end + _BARB_LENGTH * np.column_stack([np.cos(angles), np.sin(angles)])
        self._marks.append(_Mark("triangle", np.vstack([end, barbs]), colour))
        return self

    def mark_departures(self, sketch: Sketch) -> Panel:
        """An arrowhead at the edge for each stroke that is partly or wholly off the canvas."""
        for index, farthest in departures(sketch).items():
            edge = farthest.clip(-0.99, 0.99)
            self.arrow(2 * edge - farthest, edge, stroke_colour(index), shaft=False)
        return self

    def finish(self, heading: str = "", *captions: str) -> Image.Image:
        """The picture in a frame, with a line above it and lines below."""
        text = max(11, min(15, self.size // 16))
        line = text + 5
        top = line + 1 if heading else 0
        below = line * len(captions) + 3 if captions else 0
        image = Image.new("RGB", (self.size, top + self.size + below), PAPER)
        image.paste(self._rasterised(), (0, top))
        ImageDraw.Draw(image).rectangle((0, top, self.size - 1, top + self.size - 1), outline=FRAME)
        write(image, (1, 1), heading, text, MUTED, self.size)
        for row, caption in enumerate(captions):
            write(image, (1, top + self.size + 3 + row * line), caption, text, INK, self.size)
        return image

    def draw_on(self, axes: Axes) -> None:
        """Draws the panel on a matplotlib axis. Lines stay vectors; only a background is pixels."""
        axes.set(xlim=(-1, 1), ylim=(1, -1), aspect="equal", xticks=[], yticks=[])
        for spine in axes.spines.values():
            spine.set(visible=True, color=np.divide(FRAME, 255), linewidth=0.6)
        if self._background:
            axes.imshow(self._background, extent=(-1, 1, 1, -1), interpolation="bilinear")
        side_in_points = 72 * min(axes.bbox.size) / axes.figure.dpi
        for mark in self._marks:
            xs, ys = mark.points.T
            colour, width = np.divide(mark.colour, 255), 1.2 * mark.weight * side_in_points / _PEN_WIDTHS_ACROSS
            if mark.kind == "line":
                axes.plot(xs, ys, color=colour, linewidth=width, solid_capstyle="round", solid_joinstyle="round")
            elif mark.kind == "dots":
                axes.plot(xs, ys, "o", color=colour, markersize=width, markeredgewidth=0)
            else:
                axes.fill(xs, ys, facecolor=colour, edgecolor=np.divide(INK, 255), linewidth=0.3, zorder=2)

    def _rasterised(self) -> Image.Image:
        side = self.size * _OVERSAMPLING
        if self._background:
            image = self._background.resize((side, side), Image.Resampling.BILINEAR)
        else:
            image = Image.new("RGB", (side, side), PAPER)
        draw, pen = ImageDraw.Draw(image), max(3, round(side / _PEN_WIDTHS_ACROSS))
        for mark in self._marks:
            # Pillow is slow on a line that ends very far away.
            pixels = (mark.points.clip(-50, 50) + 1) * (side / 2)
            width = max(1, round(pen * mark.weight))
            if mark.kind == "triangle":
                draw.polygon(pixels.ravel().tolist(), mark.colour, INK)
                continue
            if mark.kind == "line":
                draw.line(pixels.ravel().tolist(), mark.colour, width)
            # Dots, or a line's round ends and corners, all in one call.
            draw.point((pixels[:, None] + _disc(width)).ravel().tolist(), mark.colour)
        return image.reduce(_OVERSAMPLING)


@cache
def _disc(width: int) -> np.ndarray:
    """The pixels of a round pen's tip, relative to its centre: [pixels, 2]."""
    square = np.indices((width, width)).reshape(2, -1).T - (width - 1) / 2
    return square[np.hypot(*square.T) <= width / 2]


def sheet(
    pictures: Sequence[Image.Image], columns: int | None = None, title: str = "", footer: str = ""
) -> Image.Image:
    """Pillow images in a grid of so many `columns`, or in one row, between a title and a footer."""
    gap, columns = 8, min(len(pictures), columns or len(pictures))
    width = max(picture.width for picture in pictures) + gap
    height = max(picture.height for picture in pictures) + gap
    full_width = columns * width + gap
    room = full_width - 2 * gap
    top = gap + 24 if title else gap
    bottom = top + math.ceil(len(pictures) / columns) * height
    lines = wrapped(footer, 12, room)
    image = Image.new("RGB", (full_width, bottom + (17 * len(lines) + gap if lines else 0)), PAPER)
    write(image, (gap, gap), title, 14, INK, room)
    for index, picture in enumerate(pictures):
        image.paste(picture, (gap + index % columns * width, top + index // columns * height))
    for row, line in enumerate(lines):
        write(image, (gap, bottom + 17 * row), line, 12, MUTED, room)
    return image
