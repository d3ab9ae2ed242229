"""Small pictures of the canvas, drawn with Pillow, and sheets of them."""

import math
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sketchexplain.sketches.sketch import Sketch

Colour = tuple[int, int, int]
PAPER, INK, MUTED, FRAME = (255, 255, 255), (33, 37, 41), (108, 117, 125), (206, 212, 218)
FOR, AGAINST = (214, 64, 39), (44, 110, 190)
STROKE_COLOURS: list[Colour] = [
    (31, 119, 180), (245, 124, 0), (44, 160, 44), (214, 39, 40), (133, 86, 180), (140, 86, 75),
    (222, 90, 180), (0, 168, 184), (168, 160, 20), (57, 59, 121), (0, 105, 92), (110, 110, 110),
]  # fmt: skip
_OVERSAMPLING = 2


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    # matplotlib's DejaVu covers many scripts; finding the file is much quicker than importing matplotlib.
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    path = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def write(image: Image.Image, xy: tuple[float, float], text: str, size: int, colour: Colour, room: float) -> None:
    """One line of text, shortened to fit `room` pixels."""
    text = " ".join(text.split())[:200]
    while len(text) > 1 and font(size).getlength(text) > room:
        text = text[:-2] + "…"
    ImageDraw.Draw(image).text(xy, text, colour, font(size))


def stroke_colour(index: int) -> Colour:
    return STROKE_COLOURS[index % len(STROKE_COLOURS)]


def signed_colours(values: np.ndarray, neutral: Colour = PAPER) -> np.ndarray:
    """Blue for -1, `neutral` for 0 and red for 1."""
    channels = [np.interp(values, [-1, 0, 1], stops) for stops in zip(AGAINST, neutral, FOR, strict=True)]
    return np.stack(channels, axis=-1).astype(np.uint8)


def unit_scaled(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max(initial=0) or 1)


class Panel:
    """A square view of the canvas. Drawing methods return the panel, so they chain."""

    def __init__(self, size: int = 160, background: Image.Image | None = None) -> None:
        self.size, self._side = size, size * _OVERSAMPLING
        shape = (self._side, self._side)
        self._image = (
            background.resize(shape, Image.Resampling.BILINEAR) if background else Image.new("RGB", shape, PAPER)
        )
        self._draw = ImageDraw.Draw(self._image)
        self._pen = max(3, round(self._side / 80))

    def _pixels(self, points: np.ndarray) -> list[float]:
        return ((points.clip(-50, 50) + 1) * (self._side / 2)).ravel().tolist()

    def line(self, points: np.ndarray, colour: Colour, weight: float = 1) -> "Panel":
        pixels, width = self._pixels(points), max(1, round(self._pen * weight))
        if len(points) > 1:
            self._draw.line(pixels, colour, width)
        for centre in zip(pixels[::2], pixels[1::2], strict=True):
            self._draw.circle(centre, (width - 1) / 2 if len(points) > 1 else width, colour)
        return self

    def sketch(self, sketch: Sketch, colours: Sequence[Colour] | Colour | None = None, weight: float = 1) -> "Panel":
        """In one colour, in the given ones, or by default in one colour per stroke."""
        if sketch.from_image:
            pixels = self._pixels(sketch.points)
            for centre in zip(pixels[::2], pixels[1::2], strict=True):
                self._draw.circle(centre, self._pen * weight / 2, colours if isinstance(colours, tuple) else INK)
        for index, stroke in enumerate(sketch.strokes):
            colour = (
                stroke_colour(index) if colours is None else colours if isinstance(colours, tuple) else colours[index]
            )
            self.line(stroke, colour, weight)
        return self

    def arrow(self, start: np.ndarray, end: np.ndarray, colour: Colour, shaft: bool = True) -> "Panel":
        direction = complex(*(end - start))
        back = -0.11 * direction / (abs(direction) or 1)
        barbs = [back * complex(math.cos(0.5), side * math.sin(0.5)) for side in (1, -1)]
        if shaft:
            self.line(np.array([start, end]), colour, 0.4)
        head = np.array([end, *(end + np.array([barb.real, barb.imag]) for barb in barbs)])
        self._draw.polygon(self._pixels(head), colour, INK)
        return self

    def mark_departures(self, sketch: Sketch) -> "Panel":
        """An arrowhead at the edge for each stroke that is partly or wholly off the canvas."""
        if np.abs(sketch.points).max(initial=0) > 1.001:
            for index, stroke in enumerate(sketch.strokes):
                farthest = stroke[np.abs(stroke).max(axis=1).argmax()]
                if np.abs(farthest).max() > 1.001:
                    edge = farthest.clip(-0.99, 0.99)
                    self.arrow(2 * edge - farthest, edge, stroke_colour(index), shaft=False)
        return self

    def finish(self, heading: str = "", *captions: str) -> Image.Image:
        """The picture in a frame, with a line above it and lines below."""
        text = max(11, min(15, self.size // 16))
        line = text + 5
        top = line + 1 if heading else 0
        image = Image.new("RGB", (self.size, top + self.size + line * len(captions) + 3 * bool(captions)), PAPER)
        image.paste(self._image.reduce(_OVERSAMPLING), (0, top))
        ImageDraw.Draw(image).rectangle((0, top, self.size - 1, top + self.size - 1), outline=FRAME)
        write(image, (1, 1), heading, text, MUTED, self.size)
        for row, caption in enumerate(captions):
            write(image, (1, top + self.size + 3 + row * line), caption, text, INK, self.size)
        return image


def sheet(
    pictures: Sequence[Image.Image], columns: int | None = None, title: str = "", footer: str = ""
) -> Image.Image:
    """Pictures in a grid, under a title."""
    gap, columns = 8, min(len(pictures), columns or len(pictures))
    width, height = (max(sides) + gap for sides in zip(*(picture.size for picture in pictures), strict=True))
    full_width = columns * width + gap
    top, lines = gap + 24 * bool(title), _wrapped(footer, full_width - 2 * gap)
    bottom = top + math.ceil(len(pictures) / columns) * height
    image = Image.new("RGB", (full_width, bottom + 17 * len(lines) + gap * bool(lines)), PAPER)
    write(image, (gap, gap), title, 14, INK, full_width - 2 * gap)
    for index, picture in enumerate(pictures):
        image.paste(picture, (gap + index % columns * width, top + index // columns * height))
    for row, line in enumerate(lines):
        write(image, (gap, bottom + 17 * row), line, 12, MUTED, full_width - 2 * gap)
    return image


def _wrapped(text: str, room: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and font(12).getlength(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
