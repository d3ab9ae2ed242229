"""Rows of captioned panels as a PDF, an SVG or a PNG of a set width."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.drawing.panels import Panel
from sketchexplain.drawing.plots import chart

# All in inches.
_PAGE_HEIGHT, _LARGEST_CELL, _GAP, _TEXT_LINE = 8.5, 1.7, 0.05, 0.115
_FONT_POINTS, _PRINT_DPI = 6.5, 300
_LETTERS_PER_INCH = 19


class Cell(NamedTuple):
    panel: Panel | None
    heading: str
    caption: str


def rows_that_fit(inches: float, cells_across: int) -> int:
    """About how many rows of captioned cells fit on one page."""
    return int(_PAGE_HEIGHT / (min(_LARGEST_CELL, inches / cells_across) + 2 * _TEXT_LINE))


def save_grid(rows: Sequence[Sequence[Cell]], path: Path, inches: float) -> None:
    if path.suffix.lower() not in (".pdf", ".svg", ".png"):
        raise SketchExplainError(f"{path}: a figure's name must end in .pdf, .svg or .png")
    if path.exists():
        raise SketchExplainError(f"{path}: exists already, and is not overwritten; remove it, or choose another name")
    across = max(map(len, rows))
    pitch = min(_LARGEST_CELL, inches / across)
    side, margin = pitch - _GAP, (inches - across * pitch + _GAP) / 2
    above = [_text_height([cell.heading for cell in row]) for row in rows]
    below = [_text_height([cell.caption for cell in row]) for row in rows]
    height = sum(above) + sum(below) + len(rows) * pitch + _GAP

    path.parent.mkdir(parents=True, exist_ok=True)
    with chart(path, inches, height, dpi=_PRINT_DPI, layout=None) as figure:
        bottom = height
        for row, heading_room, caption_room in zip(rows, above, below, strict=True):
            bottom -= heading_room + pitch
            for place, cell in enumerate(row):
                left = margin + place * pitch
                if cell.panel:
                    cell.panel.draw_on(figure.add_axes((left / inches, bottom / height, side / inches, side / height)))
                texts = [(cell.heading, bottom + side + 0.02, "bottom"), (cell.caption, bottom - 0.03, "top")]
                for text, y, anchor in texts:
                    middle = (left + side / 2) / inches
                    figure.text(middle, y / height, _fitted(text, pitch), ha="center", va=anchor, size=_FONT_POINTS)
            bottom -= caption_room


def _text_height(texts: Sequence[str]) -> float:
    return _TEXT_LINE * max(len(text.splitlines()) for text in texts)


def _fitted(text: str, inches: float) -> str:
    """Each line shortened in the middle, since names that are alike mostly differ at their ends."""
    most = max(4, round(inches * _LETTERS_PER_INCH))
    lines = text.splitlines()
    return "\n".join(
        line if len(line) <= most else f"{line[: (most - 1) // 2]}…{line[-(most // 2) :]}" for line in lines
    )
