"""What the steps of reading a picture hand to each other."""

from dataclasses import dataclass

import numpy as np

Box = tuple[slice, slice]


class NoDrawing(Exception):
    """The picture holds no line drawing. The message says why."""


@dataclass(frozen=True)
class Ink:
    """`contrast` [rows, columns] is how far each pixel is from the paper, 0 to 255. Above `level` it is ink."""

    contrast: np.ndarray
    level: float

    @property
    def mask(self) -> np.ndarray:
        return self.contrast > int(self.level)


def box_around(mask: np.ndarray, margin: int = 0) -> Box:
    """The smallest box that holds a mask's pixels, of which there must be some."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return (
        slice(max(0, rows[0] - margin), rows[-1] + 1 + margin),
        slice(max(0, columns[0] - margin), columns[-1] + 1 + margin),
    )


def pen_strength(contrast: np.ndarray) -> float:
    """The contrast that a short line's worth of pixels reach. Unlike the maximum, a few specks do not set it."""
    line = max(1, max(contrast.shape) // 4)
    at_least = np.cumsum(np.bincount(contrast.ravel(), minlength=256)[::-1])
    return 255.0 - min(255, int(np.searchsorted(at_least, line)))


def inner_part(picture: np.ndarray) -> np.ndarray:
    """The picture without its outer eighth, which is where things that lie beside a sheet are seen."""
    rows, columns = (side // 8 for side in picture.shape)
    return picture[rows : len(picture) - rows, columns : picture.shape[1] - columns]


def central_pen_strength(contrast: np.ndarray) -> float:
    """The same, but not set by something dark near the edge, unless that is all there is."""
    inner, anywhere = pen_strength(inner_part(contrast)), pen_strength(contrast)
    return inner if inner > anywhere / 5 else anywhere


def line_width(mask: np.ndarray) -> float:
    """The mean width of a mask's lines in pixels: twice their area over the length of their edges."""
    padded = np.pad(mask, 1)
    steps = np.count_nonzero(padded[1:] != padded[:-1]) + np.count_nonzero(padded[:, 1:] != padded[:, :-1])
    # Counted in steps across and down, an edge of any direction comes out 4 / pi too long on average.
    return float(2 * np.count_nonzero(mask) / max(1, steps * np.pi / 4))


def rim_of(picture: np.ndarray) -> np.ndarray:
    """The outermost pixels."""
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def centre_weights(shape: tuple[int, ...]) -> np.ndarray:
    """1 in the middle of a picture, falling to nearly 0 at its edges: people aim the camera at the drawing."""
    down, across = (np.exp(-2.5 * np.linspace(-1, 1, count, dtype=np.float32) ** 2) for count in shape[:2])
    return np.outer(down, across)
