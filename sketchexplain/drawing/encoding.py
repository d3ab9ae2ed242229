"""Stills as PNG and animations as GIF."""

import base64
import io
from functools import cache

import numpy as np
from PIL import Image

from sketchexplain.drawing.colours import INK, MUTED, PAPER, STROKE_COLOURS

Picture = Image.Image | list[Image.Image]


def encoded(picture: Picture) -> tuple[str, bytes]:
    """The file type and the bytes."""
    buffer = io.BytesIO()
    if isinstance(picture, Image.Image):
        picture.save(buffer, "png", compress_level=1)
        return "png", buffer.getvalue()
    first, *rest = (frame.quantize(palette=_palette(), dither=Image.Dither.NONE) for frame in picture)
    durations = [700, *[90] * (len(rest) - 1), 1800] if rest else 1000
    first.save(buffer, "gif", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)
    return "gif", buffer.getvalue()


def data_address(picture: Picture) -> str:
    kind, data = encoded(picture)
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


@cache
def _palette() -> Image.Image:
    """Every pen fading into the paper. A fixed palette spares choosing one for each frame."""
    fades = np.linspace([INK, MUTED, *STROKE_COLOURS], [PAPER], 9)[:-1].reshape(-1, 3)
    image = Image.new("P", (1, 1))
    image.putpalette([*PAPER, *fades.round().astype(int).ravel().tolist()])
    return image
