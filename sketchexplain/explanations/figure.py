"""Figures for a paper: results laid out as a grid or as filmstrips, with strokes and text as vectors."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.common.options import configured, option
from sketchexplain.drawing.colours import INK
from sketchexplain.drawing.grid import Cell, rows_that_fit, save_grid
from sketchexplain.drawing.panels import Panel
from sketchexplain.explanations.explanation import PLOT_SIZE, Explanation, load_explanation
from sketchexplain.explanations.parts.trajectory import Trajectory

# A two-column paper's widths in inches, and how many cells of a readable size fit across each.
_INCHES = {"column": 3.25, "page": 6.875}
_CELLS_ACROSS = {"column": 4, "page": 8}

Results = PathLike | Explanation | Iterable[PathLike | Explanation]


@dataclass(frozen=True)
class FigureOptions:
    """The options of `figure`."""

    layout: Literal["grid", "filmstrip"] = option(
        "grid", "grid sets methods and models side by side; filmstrip shows the steps of each search."
    )
    width: Literal["column", "page"] = option("page", "3.25 or 6.875 inches.")
    limit: int | None = option(
        None, "Show the first N sketches. Default: as many as fit a page.", minimum=1, maximum=200
    )


class FigureContents(NamedTuple):
    """How many of the sketches a figure shows."""

    shown: int
    total: int


def figure(results: Results, out: PathLike, **options: object) -> FigureContents:
    """Lays out explanations, result files or runs' folders in a new `.pdf`, `.svg` or `.png` file.

    In a grid, each sketch stands beside its result from every method and model. `options` are those of `FigureOptions`.

        figure(["run-a", "run-b"], "compared.pdf", width="column")
    """
    chosen = configured(FigureOptions(), options, "figure")
    inches, across = _INCHES[chosen.width], _CELLS_ACROSS[chosen.width]
    sketches = _by_sketch(_opened(results))
    if chosen.layout == "filmstrip":
        searches = [group for each in sketches if (group := [result for result in each if result.find(Trajectory)])]
        if not searches:
            raise SketchExplainError("a filmstrip needs a method that moves or changes strokes, such as sli")
        shown = chosen.limit or max(1, rows_that_fit(inches, across) // max(map(len, searches)))
        rows = [_filmstrip(result, across - 1) for group in searches[:shown] for result in group]
        save_grid(rows, Path(out), inches)
        return FigureContents(len(searches[:shown]), len(searches))

    columns = list(dict.fromkeys(column for group in sketches for column in _by_column(group)))
    # Where there are few columns, several sketches share a row, so that the figure fills its width.
    per_row = max(1, min(len(sketches), chosen.limit or across, across // (1 + len(columns))))
    shown = chosen.limit or per_row * rows_that_fit(inches, per_row * (1 + len(columns)))
    blocks = [_grid_block(group, columns, place < per_row) for place, group in enumerate(sketches[:shown])]
    rows = [
        [cell for block in blocks[first : first + per_row] for cell in block]
        for first in range(0, len(blocks), per_row)
    ]
    save_grid(rows, Path(out), inches)
    return FigureContents(len(blocks), len(sketches))


def _opened(results: Results) -> Iterator[Explanation]:
    for result in [results] if isinstance(results, str | os.PathLike | Explanation) else results:
        if isinstance(result, Explanation):
            yield result
        elif Path(result).is_dir():
            yield from map(load_explanation, _result_files(Path(result)))
        else:
            yield load_explanation(result)


def _result_files(folder: Path) -> list[Path]:
    # By length first, so that sketch 10000 comes after sketch 9999.
    files = sorted(folder.glob("*.npz"), key=lambda path: (len(path.name.partition("-")[0]), path.name))
    if not files:
        runs = sorted(run.name for run in folder.glob("run-*"))
        hint = f"; name one of the runs in it, such as {folder / runs[-1]}" if runs else ""
        raise SketchExplainError(f"{folder}: it holds no result files of `explain`{hint}")
    return files


def _by_sketch(results: Iterable[Explanation]) -> list[list[Explanation]]:
    groups: dict[object, list[Explanation]] = {}
    for result in results:
        sketch = result.sketch
        # A picture and the strokes traced from it are one sketch. Other sketches may share a name, such as "drawing".
        points = None if sketch.from_image or sketch.traced else sketch.points.tobytes()
        groups.setdefault((sketch.source, points), []).append(result)
    if not groups:
        raise SketchExplainError("there are no results to lay out")
    return list(groups.values())


class _Column(NamedTuple):
    method: str
    model: str
    repeat: int  # runs may differ only in their target, options or seed


def _by_column(results: Sequence[Explanation]) -> dict[_Column, Explanation]:
    columns: dict[_Column, Explanation] = {}
    for result in results:
        repeat = sum(column[:2] == (result.method, result.model) for column in columns)
        columns[_Column(result.method, result.model, repeat)] = result
    return columns


def _grid_block(results: Sequence[Explanation], columns: Sequence[_Column], is_headed: bool) -> list[Cell]:
    """The sketch as drawn, then its result in each column."""
    sketch, by_column = results[0].sketch, _by_column(results)
    several_models = len({column.model for column in columns}) > 1
    cells = [Cell(Panel().sketch(sketch, INK, 0.8), "sketch" if is_headed else "", _as_drawn(results))]
    for column in columns:
        heading = column.method + (f" ({column.repeat + 1})" if column.repeat else "")
        if several_models:
            heading += f"\n{Path(column.model).name}"
        cell = Cell(None, heading if is_headed else "", "")
        if result := by_column.get(column):
            misread = f"\nread as {result.prediction}" if several_models and result.right is False else ""
            cell = Cell(result.panel(), cell.heading, result.caption + misread)
        cells.append(cell)
    return cells


def _as_drawn(results: Sequence[Explanation]) -> str:
    first = results[0]
    if len({result.model for result in results}) > 1 or first.right:
        return first.sketch.label or ""
    return f"{first.sketch.label or 'no label'}\nread as {first.prediction}"


def _filmstrip(result: Explanation, frames: int) -> list[Cell]:
    run, sketch = result.part(Trajectory), result.sketch
    cells = [Cell(Panel().sketch(sketch), result.method, f"{result.source_confidence:.0%} {result.source_class}")]
    for step in run.spread(frames):
        caption = f"{run.confidence[0, step]:.0%} {result.target}"
        cells.append(Cell(run.panel(sketch, PLOT_SIZE, step), f"step {step}", caption))
    return cells
