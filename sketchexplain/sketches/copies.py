"""Finding the same drawing in two places."""

import numpy as np

from sketchexplain.sketches.sketchset import SketchSet


def copies_in(sketches: SketchSet, others: SketchSet) -> np.ndarray:
    """A mask [sketches] of those that have a copy among `others`."""
    return np.isin(sketches.fingerprints(), others.fingerprints())


def copy_groups(sketches: SketchSet) -> np.ndarray:
    """A number for each sketch, from 0, which it shares with its copies and with no other sketch."""
    return np.unique(sketches.fingerprints(), return_inverse=True)[1]
