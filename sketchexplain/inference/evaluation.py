"""The result of `evaluate`: how often a model is right, and where it goes wrong."""

from __future__ import annotations

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.common.frames import data_frame
from sketchexplain.common.safe_text import spreadsheet_safe
from sketchexplain.drawing.plots import plot_confusion
from sketchexplain.inference.held_out import HeldOut
from sketchexplain.sketches.sketchset import SketchSet

_Z_95 = 1.959964
_MOST_MISTAKES_IN_JSON = 20_000
_MISTAKE_COLUMNS = ("source", "label", "prediction", "confidence")


@dataclass(frozen=True)
class Evaluation:
    """One model's answers on labelled sketches, and the figures that follow from them.

    `labels` [sketches] and `ranking` [sketches, 5], each sketch's likeliest classes, are places in `classes`.
    `confidences` [sketches] are the probabilities of the predictions. `warning` calls out a model that is near chance.
    """

    model: str
    classes: Sequence[str] = field(repr=False)
    held_out: HeldOut = field(repr=False)
    labels: np.ndarray = field(repr=False)
    ranking: np.ndarray = field(repr=False)
    confidences: np.ndarray = field(repr=False)
    warning: str | None = None

    @property
    def sketches(self) -> SketchSet:
        """The sketches that were measured."""
        return self.held_out.sketches

    @property
    def count(self) -> int:
        """How many sketches were measured."""
        return len(self.labels)

    @property
    def left_out(self) -> int:
        """How many were not, because a model saw them in training."""
        return self.held_out.left_out

    @property
    def unknown_label_count(self) -> int:
        """How many were not, because a model lacks their class."""
        return self.held_out.unknown_label_count

    @property
    def trained_on(self) -> bool:
        """Whether the model saw some of the measured sketches in training, as `include_seen` allows."""
        return self.model in self.held_out.trained_on

    @property
    def predictions(self) -> np.ndarray:
        """[sketches] of class numbers."""
        return self.ranking[:, 0]

    @property
    def right(self) -> np.ndarray:
        """A mask [sketches] of the right predictions."""
        return self.predictions == self.labels

    @property
    def accuracy(self) -> float:
        """The share of right predictions."""
        return float(self.right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% confidence interval of the accuracy."""
        padded_count = self.count + _Z_95**2
        middle = (self.right.sum() + _Z_95**2 / 2) / padded_count
        half = _Z_95 * np.sqrt(self.count * self.accuracy * (1 - self.accuracy) + _Z_95**2 / 4) / padded_count
        return max(0.0, round(float(middle - half), 12)), min(1.0, round(float(middle + half), 12))

    @property
    def top5_accuracy(self) -> float:
        """The share of sketches whose label is among the five likeliest classes."""
        return float((self.ranking == self.labels[:, None]).any(1).mean())

    @cached_property
    def confusion(self) -> np.ndarray:
        """Counts, [true class, predicted class]."""
        size = len(self.classes)
        return np.bincount(self.labels * size + self.predictions, minlength=size * size).reshape(size, size)

    @property
    def per_class(self) -> dict[str, dict[str, Any]]:
        """The `accuracy` and `count` of each class that has sketches."""
        return {
            name: {"accuracy": float(row[place] / row.sum()), "count": int(row.sum())}
            for place, (name, row) in enumerate(zip(self.classes, self.confusion, strict=True))
            if row.any()
        }

    @cached_property
    def mistakes(self) -> list[dict[str, Any]]:
        """The `source`, `label`, `prediction` and `confidence` of each mistake, the most confident first."""
        return self.worst_mistakes(self.count)

    def worst_mistakes(self, count: int) -> list[dict[str, Any]]:
        """The first `count` of `mistakes`, without the cost of listing the others."""
        return [self._answer(index) for index in self._wrong[:count]]

    def difference_from(self, other: Evaluation) -> dict[str, Any]:
        """This accuracy less that of `other`, from the same `evaluate_together`, with a paired 95% interval.

        `only_this_right` and `only_other_right` count the sketches on which they differ. The interval is Agresti and
        Min's (2005), which adds half a sketch to each of the four counts.
        """
        if other.held_out is not self.held_out:
            raise SketchExplainError("to compare models on the same sketches, use evaluate_together")
        gained, lost = int((self.right & ~other.right).sum()), int((other.right & ~self.right).sum())
        count = self.count + 2
        middle = (gained - lost) / count
        half = _Z_95 * (gained + lost + 1 - count * middle**2) ** 0.5 / count
        return {
            "from": other.model,
            "accuracy": (gained - lost) / self.count,
            "interval": [max(-1.0, middle - half), min(1.0, middle + half)],
            "only_this_right": gained,
            "only_other_right": lost,
        }

    def summary(self) -> dict[str, Any]:
        """The figures and up to 20,000 mistakes, as JSON types. `confusion[label][prediction]` omits zeros."""
        return {
            "model": self.model,
            "accuracy": self.accuracy,
            "interval": list(self.interval),
            "top5_accuracy": self.top5_accuracy,
            "count": self.count,
            "left_out": self.left_out,
            "unknown_label_count": self.unknown_label_count,
            "trained_on": self.trained_on,
            "warning": self.warning,
            "per_class": self.per_class,
            "confusion": {
                name: {self.classes[column]: int(row[column]) for column in np.flatnonzero(row).tolist()}
                for name, row in zip(self.classes, self.confusion, strict=True)
                if row.any()
            },
            "mistake_count": len(self._wrong),
            "mistakes": self.worst_mistakes(_MOST_MISTAKES_IN_JSON),
        }

    def to_frame(self) -> Any:
        """A pandas data frame, a row a sketch: `source`, `label`, `prediction`, `confidence`, `right` and `model`."""
        return data_frame(
            self._answer(index) | {"right": right, "model": self.model}
            for index, right in enumerate(self.right.tolist())
        )

    def save(self, folder: PathLike, **more: Any) -> None:
        """Writes `evaluation.json`, with the keys `more` added, `mistakes.csv` and `confusion.png` as new files."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "evaluation.json").open("x", encoding="utf-8") as file:
            json.dump(self.summary() | more, file, indent=1)
        with (folder / "mistakes.csv").open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            table = csv.writer(file)
            table.writerow(_MISTAKE_COLUMNS)
            for mistake in map(self._answer, self._wrong):
                table.writerow([spreadsheet_safe(mistake[column]) for column in _MISTAKE_COLUMNS])
        plot_confusion(self.confusion, self.classes, folder / "confusion.png")

    @cached_property
    def _wrong(self) -> np.ndarray:
        wrong = np.flatnonzero(~self.right)
        return wrong[np.argsort(-self.confidences[wrong], kind="stable")]

    def _answer(self, index: int) -> dict[str, Any]:
        return {
            "source": self.held_out.data[int(self.held_out.rows[index])].source,
            "label": self.classes[self.labels[index]],
            "prediction": self.classes[self.ranking[index, 0]],
            "confidence": round(float(self.confidences[index]), 6),
        }
