"""Lines of text on Pillow images."""

from functools import cache, lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sketchexplain.drawing.colours import Colour
from sketchexplain.drawing.fonts import legible

_LONGEST_LINE = 200


def write(image: Image.Image, xy: tuple[int, int], text: str, size: int, colour: Colour, room: float) -> None:
    """One line of text, shortened to fit `room` pixels."""
    if text:
        image.paste(colour, xy, _stencil(text, size, room))


def wrapped(text: str, size: int, room: float) -> list[str]:
    """The text in lines of at most `room` pixels."""
    lines: list[str] = []
    for word in text.split():
        if lines and _width(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


@lru_cache(maxsize=2048)
def _stencil(text: str, size: int, room: float) -> Image.Image:
    """Kept, because the frames of an animation repeat their captions."""
    text = " ".join(text.split())[:_LONGEST_LINE]
    while len(text) > 1 and _width(text, size) > room:
        text = text[:-2] + "…"
    shown, path = legible(text)
    stencil = Image.new("L", (round(_width(text, size)) + 2, size + size // 3 + 1))
    ImageDraw.Draw(stencil).text((0, 0), shown, 255, _font(path, size))
    return stencil


@lru_cache(maxsize=2048)
def _width(text: str, size: int) -> float:
    shown, path = legible(text)
    return _font(path, size).getlength(shown)


@cache
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
