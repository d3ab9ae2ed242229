"""Removing the printed lines of ruled and squared paper.

A drawing has straight lines too. Printed ones are told from them by coming as a family: long, many, parallel, evenly
spaced, and either fainter than the pen or running on past the drawing.
"""

from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from sketchexplain.readers.pictures.ink import pen_strength
from sketchexplain.readers.pictures.long_lines import LongLine, long_lines, pixels_along, strip_along

_FEWEST_IN_FAMILY = 5
_WIDEST_FAN = np.radians(12)  # perspective makes parallel lines converge


def without_ruling(contrast: np.ndarray, faintest: float) -> np.ndarray:
    """`contrast` [rows, columns] less any ruling that is stronger than `faintest`."""
    lines = long_lines(contrast, faintest)
    family = _largest_family(lines)
    if not family:
        return _without_margin(contrast, lines, faintest)
    normal = family[len(family) // 2].normal
    across = [rule for rule in lines if _angle_between(rule.normal, 1j * normal) < 1.5 * _WIDEST_FAN]
    breadth = np.ptp([(rule.middle / normal).real for rule in family])
    # Rules run on through a margin, while a ladder's rungs end at its rails.
    margins = [rule for rule in across if rule.length > 0.85 * min(breadth, len(rule.path)) and _crosses(rule, family)]
    rest = _erased(contrast, family, _largest_family(across) + margins, faintest)
    if not _is_printed(family, rest, faintest):
        return contrast
    # Under a dark pen, all that is as faint as the ruling can go, with any rule that was overlooked.
    darkest_print = _darkest(family[len(family) // 2], faintest)
    return rest * (rest > darkest_print) if pen_strength(rest) > 2.2 * darkest_print else rest


def _crosses(line: LongLine, family: list[LongLine]) -> bool:
    """Whether the family's rules reach well beyond a line on both of its sides."""
    sides = np.sort([((rule.ends - line.middle) / line.normal).real for rule in family])
    before, after = np.median(sides, axis=0)
    return bool(min(-before, after) > 0.02 * (after - before))


def _without_margin(contrast: np.ndarray, lines: list[LongLine], faintest: float) -> np.ndarray:
    """Less an upright line that runs from the top of the sheet to its bottom, beside a drawing that does not."""
    height, width = contrast.shape
    upright = [rule for rule in lines if _angle_between(rule.normal, 1) < _WIDEST_FAN and rule.length > 0.88 * height]
    margins = [rule for rule in upright if 0.03 < min(rule.middle.real, width - rule.middle.real) / width < 0.28]
    if not margins:
        return contrast
    rest = _erased(contrast, [], margins, faintest)
    return rest if pen_strength(rest) > faintest and _runs_past(margins, rest) else contrast


def _angle_between(one: complex, other: complex) -> float:
    return abs(np.angle((one / other) ** 2)) / 2


def _largest_family(lines: list[LongLine]) -> list[LongLine]:
    """The most lines that are about parallel, in order, if there are enough of them and they are evenly spaced."""
    if len(lines) < _FEWEST_IN_FAMILY:
        return []
    normals, lengths = np.array([rule.normal for rule in lines]), np.array([rule.length for rule in lines])
    alike = np.abs(np.angle((normals[:, None] / normals) ** 2)) / 2 < _WIDEST_FAN
    members = alike[(alike @ lengths).argmax()]
    normal = np.sqrt(np.mean(normals[members] ** 2))
    # The drawing's own lines are shorter than the rules, unless a corner of the picture cuts those.
    usual_length = np.median(lengths[members])
    family = [rule for rule in compress(lines, members) if rule.length > min(0.75 * usual_length, 0.9 * len(rule.path))]
    family.sort(key=lambda rule: (rule.middle / normal).real)
    gaps = np.array([abs(((b.middle - a.middle) / a.normal).real) for a, b in pairwise(family)])
    gaps = gaps[gaps > 3]  # one line may have been found twice
    if len(gaps) < _FEWEST_IN_FAMILY - 1:
        return []
    even = np.abs(np.log(gaps[1:] / gaps[:-1])) < 0.2
    if even.sum() < max(_FEWEST_IN_FAMILY - 2, 0.3 * len(even)):
        return []
    # A rule that is darker than the others in places has been drawn over. One that is darker throughout is a margin.
    usual = float(np.median([rule.strength for rule in family]))
    strengths = [max(usual, min(rule.strength, max(1.2 * usual, 1.4 * rule.weakest))) for rule in family]
    return [replace(rule, strength=strength) for rule, strength in zip(family, strengths, strict=True)]


def _darkest(rule: LongLine, faintest: float) -> int:
    """The most contrast that print and grain together can have on a rule."""
    return int(min(255, 1.15 * rule.strength + faintest / 2))


def _erased(contrast: np.ndarray, along: list[LongLine], across: list[LongLine], faintest: float) -> np.ndarray:
    """Without the rules of either direction, but with the pen's lines that are darker than they are, or cross them."""
    printed, half_widths = np.zeros((2, *contrast.shape), np.uint8), []
    for layer, rules in zip(printed, (along, across), strict=True):
        for rule in rules:
            profile = np.median(strip_along(contrast, rule.path[rule.inked], rule.normal, 6), axis=1)
            half_widths.append((profile - profile.min() > 0.25 * np.ptp(profile)).sum() / 2 + 0.75)
            band = pixels_along(contrast.shape, _in_half_steps(rule.path), rule.normal, _across(half_widths[-1]))
            layer.put(band, np.maximum(layer.take(band), _darkest(rule, faintest)))
    # Where two rules cross, their darkness adds up.
    rest = contrast * (contrast > printed.sum(axis=0, dtype=np.uint16))
    mended, pen = rest.copy(), pen_strength(rest)
    for rule, half_width in zip(along + across, half_widths, strict=True):
        if pen < 2.5 * rule.strength:
            _mend_crossings(mended, rest, rule, half_width)
    return mended


def _mend_crossings(mended: np.ndarray, rest: np.ndarray, rule: LongLine, half_width: float) -> None:
    """Draw a pale line across the rule's band again, wherever it meets both banks."""
    path = _in_half_steps(rule.path)
    for slant in (-2, -1, 0, 1, 2):
        direction = rule.normal * (1 + 1j * slant)
        banks = rest.take(pixels_along(rest.shape, path, direction, (half_width + 1) * np.array([-1, 1]))).min(axis=0)
        crossed = np.flatnonzero(banks)
        band = pixels_along(rest.shape, path[crossed], direction, _across(half_width))
        mended.put(band, np.maximum(mended.take(band), banks[crossed]))


def _in_half_steps(path: np.ndarray) -> np.ndarray:
    """Whole steps would leave holes in a slanting band."""
    return np.interp(np.arange(0, len(path) - 0.5, 0.5), np.arange(len(path)), path)


def _across(half_width: float) -> np.ndarray:
    return np.arange(-half_width, half_width + 0.1, 0.5)


def _is_printed(family: list[LongLine], rest: np.ndarray, faintest: float) -> bool:
    """Whether a family is the paper's, and not the rungs of a ladder or the rails of a fence."""
    strength, pen = np.median([rule.strength for rule in family]), pen_strength(rest)
    fills_the_page = np.median([rule.length / len(rule.path) for rule in family]) > 0.85
    return bool(strength < 0.7 * pen or (fills_the_page and (pen <= faintest or _runs_past(family, rest))))


def _runs_past(rules: list[LongLine], rest: np.ndarray) -> bool:
    """Whether most of the rules end outside the box around the rest of the ink."""
    rows, columns = np.nonzero(rest >= max(1, 0.7 * pen_strength(rest)))
    # Quantiles, because what is left of the rules' own ends is no part of the drawing.
    (top, left), (bottom, right) = np.quantile(np.column_stack([rows, columns]), [0.02, 0.98], axis=0)
    ends = np.concatenate([rule.ends for rule in rules])
    beyond = np.max([top - ends.imag, ends.imag - bottom, left - ends.real, ends.real - right], axis=0)
    return bool(np.mean(beyond > 0.06 * max(rest.shape)) > 0.5)
