"""Telling a drawing's own detached parts from specks, punched holes and the edges of the sheet."""

from dataclasses import dataclass

import numpy as np

from sketchexplain.readers.pictures.ink import Ink, NoDrawing, central_pen_strength, inner_part, line_width
from sketchexplain.readers.pictures.marks import Marks

_MOST_MARKS = 400
_FEWEST_PRINTED_DOTS = 60
# Sizes and gaps, as shares of the drawing's size.
_LARGEST_SPECK, _LARGEST_BLOT = 0.05, 0.12
_WIDEST_GAP_WHEN_CLEAN, _WIDEST_GAP_IN_PHOTOS = 0.22, 0.1


@dataclass(frozen=True)
class _Verdicts:
    """Masks over the marks: those that may be the pen's, and of these, some that do not count on their own."""

    possible: np.ndarray
    only_if_near: np.ndarray
    only_if_within: np.ndarray


def clean_without_strays(ink: Ink) -> Ink:
    """Only the marks of a clean picture that belong to the drawing."""
    marks = Marks.of(ink.mask)
    none = np.zeros(len(marks.areas), bool)
    return _drawing(ink, marks, _Verdicts(~_is_frame(marks, ink.mask), none, none), _WIDEST_GAP_WHEN_CLEAN)


def photo_without_strays(ink: Ink, sheet: np.ndarray, edges: np.ndarray) -> Ink:
    """The same for a photo. `sheet` masks the paper, and `edges` the places where its light changes sharply."""
    marks = Marks.of(ink.mask, widest_break=max(sheet.shape) // 250)
    return _drawing(ink, marks, _judged(marks, ink, sheet, edges), _WIDEST_GAP_IN_PHOTOS)


def _drawing(ink: Ink, marks: Marks, verdicts: _Verdicts, gap: float) -> Ink:
    """The marks that are surely drawn, and the doubtful ones near them or among them."""
    possible, weak = verdicts.possible, verdicts.only_if_within
    if not possible.any():
        raise NoDrawing("there are no lines on the paper; it is blank, or not a line drawing")
    sure = possible & ~verdicts.only_if_near & ~weak
    body = _body(marks, sure if sure.any() else possible, line_width(ink.mask))
    possible = possible & ~_is_printed_dot(marks, possible & ~body, body, ink.contrast)
    if possible.sum() > _MOST_MARKS and (possible & ~weak).sum() > _MOST_MARKS / 2:
        raise NoDrawing(f"it has over {_MOST_MARKS:,} separate marks, as print has; it is not a line drawing")
    kept = marks.near(body, possible & ~weak, gap * marks.size_of(body))
    kept |= possible & marks.within(kept)
    if kept.all():
        return ink
    contrast = ink.contrast.copy()
    contrast.put(marks.pixels[~kept[marks.owners]], 0)
    return Ink(contrast, ink.level)


def _body(marks: Marks, candidates: np.ndarray, pen_width: float) -> np.ndarray:
    """The marks that are surely drawn: too long to be specks, and too thin to be blots or holes."""
    extents = marks.extents
    solid = marks.areas > 0.45 * extents**2
    lines = candidates & ~solid & (extents > max(0.15 * extents[candidates].max(), 4 * pen_width))
    if not lines.any():
        return candidates  # a drawing made of dots
    largest_stray = marks.size_of(lines) * np.where(solid, _LARGEST_BLOT, _LARGEST_SPECK)
    return lines | (candidates & (extents > np.maximum(largest_stray, 4 * pen_width)))


def _is_printed_dot(marks: Marks, specks: np.ndarray, body: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Which specks belong to dotted or dirty paper: there are many, all alike, on every side of the drawing."""
    outside = specks & ~marks.within(body)
    if outside.sum() < _FEWEST_PRINTED_DOTS or (marks.within(outside) & body).sum() < body.sum():
        return np.zeros_like(specks)
    peaks = marks.peak(contrast)
    return specks & (peaks < 1.3 * np.median(peaks[outside])) & (marks.areas < 2.5 * np.median(marks.areas[outside]))


def _is_frame(marks: Marks, mask: np.ndarray) -> np.ndarray:
    """Which marks are a scanner's lid or a strip of desk: they line whole sides of the picture, and do nothing else."""
    frame = np.zeros(len(marks.areas), bool)
    lined_sides = sum(side.mean() > 0.9 for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))
    if not lined_sides:
        return frame
    inner = _inner_mask(mask.shape)
    at_edge = (marks.low == 0).any(axis=1) | (marks.high == mask.shape).any(axis=1)
    outer = at_edge & (marks.mean(inner) == 0)
    if outer.all() or (at_edge & ~outer).any():
        return frame  # the drawing was cropped to its own lines
    pen = line_width(mask & inner)
    return outer if lined_sides < 4 or line_width(mask & ~inner) > 2 * pen else frame


def _judged(marks: Marks, ink: Ink, sheet: np.ndarray, edges: np.ndarray) -> _Verdicts:
    """Grain, folds, the sheet's edges and scraps of rules are fainter than the pen, straighter, or farther out."""
    from scipy import ndimage

    pen, side = central_pen_strength(ink.contrast), max(sheet.shape)
    peaks, extents = marks.peak(ink.contrast), marks.extents
    width = line_width(ink.contrast > max(pen / 2, ink.level))
    faint = (peaks < 0.65 * pen) | (marks.mean(ink.contrast) < 0.6 * np.median(ink.contrast[ink.contrast > pen / 2]))
    level_or_upright = (marks.high - marks.low).min(axis=1) < 0.15 * extents + 2 * width
    is_grain = (
        (peaks < max(0.4 * pen, 1.4 * ink.level)) | (marks.areas < 0.5 * width**2) | (faint & (extents < 3 * width))
    )

    rim = ~ndimage.minimum_filter(sheet, 2 * (side // 100) + 3, mode="constant")
    at_rim, long = marks.peak(rim), extents > 0.45 * min(sheet.shape)
    on_edges = marks.mean(edges | rim)
    is_edge = (marks.mean(rim) > 0.5) | (long & (on_edges > 0.5))
    is_fold = faint & (at_rim | (long & level_or_upright))
    outer = ~marks.peak(_inner_mask(sheet.shape))
    is_scrap = (extents < 0.1 * side) & (faint | (on_edges > 0.35) | (level_or_upright & (peaks < 0.8 * pen)))
    weak = is_scrap | (level_or_upright & (faint | (outer & long)))
    return _Verdicts(~(is_grain | is_edge | is_fold), only_if_near=at_rim | outer, only_if_within=weak)


def _inner_mask(shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    inner_part(mask)[:] = True
    return mask
