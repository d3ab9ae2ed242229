"""What `score` finds, as objects, rows and files."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.common.frames import data_frame
from sketchexplain.common.safe_text import spreadsheet_safe
from sketchexplain.metrics.plots import plot_curves, plot_values
from sketchexplain.metrics.result import Score
from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True)
class Scoreboard:
    """The `scores` of every model, method and metric, all measured on `sketches`.

    `left_out` counts the sketches that a model has seen in training, and `unknown_label_count` those of a class that a
    model lacks. `trained_on` names the models that have seen some of `sketches`, which takes `include_seen`.
    """

    scores: list[Score]
    unknown_label_count: int
    trained_on: list[str]
    left_out: int
    sketches: SketchSet = field(repr=False)
    caveats: list[str] = field(repr=False)

    def notes(self) -> list[str]:
        """What a reader of the figures should be told, a sentence each."""
        return self.caveats

    def to_frame(self, by_sketch: bool = False) -> Any:
        """A pandas data frame with a row for each score, or with `by_sketch` for each score and sketch."""
        return data_frame(self._sketch_rows() if by_sketch else self._rows())

    def save(self, folder: PathLike) -> None:
        """Writes `scores.json`, `scores.csv`, `scores-by-sketch.csv`, `scores.png` and, for curves, `curves.png`."""
        folder = Path(folder)
        if (folder / "scores.json").exists():
            raise SketchExplainError(f"{folder}: holds scores already, and results are never overwritten")
        folder.mkdir(parents=True, exist_ok=True)
        summaries = [score.summary() for score in self.scores]
        (folder / "scores.json").write_text(json.dumps(summaries, indent=1), encoding="utf-8")
        _write_table(folder / "scores.csv", list(self._rows()))
        _write_table(folder / "scores-by-sketch.csv", list(self._sketch_rows()))
        measured = [score for score in self.scores if score.value is not None]
        if measured:
            plot_values(measured, folder / "scores.png")
        if with_curves := [score for score in measured if score.figures.get("curve")]:
            plot_curves(with_curves, folder / "curves.png")

    def _rows(self) -> Iterator[dict[str, Any]]:
        for score in self.scores:
            yield {key: value for key, value in score.summary().items() if not isinstance(value, list)}

    def _sketch_rows(self) -> Iterator[dict[str, Any]]:
        identities = [{"source": sketch.source, "label": sketch.label} for sketch in self.sketches]
        for score in self.scores:
            names = {"model": score.model, "method": score.method, "metric": score.metric}
            columns = {name: _cells(values) for name, values in score.terms.items() if values.ndim == 1}
            for index, identity in enumerate(identities if columns else ()):
                yield names | identity | {name: column[index] for name, column in columns.items()}


def _cells(values: np.ndarray) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


def _write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([spreadsheet_safe(row.get(column)) for column in columns] for row in rows)
