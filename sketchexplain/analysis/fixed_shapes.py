"""The seven shapes of Alaniz et al. (2022), each fitted to a stroke by least squares."""

import numpy as np

from sketchexplain.sketches.geometry import resample
from sketchexplain.sketches.primitives import POINTS


def _arc(turns: float) -> list[complex]:
    return list(np.exp(2j * np.pi * turns * np.linspace(0, 1, POINTS)))


OUTLINES: dict[str, list[complex]] = {
    "line": [0, 1],
    "arc": _arc(0.5),
    "circle": _arc(1),
    "square": [0, 1, 1 + 1j, 1j, 0],
    "triangle": [0, 1, 0.5 + 0.87j, 0],
    "U": [0, 1j, 1 + 1j, 1],
    "L": [0, 1j, 1 + 1j],
}


def stretched_onto(templates: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """The affine image of each template that is closest to its stroke; both are [..., POINTS, 2]."""
    basis = np.concatenate([templates, np.ones_like(templates[..., :1])], axis=-1)
    return basis @ (np.linalg.pinv(basis, rcond=1e-3) @ strokes)


def nearest_fixed_shapes(strokes: np.ndarray) -> np.ndarray:
    """For [strokes, POINTS, 2], the best fit among the seven shapes."""
    outlines = [np.column_stack([np.real(outline), np.imag(outline)]) for outline in OUTLINES.values()]
    templates = resample(np.concatenate(outlines), np.array([len(outline) for outline in outlines]), POINTS)
    fits = stretched_onto(templates[:, None], strokes)
    return fits[((fits - strokes) ** 2).sum((2, 3)).argmin(0), np.arange(len(strokes))]
