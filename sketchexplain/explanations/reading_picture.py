"""A picture of what was read from a file, beside the file itself."""

from pathlib import Path

from PIL import Image, ImageOps

from sketchexplain.common.errors import BadSketch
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
        if isinstance(original, bytes):
            return open_picture(original, "the original")
        if Path(original).suffix.lower() not in (".png", ".jpg", ".jpeg"):
            return None
        with Path(original).open("rb") as file:
            return open_picture(file.read(MAX_BYTES + 1), str(original))
    except (OSError, BadSketch):
        return None


def _squared(picture: Image.Image) -> Image.Image:
    # Grey shows both dark and light ink where the picture is transparent.
    backdrop = Image.new("RGBA", picture.size, (200, 200, 200))
    opaque = Image.alpha_composite(backdrop, picture.convert("RGBA")).convert("RGB")
    scale = 2 * _PANEL_SIZE / max(opaque.size)
    fitted = opaque.resize((max(1, round(opaque.width * scale)), max(1, round(opaque.height * scale))))
    return ImageOps.pad(fitted, (2 * _PANEL_SIZE, 2 * _PANEL_SIZE), color=PAPER)
