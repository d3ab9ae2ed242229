"""Photos and scans: paper under uneven light, perhaps ruled, perhaps lying on a desk."""

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from sketchexplain.readers.pictures.ink import (
    Ink,
    NoDrawing,
    box_around,
    central_pen_strength,
    centre_weights,
    inner_part,
    line_width,
    pen_strength,
)
from sketchexplain.readers.pictures.marks import Marks
from sketchexplain.readers.pictures.paper import Surfaces, enlarged, small_copy
from sketchexplain.readers.pictures.ruling import without_ruling
from sketchexplain.readers.pictures.strays import photo_without_strays

_WIDEST_LINE, _WIDEST_FILL = 1 / 20, 1 / 6  # of the picture's longer side
_FAINTEST_PEN = 10
_INK_LEVEL = 0.24  # of the pen's contrast
_DARKER_THAN_SHADOWS = 150
_SHORTEST_LINES = 7  # in line widths


def photographed_ink(image: Image.Image) -> Ink:
    """The drawing's ink alone, from a picture in mode L, RGB or RGBA."""
    image = _dark_on_light(_opaque(image))
    surfaces = Surfaces.of(image)
    brightness = _brightness(image, surfaces.colour_of(centre_weights(surfaces.regions.shape) > 0.5))
    darkness = _darkness(brightness, _WIDEST_LINE * max(image.size))
    sheet = enlarged(surfaces.sheet(darkness), darkness.shape)
    edges = enlarged(surfaces.steps, darkness.shape)

    box = box_around(sheet)
    brightness, darkness, sheet, edges = brightness[box], darkness[box], sheet[box], edges[box]
    contrast, grain = _above_grain(darkness, brightness, sheet)
    contrast = without_ruling(contrast, max(2.5 * grain, _FAINTEST_PEN / 2, pen_strength(contrast) / 10))
    contrast = _lines_only(contrast, _pen(contrast, grain))
    pen = _pen(contrast, grain)
    ink = Ink(np.maximum(contrast, _fills(brightness, sheet, pen)), max(_INK_LEVEL * pen, 2.5 * grain))
    drawing = photo_without_strays(ink, sheet, edges)
    _check_is_drawing(drawing.mask, sheet, edges)
    return drawing


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


def _dark_on_light(image: Image.Image) -> Image.Image:
    """Chalk on a blackboard, as a negative. Any other picture as it is."""
    small = small_copy(image).convert("L")
    ground, weights = np.asarray(small.filter(ImageFilter.MedianFilter(7)), float), centre_weights(small.size[::-1])
    marks = weights**2 * (np.asarray(small) - ground) ** 3
    is_dark = np.average(ground, weights=weights**2) < 140
    return ImageOps.invert(image) if is_dark and marks[marks > 0].sum() > -4 * marks[marks < 0].sum() else image


def _brightness(image: Image.Image, paper: np.ndarray) -> np.ndarray:
    """Each pixel's darkest channel, with the paper made grey. So a yellow pen counts as much as a black one."""
    # A channel that coloured paper absorbs is mostly noise, which must not be amplified.
    gains = np.minimum(paper.max() / np.maximum(paper, 1), 3)
    table = np.outer(gains, np.arange(256)).clip(0, 255).astype(int)
    balanced = image.point(table.ravel().tolist())
    darkest = Image.fromarray(np.minimum.reduce([np.asarray(band) for band in balanced.split()]))
    return np.asarray(darkest.filter(ImageFilter.GaussianBlur(max(image.size) / 1500)))


def _darkness(brightness: np.ndarray, widest: float) -> np.ndarray:
    """The share of the light, 0 to 255, that each pixel lacks, where dark areas wider than `widest` are unlit."""
    from scipy import ndimage

    reach = max(3, round(widest / 2))
    # The padding makes a strip of desk along the picture's edge wide, however little of it shows.
    light = ndimage.grey_closing(np.pad(brightness, reach, "edge"), 2 * reach + 1)[reach:-reach, reach:-reach]
    return ((light - brightness).astype(np.uint16) * 255 // np.maximum(light, 32)).astype(np.uint8)


def _above_grain(darkness: np.ndarray, brightness: np.ndarray, sheet: np.ndarray) -> tuple[np.ndarray, float]:
    """The sheet's darkness less that of bare paper, and the standard deviation of the latter."""
    # Lines only darken, so the lighter pixels measure the paper even where it is densely ruled.
    lighter, usual = np.quantile(darkness[::2, ::2][sheet[::2, ::2]], [0.1, 0.4])
    grain = max(1.0, usual - lighter)
    # In the shade, the camera's noise is a larger share of the light.
    light = brightness / np.maximum(1 - darkness / np.float32(255), 0.05)
    shade = (np.median(light[::4, ::4][sheet[::4, ::4]]) / np.maximum(light, 1)).clip(1, 3)
    floor = (usual + grain / 4) * shade + 2 * grain * (shade - 1)
    return (darkness - floor).clip(min=0).astype(np.uint8) * sheet, grain


def _pen(contrast: np.ndarray, grain: float) -> float:
    pen = central_pen_strength(contrast)
    if pen < max(_FAINTEST_PEN, 4 * grain):
        raise NoDrawing("no lines stand out from the paper; it is blank, or not a line drawing")
    return pen


def _lines_only(contrast: np.ndarray, pen: float) -> np.ndarray:
    """The contrast less what is much finer than the pen, which is noise, or much wider, as a finger's shadow is."""
    from scipy import ndimage

    width = line_width(inner_part(contrast) > pen / 2) or line_width(contrast > pen / 2)
    smooth = np.asarray(Image.fromarray(contrast).filter(ImageFilter.GaussianBlur(width / 6)))
    lines = smooth - ndimage.grey_opening(smooth, round(3 * width) + 5)
    # Each line ends where it has faded to half of its own darkness, so that blur does not join it to the next.
    return lines * (lines > 0.45 * ndimage.maximum_filter(lines, 2 * round(width / 2) + 3))


def _fills(brightness: np.ndarray, sheet: np.ndarray, pen: float) -> np.ndarray:
    """The contrast of areas that were filled in with the pen, and 0 elsewhere. Unlike shadows, they end sharply."""
    from scipy import ndimage

    darkness = _darkness(brightness, _WIDEST_FILL * max(brightness.shape)) * sheet
    dark = darkness > max(_DARKER_THAN_SHADOWS, 0.75 * pen)
    fringed = Marks.of(ndimage.maximum_filter(dark, 2 * (max(dark.shape) // 200) + 5))
    fringe_darkness = fringed.mean(darkness * ~dark) / np.maximum(fringed.mean(~dark), 1e-6)
    fills = darkness * dark
    fills.put(fringed.pixels[(fringe_darkness > 0.55 * _DARKER_THAN_SHADOWS)[fringed.owners]], 0)
    return fills


def _check_is_drawing(ink: np.ndarray, sheet: np.ndarray, edges: np.ndarray) -> None:
    """Any photo has dark streaks. Only a drawing has them as long, thin lines on one smooth surface."""
    box = box_around(ink, margin=max(ink.shape) // 20)
    if edges[sheet].mean() > 0.22 or (edges | ~sheet)[box].mean() > 0.3:
        raise NoDrawing("it shows a scene, with no smooth sheet of paper; it is not a line drawing")
    marks = Marks.of(ink)
    if np.average(marks.extents, weights=marks.areas) < _SHORTEST_LINES * line_width(ink):
        raise NoDrawing("it shows spots, patches or print, and no lines; it is not a line drawing")
