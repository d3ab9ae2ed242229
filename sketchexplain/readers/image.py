"""PNG and JPEG line drawings.

Only the middle of each line is kept, and models redraw it with their own pen. So a picture's size,
margins, line width and colours do not decide what it is taken for.
"""

import warnings
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.reader import Item
from sketchexplain.sketches.geometry import fit_to_canvas
from sketchexplain.sketches.sketch import Sketch

MAX_PIXELS = 64_000_000
_ANALYSIS_SIDE = 1280
_TRACING_SIDE = 256
_LEAST_CONTRAST = 24
_MOST_INK = 0.5
_THICKEST_LINE = 0.14  # of the drawing's size; anything thicker is a filled shape and gives its outline


def read_image(stream: BinaryIO, name: str) -> Iterator[Item]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(stream, formats=("PNG", "JPEG"))
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        yield sketch_from_image(ImageOps.exif_transpose(image), source=name)
    except Image.DecompressionBombError:
        yield BadSketch(f"{name}: the image is past the limit of {MAX_PIXELS:,} pixels")
    except BadSketch as error:
        yield error
    except (OSError, SyntaxError, ValueError):
        yield BadSketch(f"{name}: damaged, or not a PNG or JPEG image")


def sketch_from_image(image: Image.Image | np.ndarray, label: str | None = None, source: str = "image") -> Sketch:
    """From a Pillow image, or an array of [rows, columns] or [rows, columns, channels]."""
    from scipy import ndimage
    from skimage.morphology import skeletonize

    if not isinstance(image, Image.Image):
        scaled = np.interp(image.astype(float), [image.min(), image.max()], [0, 255])
        image = Image.fromarray(scaled.astype(np.uint8))
    contrast = _contrast_with_paper(image)
    if contrast.max() < _LEAST_CONTRAST:
        raise BadSketch(f"{source}: the image is blank")
    lines = _lines(contrast)
    if lines.mean() > _MOST_INK:
        raise BadSketch(f"{source}: most of the image is ink; it is not a line drawing")
    depth = ndimage.distance_transform_edt(lines)
    filled = depth > _THICKEST_LINE * _TRACING_SIDE / 2
    if filled.any():
        near_filled = ndimage.distance_transform_edt(~filled) <= _THICKEST_LINE * _TRACING_SIDE / 2
        lines &= ~near_filled | (depth <= 3)
    points = np.argwhere(skeletonize(lines))[:, ::-1]
    return Sketch(fit_to_canvas(points, np.array([len(points)])), np.ones(len(points), bool), label, source, True)


def _contrast_with_paper(image: Image.Image) -> np.ndarray:
    """How far each pixel is from the paper, 0 to 255. The paper is the commonest colour, or transparency."""
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB")
    image = image.reduce(-(-max(image.size) // _ANALYSIS_SIDE))
    pixels = np.atleast_3d(np.asarray(image))
    opacity = pixels[..., 3] if image.mode == "RGBA" else np.full(pixels.shape[:2], 255, np.uint8)
    colours = pixels[..., :3].astype(np.int16)
    solid = opacity > 127
    if not solid.all() and _is_thin(solid):
        return opacity
    paper = np.median(colours[::2, ::2][solid[::2, ::2]], axis=0).astype(np.int16)
    if np.ptp(colours[solid], axis=0).max() < _LEAST_CONTRAST:
        return opacity * (not solid.all())
    return (np.abs(colours - paper).max(axis=2) * solid).astype(np.uint8)


def _is_thin(mask: np.ndarray) -> bool:
    """Whether the mask is lines on transparency, not an opaque sheet with a transparent margin."""
    return not mask.any() or mask.sum() < _MOST_INK * mask.any(0).sum() * mask.any(1).sum()


def _lines(contrast: np.ndarray) -> np.ndarray:
    """A mask of the ink, cropped, scaled to `_TRACING_SIDE` and given a margin."""
    from scipy import ndimage
    from skimage.filters import threshold_otsu

    # Otsu alone would drop a pale pen beside a black one.
    level = min(threshold_otsu(contrast), 0.35 * contrast.max())
    level = max(level, _LEAST_CONTRAST / 2)
    rows, columns = np.nonzero(contrast > level)
    cropped = np.pad(contrast[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1], 1)
    scale = _TRACING_SIDE / max(cropped.shape)
    size = (max(1, round(cropped.shape[1] * scale)), max(1, round(cropped.shape[0] * scale)))
    if scale >= 1:
        lines = np.asarray(Image.fromarray(cropped).resize(size, Image.Resampling.BICUBIC)) > level
    else:
        # Any ink in a cell counts, or hairlines would vanish.
        lines = (
            np.asarray(Image.fromarray(255 * (cropped > level).astype(np.uint8)).resize(size, Image.Resampling.BOX)) > 0
        )
    pad = (_TRACING_SIDE + 8 - np.array(lines.shape)) // 2
    return ndimage.binary_closing(np.pad(lines, pad[:, None]))
