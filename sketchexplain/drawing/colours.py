"""The colours of every picture, figure and page."""

import numpy as np

Colour = tuple[int, int, int]

PAPER, INK, MUTED, FRAME = (255, 255, 255), (33, 37, 41), (108, 117, 125), (206, 212, 218)
FOR, AGAINST = (214, 64, 39), (44, 110, 190)

STROKE_COLOURS: list[Colour] = [
    (63, 144, 218), (255, 169, 14), (189, 31, 1), (131, 45, 182), (169, 107, 89),
    (231, 99, 0), (146, 218, 221), (185, 172, 112), (113, 117, 129), (148, 164, 162),
]  # fmt: skip
"""The strokes' colours in turn, as RGB: Petroff's ten (2021), which colour-blind readers can tell apart."""


def stroke_colour(index: int) -> Colour:
    """The colour of a sketch's stroke of that number, the same in every picture."""
    return STROKE_COLOURS[index % len(STROKE_COLOURS)]


def signed_colours(values: np.ndarray, neutral: Colour = PAPER) -> np.ndarray:
    """RGB [..., 3] for `values` [...]: blue for -1, `neutral` for 0 and red for 1."""
    channels = [np.interp(values, [-1, 0, 1], stops) for stops in zip(AGAINST, neutral, FOR, strict=True)]
    return np.stack(channels, axis=-1).astype(np.uint8)


def unit_scaled(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max(initial=0) or 1)
