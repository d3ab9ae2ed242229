"""Finding a picture's long, nearly straight lines. Places and directions are complex numbers, x + iy."""

from dataclasses import dataclass

import numpy as np

_SHORTEST = 0.35  # of the picture's shorter side
_MOST_CANDIDATES = 300
_MOST_VOTERS = 20_000
_PIECES = 16


@dataclass(frozen=True)
class LongLine:
    """`path` runs across the whole picture in steps of a pixel, and `normal` is the unit at right angles to it."""

    path: np.ndarray
    normal: complex
    inked: slice  # the stretch of the path that the line covers
    weakest: float  # the contrast of its fainter stretches
    strength: float  # and of its darker ones

    @property
    def middle(self) -> complex:
        return self.path[(self.inked.start + self.inked.stop) // 2]

    @property
    def ends(self) -> np.ndarray:
        return self.path[self.inked][[0, -1]]

    @property
    def length(self) -> int:
        return self.inked.stop - self.inked.start


def long_lines(contrast: np.ndarray, faintest: float) -> list[LongLine]:
    """The lines in `contrast` [rows, columns] that are stronger than `faintest`. One may be listed twice."""
    followed = (_followed(contrast, faintest, *candidate) for candidate in _candidates(contrast, faintest))
    return [line for line in followed if line]


def _candidates(contrast: np.ndarray, faintest: float) -> list[tuple[complex, float]]:
    """Each likely line's unit normal and distance from the top left corner, by the Hough transform."""
    from scipy import ndimage
    from skimage.transform import hough_line

    padded = np.pad(contrast, 1)
    crests = (contrast > faintest) & (
        ((contrast >= padded[:-2, 1:-1]) & (contrast > padded[2:, 1:-1]))
        | ((contrast >= padded[1:-1, :-2]) & (contrast > padded[1:-1, 2:]))
    )
    where = np.flatnonzero(crests)
    share = min(1, _MOST_VOTERS / max(1, len(where)))
    crests.flat[where[np.random.default_rng(0).random(len(where)) >= share]] = False
    # The angles start between the usual directions, so that no family is split by their two ends.
    votes, angles, distances = hough_line(crests, np.radians(np.arange(-45, 135, 0.5)))
    votes = ndimage.uniform_filter1d(votes.astype(np.float32), 3, axis=0) * (3 / share)
    votes -= ndimage.uniform_filter(votes, 25)  # any line through grain, or across rules, collects some
    peaks = (votes == ndimage.maximum_filter(votes, (5, 13))) & (votes > 0.5 * _SHORTEST * min(contrast.shape))
    best = np.argwhere(peaks)[np.argsort(-votes[peaks])[:_MOST_CANDIDATES]]
    return [(np.exp(1j * angles[column]), distances[row]) for row, column in best]


def _followed(contrast: np.ndarray, faintest: float, normal: complex, distance: float) -> LongLine | None:
    """The line that lies near a straight candidate, if it is long and unbroken. It may bend with the page."""
    from scipy import ndimage

    height, width = contrast.shape
    path = normal * (distance + 1j * np.arange(-height - width, height + width))
    path = path[(path.real > -3) & (path.real < width + 2) & (path.imag > -3) & (path.imag < height + 2)]
    shortest = max(_SHORTEST * min(height, width), 2 * _PIECES)
    if len(path) < shortest:
        return None
    # Most candidates are chance alignments, which this quick look turns away.
    near = strip_along(contrast, path, normal, 2) > faintest
    if near.any(axis=0).sum() < 0.8 * shortest:
        return None
    path = path + normal * _bend(strip_along(contrast, path, normal, 3 + max(height, width) // 200), faintest)
    crest = strip_along(contrast, path, normal, 1).max(axis=0)
    runs, count = ndimage.label(ndimage.uniform_filter1d((crest > faintest).astype(float), len(path) // 24 + 1) > 0.6)
    if not count:
        return None
    inked = max((run for (run,) in ndimage.find_objects(runs)), key=lambda run: run.stop - run.start)
    line = LongLine(path, normal, inked, *np.quantile(crest[inked], [0.25, 0.8]).tolist())
    return line if line.length >= shortest else None


def _bend(strip: np.ndarray, faintest: float) -> np.ndarray:
    """How far a line lies from the middle row of its strip, at each column: a parabola through its pieces."""
    reach, length = len(strip) // 2, strip.shape[1]
    pieces = strip[:, : length - length % _PIECES].reshape(len(strip), _PIECES, -1).mean(axis=2)
    offsets, places = np.arange(-reach, reach + 1), (np.arange(_PIECES) + 0.5) * (length // _PIECES)
    curve = np.zeros(3)
    for _ in range(2):
        nearby = pieces * (np.abs(offsets[:, None] - np.polyval(curve, places)) <= 2.5)
        weights = np.maximum(nearby - 0.6 * nearby.max(axis=0), 0)
        seen = nearby.max(axis=0) > faintest / 2
        if seen.sum() < 4:
            break
        found = (offsets @ weights)[seen] / weights.sum(axis=0)[seen]
        curve = np.polyfit(places[seen], found, 2)
        # Where the pen runs beside the line it pulls the parabola away, so the worst pieces are left out.
        errors = np.abs(found - np.polyval(curve, places[seen]))
        if 4 <= (close := errors <= max(0.5, np.quantile(errors, 0.7))).sum() < len(close):
            curve = np.polyfit(places[seen][close], found[close], 2)
    return np.polyval(curve, np.arange(length)).clip(-reach, reach)


def pixels_along(shape: tuple[int, ...], path: np.ndarray, normal: complex, offsets: np.ndarray) -> np.ndarray:
    """Flat indices [offsets, steps] of the pixels beside a path."""
    places = path + normal * offsets[:, None]
    rows, columns = np.rint(places.imag).astype(int), np.rint(places.real).astype(int)
    return np.ravel_multi_index((rows, columns), shape, mode="clip")


def strip_along(contrast: np.ndarray, path: np.ndarray, normal: complex, reach: int) -> np.ndarray:
    """The picture along a path, straightened: [2 * reach + 1, steps]."""
    return contrast.take(pixels_along(contrast.shape, path, normal, np.arange(-reach, reach + 1)))
