"""A picture of what was read from a file, beside the file itself."""

import math
import os
import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from sketchexplain.common.files import PathLike
from sketchexplain.drawing.panels import INK, PAPER, Panel, sheet
from sketchexplain.readers.pictures.opening import MAX_BYTES, open_picture, working_copy
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.tracing import traced

_PANEL_SIZE = 256


def reading_picture(sketch: Sketch, original: Image.Image | bytes | PathLike | None = None) -> Image.Image:
    """The original picture, the lines that were found in it, and the strokes, side by side.

    `original` is a Pillow image, a file's bytes or its path. By default it is the file that `sketch.source` names.
    A panel is left out where there is nothing to show in it, as for a sketch that never was a picture.
    """
    panels = []
    if picture := _opened(sketch.source if original is None else original):
        panels.append(Panel(_PANEL_SIZE, _squared(picture)).finish("original"))
    if sketch.from_image:
        panels.append(Panel(_PANEL_SIZE).sketch(sketch, INK, 0.6).finish("lines found"))
    strokes = traced(sketch)
    count = f"{strokes.stroke_count} stroke{'' if strokes.stroke_count == 1 else 's'}"
    panels.append(Panel(_PANEL_SIZE).sketch(strokes, None, 0.6).finish(f"{count}, traced" if strokes.traced else count))
    return sheet(panels)


def _opened(original: Image.Image | bytes | PathLike) -> Image.Image | None:
    if isinstance(original, Image.Image):
        return working_copy(original)
    try:
        return open_picture(original, "the original") if isinstance(original, bytes) else _in_file(os.fspath(original))
    except (OSError, ValueError, IndexError):  # the file has gone or changed since it was read
        return None


def _in_file(source: str) -> Image.Image | None:
    if numbered := re.fullmatch(r"(.*\.npy):(\d+)", source, re.IGNORECASE):
        bitmap = np.load(numbered[1], mmap_mode="r")[int(numbered[2]) - 1].astype(float)
        bitmap = np.interp(bitmap, [bitmap.min(), bitmap.max()], [0, 255]).astype(np.uint8)
        return Image.fromarray(bitmap.reshape(math.isqrt(bitmap.size), -1))
    suffix = Path(source).suffix.lower()
    if suffix not in (".png", ".jpg", ".jpeg", ".svg"):
        return None
    with Path(source).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if suffix == ".svg":
        from sketchexplain.readers.svg.document import svg_picture

        return svg_picture(data, source)
    return open_picture(data, source)


def _squared(picture: Image.Image) -> Image.Image:
    # Grey shows both dark and light ink where the picture is transparent.
    backdrop = Image.new("RGBA", picture.size, (200, 200, 200))
    opaque = Image.alpha_composite(backdrop, picture.convert("RGBA")).convert("RGB")
    scale = 2 * _PANEL_SIZE / max(opaque.size)
    fitted = opaque.resize((max(1, round(opaque.width * scale)), max(1, round(opaque.height * scale))))
    return ImageOps.pad(fitted, (2 * _PANEL_SIZE, 2 * _PANEL_SIZE), color=PAPER)
