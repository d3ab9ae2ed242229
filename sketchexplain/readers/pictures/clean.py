"""Pictures whose paper is one flat colour, or transparent: exports, screenshots and cleaned scans."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from sketchexplain.readers.pictures.ink import Ink, NoDrawing, rim_of
from sketchexplain.readers.pictures.ruling import without_ruling
from sketchexplain.readers.pictures.strays import clean_without_strays

_LEAST_CONTRAST = 10
_FLAT = 3  # the paper of a clean picture varies by no more than this
_FAINT = 48  # a wide area of less contrast is taken for uneven light
_GLANCE_SIDE = 100
_SMALLEST_PHOTO = 80


def clean_ink(image: Image.Image) -> Ink | None:
    """The ink of a picture in mode L, RGB or RGBA, or None if its paper is uneven, as in a photo."""
    contrast = _contrast_with_paper(image)
    if contrast.max() < _LEAST_CONTRAST:
        raise NoDrawing("the image is blank")
    if not _is_even(contrast):
        return None
    ink = _with_level(contrast)
    if _reaches_every_corner(ink.mask):
        ink = _with_level(without_ruling(contrast, _LEAST_CONTRAST))
    return clean_without_strays(ink)


def _contrast_with_paper(image: Image.Image) -> np.ndarray:
    """How far each pixel is from the paper, 0 to 255. The paper is the median colour, or transparency."""
    if image.mode != "RGBA":
        return _distance_from_median(image.split())
    *bands, alpha = image.split()
    opacity = np.asarray(alpha)
    solid = opacity > 127
    if solid.all():
        return _distance_from_median(bands)
    if _is_thin(solid):
        return opacity
    contrast = _distance_from_median(bands, solid) * solid
    return contrast if contrast.max() >= _LEAST_CONTRAST else opacity


def _distance_from_median(bands: Sequence[Image.Image], among: np.ndarray | None = None) -> np.ndarray:
    """The largest difference in any band, from the band's median over the pixels `among`."""
    distances = []
    for band in bands:
        counts = np.cumsum(band.histogram(None if among is None else Image.fromarray(among)))
        median = np.searchsorted(counts, counts[-1] / 2)
        distances.append(np.asarray(band.point(np.abs(np.arange(256) - median).tolist())))
    return np.maximum.reduce(distances)


def _is_thin(mask: np.ndarray) -> bool:
    """Whether the mask is lines on transparency, not an opaque sheet with a transparent margin."""
    return not mask.any() or mask.sum() < mask.any(0).sum() * mask.any(1).sum() / 2


def _is_even(contrast: np.ndarray) -> bool:
    """Whether all that differs from the paper is lines and filled shapes: no grain, shadow, desk or inner sheet."""
    from scipy import ndimage

    step = -(-max(contrast.shape) // _GLANCE_SIDE)
    glance = contrast[::step, ::step]
    if min(contrast.shape) < _SMALLEST_PHOTO:
        return True
    if np.mean(glance == 0) < max(0.3, 0.7 * np.mean(glance <= _FLAT)):
        return False
    wide = ndimage.grey_opening(glance, max(5, max(glance.shape) // 12))
    wide[glance - wide > 2 * _FLAT] = 0  # close hatching is wide too, but not smooth
    is_shaded = np.mean((wide > _FLAT) & (wide < _FAINT)) >= 0.02
    reaches_the_edge = rim_of(wide > _FLAT).mean() > 0.1 or wide[[0, 0, -1, -1], [0, -1, 0, -1]].max() > _FLAT
    return not (is_shaded or reaches_the_edge or _is_sheet(glance))


def _is_sheet(contrast: np.ndarray) -> bool:
    """Whether what differs from the surround is one area of a flat colour, with four corners and marks of its own."""
    from scipy import ndimage

    differs = contrast > _FLAT
    flat_area = np.bincount(contrast[differs], minlength=1).max()
    if flat_area < 0.02 * contrast.size:
        return False
    sheet = ndimage.binary_fill_holes(differs)
    inside = contrast[ndimage.binary_erosion(sheet, iterations=3)]
    if flat_area < 0.6 * sheet.sum() or not len(inside) or np.ptp(inside) < _LEAST_CONTRAST:
        return False
    y, x = np.nonzero(sheet)
    points = x + 1j * y
    # The outermost points in four directions are the corners: along the diagonals, or else along the axes.
    areas = []
    for turn in np.exp(-0.25j * np.pi * np.arange(2)):
        a, b, c, d = (points[(points * turn * 1j**side).real.argmax()] for side in range(4))
        areas.append(abs(((c - a).conjugate() * (d - b)).imag) / 2)
    return 0.85 < max(areas) / len(points) < 1.1


def _with_level(contrast: np.ndarray) -> Ink:
    from skimage.filters import threshold_otsu

    least, most = int(contrast.min()), int(contrast.max())
    if most < _LEAST_CONTRAST:
        raise NoDrawing("the paper is ruled, but blank")
    counts = np.array(Image.fromarray(contrast).histogram()[least : most + 1])
    otsu = threshold_otsu(hist=(counts, np.arange(least, most + 1))) if most > least else least
    # Otsu alone would drop a pale pen beside a black one.
    return Ink(contrast, max(min(otsu, 0.35 * most), min(12, most / 2)))


def _reaches_every_corner(mask: np.ndarray) -> bool:
    """Ruled lines do, and few drawings. This saves looking for ruled lines in most pictures."""
    rows, columns = (max(1, side // 4) for side in mask.shape)
    return all(mask[::down, ::across][:rows, :columns].any() for down in (1, -1) for across in (1, -1))
