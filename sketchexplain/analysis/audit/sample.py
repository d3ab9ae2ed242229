"""Sketches together with what a model says of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True, eq=False)
class AuditSample:
    """`sketches`, their `labels`, the model's `answers`, and its `confidence` in them. The arrays are [sketches].

    Classes are places in `model.classes`. In data without labels, the model's answers stand in for them.
    """

    sketches: SketchSet
    labels: np.ndarray
    answers: np.ndarray
    confidence: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: slice | np.ndarray) -> AuditSample:
        """A part of the sample, by slice, mask or array of numbers."""
        return AuditSample(self.sketches[index], self.labels[index], self.answers[index], self.confidence[index])

    @property
    def read_right(self) -> np.ndarray:
        """A mask [sketches] of those that the model names correctly."""
        return self.answers == self.labels

    @property
    def has_strokes(self) -> np.ndarray:
        """A mask [sketches] of those that are not pictures."""
        return ~self.sketches.records["from_image"]

    def pick(self, among: np.ndarray, count: int, rng: np.random.Generator) -> AuditSample:
        """Up to `count` of the sketches where the mask `among` is true, in random order."""
        rows = np.flatnonzero(among)
        return self[rng.choice(rows, min(count, len(rows)), replace=False)]
