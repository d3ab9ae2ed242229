"""CSV files for a researcher's spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sketchexplain.common.safe_text import spreadsheet_safe


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """No cell becomes a formula. The file starts with the mark by which Excel knows UTF-8."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({column: spreadsheet_safe(cell) for column, cell in row.items()} for row in rows)
