"""Seeded samples for the analyses."""

from collections.abc import Sequence

import numpy as np

from sketchexplain.sketches.sketchset import SketchSet


def sample_per_class(sketches: SketchSet, classes: Sequence[str], count: int, seed: int) -> SketchSet:
    """Up to `count` sketches of each class, in the order of `classes`."""
    labels = sketches.class_numbers(classes)
    shuffled = np.random.default_rng(seed).permutation(len(sketches))
    return sketches[np.concatenate([shuffled[labels[shuffled] == label][:count] for label in range(len(classes))])]
