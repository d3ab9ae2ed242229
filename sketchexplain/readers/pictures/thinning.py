"""From ink to the middles of its lines."""

import numpy as np
from PIL import Image

from sketchexplain.readers.pictures.ink import Ink, NoDrawing, box_around

_SIDE = 256
_MOST_INK = 0.5
_THICKEST_LINE = 0.14 * _SIDE  # anything thicker is a filled shape, and gives its outline


def middle_points(ink: Ink) -> np.ndarray:
    """The (x, y) pixels [points, 2] along the middle of the lines, with the drawing about 256 pixels across."""
    from skimage.morphology import skeletonize

    lines = _resized_mask(ink)
    if lines.mean() > _MOST_INK:
        raise NoDrawing("most of the image is ink; it is not a line drawing")
    points = np.argwhere(skeletonize(_hollowed(lines)))[:, ::-1]
    if not len(points):
        raise NoDrawing("the image is blank")
    return points


def _resized_mask(ink: Ink) -> np.ndarray:
    """A mask of the ink, cropped, scaled to `_SIDE` and given a margin."""
    from scipy import ndimage

    cropped = Ink(np.pad(ink.contrast[box_around(ink.mask)], 1), ink.level)
    height, width = cropped.contrast.shape
    scale = _SIDE / max(height, width)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    if scale >= 1:
        lines = np.asarray(Image.fromarray(cropped.contrast).resize(size, Image.Resampling.BICUBIC)) > ink.level
    else:
        # Any ink in a cell counts, or hairlines would vanish.
        lines = np.asarray(Image.fromarray(255 * cropped.mask.view(np.uint8)).resize(size, Image.Resampling.BOX)) > 0
    pad = (_SIDE + 8 - np.array(lines.shape)) // 2
    return ndimage.binary_closing(np.pad(lines, pad[:, None]))


def _hollowed(lines: np.ndarray) -> np.ndarray:
    """The mask with only the rims of its filled shapes."""
    from scipy import ndimage

    # A filled shape holds a square of 5 by 5 of every fourth pixel. Looking for one is far quicker than measuring.
    if not ndimage.minimum_filter(lines[::4, ::4], 5).any():
        return lines
    depth = ndimage.distance_transform_edt(lines)
    core = depth > _THICKEST_LINE / 2
    if not core.any():
        return lines
    filled = ndimage.distance_transform_edt(~core) <= _THICKEST_LINE / 2
    return lines & (~filled | (depth <= 3))
