"""Charts. They use matplotlib's object interface, which needs no display and leaves pyplot alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sketchexplain.drawing.colours import STROKE_COLOURS
from sketchexplain.drawing.fonts import legible, usual_font

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NAMED_CLASSES = 60


_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # labels stay text, even with `$` in them
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # TrueType; publishers refuse the default, Type 3
}


@contextmanager
def chart(
    path: Path, width: float, height: float, dpi: int = 110, layout: Literal["constrained"] | None = "constrained"
) -> Iterator[Figure]:
    """A matplotlib figure of so many inches, in our style, which is saved to `path` at the end of the block."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    colours = cycler("color", [tuple(np.divide(colour, 255)) for colour in STROKE_COLOURS])
    with rc_context(_STYLE | {"axes.prop_cycle": colours}):
        figure = Figure((width, height), dpi=dpi, layout=layout)
        yield figure
        make_legible(figure)
        figure.savefig(path, metadata=_signature(path))


def _signature(path: Path) -> dict[str, str] | None:
    """Marks the file as ours, so that a figure saved among drawings is not read as one."""
    key = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}.get(Path(path).suffix.lower())
    return {key: "Made by sketchexplain"} if key else None


def make_legible(artist: Artist) -> None:
    """Gives each text within `artist` a font that has its letters."""
    from matplotlib.axis import Axis
    from matplotlib.text import Text

    for axis in artist.findobj(Axis):
        # An axis writes its labels anew each time that it is drawn.
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if labels != (shown := [legible(label)[0] for label in labels]):
            axis.set_ticks(axis.get_ticklocs(), shown)
    for text in artist.findobj(Text):
        written, font = legible(text.get_text())
        text.set(text=written, parse_math=False)
        if font != usual_font():
            text.get_fontproperties().set_file(font)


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
