"""Accuracy on labelled sketches."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common import distributed
from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.batching import all_logits
from sketchexplain.models.loading import DEFAULT_MODEL, as_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.readers.discovery import split_or_whole
from sketchexplain.readers.reading import read_files
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_MARKS_PER_CLASS = 3
_WINDOW = 4096


@dataclass(frozen=True)
class Evaluation:
    model: str
    classes: Sequence[str] = field(repr=False)
    sketches: SketchSet = field(repr=False)
    labels: np.ndarray = field(repr=False)
    ranking: np.ndarray = field(repr=False)  # each sketch's five likeliest classes
    unknown_label_count: int
    trained_on: bool

    @property
    def count(self) -> int:
        return len(self.labels)

    @property
    def predictions(self) -> np.ndarray:
        return self.ranking[:, 0]

    @property
    def accuracy(self) -> float:
        return float((self.predictions == self.labels).mean())

    @property
    def top5_accuracy(self) -> float:
        return float((self.ranking == self.labels[:, None]).any(1).mean())

    @property
    def confusion(self) -> np.ndarray:
        """Counts, [true class, predicted class]."""
        size = len(self.classes)
        return np.bincount(self.labels * size + self.predictions, minlength=size * size).reshape(size, size)

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "accuracy": self.accuracy,
            "top5_accuracy": self.top5_accuracy,
            "count": self.count,
            "unknown_label_count": self.unknown_label_count,
            "trained_on": self.trained_on,
            "per_class": {
                name: {"accuracy": float(row[place] / row.sum()), "count": int(row.sum())}
                for place, (name, row) in enumerate(zip(self.classes, self.confusion, strict=True))
                if row.any()
            },
        }


def evaluate(
    data: PathLike | Sequence[Sketch],
    model: Classifier | PathLike = DEFAULT_MODEL,
    *,
    on_bad: OnBad = refuse,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Evaluation:
    """Scores the sketches whose labels the model knows, and counts the others."""
    model = as_model(model)
    known, unknown_count = of_known_classes(held_out_set(data, model.classes, on_bad), model, on_bad)

    def rank(part: slice) -> np.ndarray:
        rankings = [np.zeros((0, min(5, len(model.classes))), int)]
        for window in known[part].batches(_WINDOW):
            rankings.append(np.argsort(-all_logits(model, window), kind="stable")[:, :5].copy())
            on_progress(len(window))
        return np.concatenate(rankings)

    labels, ranking = known.class_numbers(model.classes), distributed.shared_rows(len(known), rank)
    return Evaluation(
        model.info.name, model.classes, known, labels, ranking, unknown_count, was_trained_on(model, known)
    )


def of_known_classes(sketches: SketchSet, model: Classifier, on_bad: OnBad) -> tuple[SketchSet, int]:
    """The sketches that the model takes and whose class it knows, and how many have another class."""
    known = sketches.class_numbers(model.classes) >= 0
    if not len(sketches):
        raise SketchExplainError("the data holds no usable sketches")
    if not known.any():
        seen = ", ".join(map(repr, sketches.label_names[:3]))
        raise SketchExplainError(f"{sketches[0].source}: {model.info.name} knows none of the data's labels ({seen})")
    usable = accepted_set(model, sketches if known.all() else sketches[known], on_bad)
    if not len(usable):
        raise SketchExplainError(f"{model.info.name} can take none of the sketches")
    return usable, int((~known).sum())


def held_out_set(data: PathLike | Sequence[Sketch], classes: Sequence[str], on_bad: OnBad) -> SketchSet:
    """What to measure on: a split folder's test split, else its validation split, else all of `data`."""
    if not isinstance(data, str | os.PathLike):
        return SketchSet.of(data)
    return read_files(split_or_whole(Path(data), ("test", "valid"), classes), None, None, on_bad)


def training_marks(fingerprints: np.ndarray, labels: np.ndarray) -> str:
    """The hashes of the first few training sketches of each class, by which that data is known again."""
    firsts = [np.flatnonzero(labels == label)[:_MARKS_PER_CLASS] for label in np.unique(labels)]
    return fingerprints[np.concatenate(firsts)].astype("<u8").tobytes().hex()


def was_trained_on(model: Classifier, sketches: SketchSet) -> bool:
    marks = np.frombuffer(bytes.fromhex(model.info.training.get("marks", "")), "<u8")
    return bool(np.isin(marks, sketches.fingerprints()).any())
