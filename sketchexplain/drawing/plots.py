"""Charts. They use matplotlib's object interface, which needs no display and leaves pyplot alone."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NAMED_CLASSES = 60


@contextmanager
def chart(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure that is saved at the end of the block. Labels stay text, even with `$` in them."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    style = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    with rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), dpi=110, layout="constrained")
        yield figure
        figure.savefig(path)


def plot_learning_curve(history: Sequence[Mapping[str, Any]], path: Path) -> None:
    with chart(path, 8, 3.2) as figure:
        titles = {"loss": "training loss", "valid_accuracy": "validation accuracy"}
        for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
            axes.plot([epoch["epoch"] for epoch in history], [epoch[key] for epoch in history], marker="o", ms=3)
            axes.set(title=title, xlabel="epoch")
            axes.locator_params("x", integer=True, min_n_ticks=1)
            axes.grid(alpha=0.3)


def class_matrix(axes: Axes, values: np.ndarray, rows: Sequence[str], columns: Sequence[str], **style: Any) -> Any:
    """A matrix with class names along its sides, where they fit."""
    image = axes.imshow(values, interpolation="nearest", **style)
    if max(len(rows), len(columns)) <= _MOST_NAMED_CLASSES:
        axes.set_yticks(range(len(rows)), [name[:24] for name in rows], fontsize=8)
        axes.set_xticks(range(len(columns)), [name[:24] for name in columns], fontsize=8, rotation=90)
    return image


def plot_confusion(confusion: np.ndarray, classes: Sequence[str], path: Path) -> None:
    from matplotlib.colors import PowerNorm

    side = min(12, 3.5 + 0.16 * len(classes))
    shares = confusion / np.maximum(1, confusion.sum(1, keepdims=True))
    with chart(path, side + 1, side) as figure:
        axes = figure.subplots()
        image = class_matrix(axes, shares, classes, classes, cmap="Blues", norm=PowerNorm(0.4, 0, 1))
        accuracy = confusion.trace() / confusion.sum()
        axes.set(xlabel="predicted", ylabel="true", title=f"{accuracy:.1%} of {confusion.sum():,} sketches right")
        figure.colorbar(image, label="share of the true class", shrink=0.7, ticks=[0, 0.01, 0.05, 0.2, 0.5, 1])
