"""Seeded samples of each class."""

from collections.abc import Sequence

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.sketches.sketchset import SketchSet


def places_in_class(labels: np.ndarray) -> np.ndarray:
    """For each of the labels [sketches], how many of the same class come before it."""
    by_class = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), int)
    places[by_class] = ragged.ranges(0, np.unique(labels, return_counts=True)[1])
    return places


def sampled_rows(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The indices of up to `count` of each class, class after class, and shuffled within each."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    chosen = shuffled[places_in_class(labels[shuffled]) < count]
    return chosen[np.argsort(labels[chosen], kind="stable")]


def sample_per_class(sketches: SketchSet, classes: Sequence[str], count: int, seed: int) -> SketchSet:
    """Up to `count` sketches of each class, in the order of `classes`."""
    labels = sketches.class_numbers(classes)
    rows = sampled_rows(labels, count, seed)
    return sketches[rows[labels[rows] >= 0]]
