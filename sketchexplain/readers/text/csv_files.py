"""Kaggle's doodle tables: a `drawing` column of JSON, and optionally `word` or `label`."""

import csv
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.reader import Item, PendingSketch, attempt
from sketchexplain.readers.text import lines
from sketchexplain.readers.text.records import pending_record

_LINES_ABOVE_HEADER = 20
_LONGEST_HEADER = 100_000

NumberedLine = tuple[int, str]


class _Lines(Iterator[NumberedLine]):
    """Numbered lines, of which some may be put back to be read again."""

    def __init__(self, numbered: Iterator[NumberedLine]) -> None:
        self.numbered = numbered
        self.waiting: deque[NumberedLine] = deque()

    def __next__(self) -> NumberedLine:
        return self.waiting.popleft() if self.waiting else next(self.numbered)

    def put_back(self, taken: list[NumberedLine]) -> None:
        self.waiting.extendleft(reversed(taken))


@dataclass(frozen=True)
class _Table:
    columns: list[str]
    separator: str

    def cells(self, row: str) -> list[str] | None:
        """The cells of a row's text, or None if it ends inside quotes."""
        reader = csv.reader([row, ""], delimiter=self.separator, skipinitialspace=True)
        try:
            cells = next(reader)
        except csv.Error:
            return None
        return cells if reader.line_num == 1 else None

    def is_whole_row(self, line: str) -> bool:
        cells = self.cells(line) if not attempt(lines.check_text, line, "") else None
        place = self.columns.index("drawing")
        return cells is not None and len(cells) == len(self.columns) and cells[place].lstrip().startswith("[")


def read_csv(stream: BinaryIO, name: str) -> Iterator[Item]:
    """A row is named by the line on which it begins."""
    numbered = lines.numbered_lines(lines.as_text(stream, name))
    csv.field_size_limit(max(2 * lines.MAX_LINE, csv.field_size_limit()))
    table = next(filter(None, (_table_headed(line) for _, line in islice(numbered, _LINES_ABOVE_HEADER))), None)
    if table is None:
        raise BadSketch(f'{name}: the table has no "drawing" column')
    remaining = _Lines(numbered)
    for number, line in remaining:
        row = attempt(_row, line, remaining, table, f"{name}:{number}")
        if row is not None:
            yield row


def _table_headed(line: str) -> _Table | None:
    """The table, if this line is its header. The header shows the separator."""
    for separator in ";\t,":
        cells = _Table([], separator).cells(line) if len(line) < _LONGEST_HEADER else None
        columns = [cell.strip().lower() for cell in cells or ()]
        if "drawing" in columns:
            return _Table(columns, separator if len(columns) > 1 else "\t")
    return None


def _row(line: str, remaining: _Lines, table: _Table, source: str) -> PendingSketch | None:
    """The record that begins with this line, or None for a blank row."""
    lines.check_text(line, source)
    if line.count(table.separator) > lines.MAX_VALUES:
        raise lines.too_large(source)
    cells = table.cells(line)
    if cells is None:
        cells = _row_of_several_lines(line, remaining, table, source)
    if not any(map(str.strip, cells)):
        return None
    if any(cells[len(table.columns) :]) or any(table.columns[len(cells) :]):
        raise BadSketch(f"{source}: the row has {len(cells)} fields, but the header has {len(table.columns)}")
    return pending_record(dict(zip(table.columns, cells, strict=False)), source)


def _row_of_several_lines(first: str, remaining: _Lines, table: _Table, source: str) -> list[str]:
    """Quotes that stay open mean a line break inside a cell, or a row that was cut, which must not swallow the next."""
    taken: list[NumberedLine] = []
    size = len(first)
    for number, line in remaining:
        taken.append((number, line))
        size += len(line)
        if size > lines.MAX_LINE or table.is_whole_row(line):
            break
        if '"' in line and table.cells('"' + line) is not None:  # this line closes the quotes
            text = first + "".join(line for _, line in taken)
            cells = table.cells(text) if not attempt(lines.check_text, text, source) else None
            if cells is not None and _is_strictly_valid(text, table):
                return cells
            break
    remaining.put_back(taken)
    raise BadSketch(f"{source}: the row is cut short; its quotes are not closed")


def _is_strictly_valid(row: str, table: _Table) -> bool:
    """Two cut rows make a pair of quotes too, but text follows the second quote."""
    try:
        next(csv.reader([row], delimiter=table.separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
