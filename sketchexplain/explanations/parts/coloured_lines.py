"""Drawing lines in the colours of their scores, for strokes and segments alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL.Image import Image

from sketchexplain.drawing.colours import Colour, signed_colours, unit_scaled
from sketchexplain.drawing.panels import Panel
from sketchexplain.explanations.parts.part import is_flat, sketch_view
from sketchexplain.sketches.sketch import Sketch

PANEL_SIZE = 192
_LINES_SINGLED_OUT = 4
_NEUTRAL, _FAINT = (185, 190, 196), (233, 236, 239)


def are_all_alike(scores: np.ndarray) -> bool:
    """Whether there are several scores, and none stands out."""
    return len(scores) > 1 and is_flat(scores)


def _shades(scores: np.ndarray) -> np.ndarray:
    return np.zeros_like(scores) if are_all_alike(scores) else unit_scaled(scores)


def lines_view(lines: Sketch, scores: np.ndarray, strengths: np.ndarray, noun: str, meaning: str) -> dict[str, Any]:
    """The strokes of `lines` for the page, shaded by `strengths`, with their `scores` as tooltips."""
    figure = {
        "caption": f"{meaning}: red is high, blue negative",
        "sketch": "faint",
        "lines": sketch_view(lines)["strokes"],
        "shades": _shades(strengths).astype(float).round(3).tolist(),
        "titles": [f"{noun} {number}: {score:.3g}" for number, score in enumerate(scores.tolist(), 1)],
    }
    return {"figures": [figure]}


def score_colours(scores: np.ndarray) -> list[Colour]:
    """Red for the highest scores, grey for 0 and blue for negative ones; all grey if they are all alike."""
    return [(red, green, blue) for red, green, blue in signed_colours(_shades(scores), _NEUTRAL).tolist()]


def strongest_lines(lines: Sketch, scores: np.ndarray, colours: Sequence[Colour], noun: str) -> list[Image]:
    """A picture of each of the few strokes of `lines` whose scores are farthest from 0, over the others."""
    pictures = []
    for index in np.argsort(-np.abs(scores), kind="stable")[:_LINES_SINGLED_OUT]:
        panel = Panel(PANEL_SIZE).sketch(lines, _FAINT).line(lines.strokes[index], colours[index])
        pictures.append(panel.finish(f"{noun} {index + 1}", f"{scores[index]:+.3g}"))
    return pictures
