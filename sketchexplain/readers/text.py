"""Drawings as text: QuickDraw's ndjson, plain JSON, and Kaggle's doodle CSV."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, BinaryIO

from sketchexplain.common.errors import BadSketch, SketchExplainError
from sketchexplain.readers.reader import Item, attempt
from sketchexplain.sketches.sketch import Sketch

MAX_LINE = 16_000_000
MAX_DOCUMENT = 256_000_000
_LINES_ABOVE_HEADER = 20


def read_ndjson(stream: BinaryIO, name: str) -> Iterator[Item]:
    return _records_by_line(enumerate(_lines(stream, name, MAX_LINE), 1), name)


def read_json(stream: BinaryIO, name: str) -> Iterator[Item]:
    """One drawing, a list of drawings, or ndjson under another name."""
    lines = _lines(stream, name, MAX_DOCUMENT)
    head: list[str] = []
    filled: list[str] = []
    while len(filled) < 2 and (line := next(lines, "")):
        head.append(line)
        filled += [line] * bool(line.strip())
    if not filled:
        return
    if len(filled) == 2 and not isinstance(attempt(_parsed, filled[0], name), BadSketch):
        yield from _records_by_line(enumerate(chain(head, lines), 1), name)
        return
    text = io.StringIO()
    for line in chain(head, lines):
        if text.write(line) and text.tell() > MAX_DOCUMENT:
            raise SketchExplainError(f"{name}: past the limit of {MAX_DOCUMENT:,} characters; use ndjson")
    document = attempt(_parsed, text.getvalue(), name)
    if isinstance(document, BadSketch):
        yield document
    elif _is_list_of_drawings(document):
        yield from (attempt(_sketch, record, f"{name}:{number}") for number, record in enumerate(document, 1))
    else:
        yield attempt(_sketch, document, name)


def read_csv(stream: BinaryIO, name: str) -> Iterator[Item]:
    """A `drawing` column of JSON, and optionally `word` or `label`. The header shows the separator."""
    lines = _lines(stream, name, MAX_LINE)
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    for above, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), 1):
        for separator in ";\t,":
            columns = [column.strip().lower() for column in next(csv.reader([line], delimiter=separator), [])]
            if "drawing" in columns:
                separator = separator if len(columns) > 1 else "\t"
                rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
                try:
                    for row in rows:
                        if any(map(str.strip, row)):
                            yield attempt(_row_sketch, columns, row, f"{name}:{above + rows.line_num}")
                except csv.Error as error:
                    raise SketchExplainError(f"{name}:{above + rows.line_num}: not valid CSV ({error})") from None
                return
    yield BadSketch(f'{name}: the table has no "drawing" column')


def _lines(stream: BinaryIO, name: str, limit: int) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    for number, line in enumerate(iter(lambda: text.readline(limit + 1), ""), 1):
        if len(line) > limit:
            raise SketchExplainError(f"{name}:{number}: the line is past the limit of {limit:,} characters")
        yield line


def _records_by_line(lines: Iterator[tuple[int, str]], name: str) -> Iterator[Item]:
    return (attempt(_line_sketch, line, f"{name}:{number}") for number, line in lines if line.strip())


def _line_sketch(line: str, source: str) -> Sketch:
    return _sketch(_parsed(line, source), source)


def _row_sketch(columns: list[str], row: list[str], source: str) -> Sketch:
    if any(row[len(columns) :]) or any(columns[len(row) :]):
        raise BadSketch(f"{source}: the row has {len(row)} fields, but the header has {len(columns)}")
    return _sketch(dict(zip(columns, row, strict=False)), source)


def _parsed(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        line = (
            f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) and text.strip().count("\n") else ""
        )
        raise BadSketch(f"{source}: not valid JSON{line}, or cut short ({getattr(error, 'msg', error)})") from None
    except RecursionError:
        raise BadSketch(f"{source}: the JSON is nested too deeply to be a drawing") from None


def _is_list_of_drawings(document: Any) -> bool:
    """A drawing is three lists deep, so a list of drawings is four deep or holds objects."""

    def depth(value: Any, most: int) -> int:
        return (
            1 + max((depth(item, most - 1) for item in value[:3]), default=0) if most and isinstance(value, list) else 0
        )

    return isinstance(document, list) and (depth(document, 4) == 4 or any(isinstance(item, dict) for item in document))


def _sketch(record: Any, source: str) -> Sketch:
    """From an object with a `drawing`, or from the drawing alone."""
    fields = (
        {key.strip().lower(): value for key, value in record.items()}
        if isinstance(record, dict)
        else {"drawing": record}
    )
    drawing = fields.get("drawing")
    if isinstance(drawing, str):
        drawing = _parsed(drawing, source)
    if not isinstance(drawing, list):
        raise BadSketch(f'{source}: the record has no "drawing" with a list of strokes')
    label = fields.get("word", fields.get("label"))
    sketch = Sketch.from_drawing(drawing, None if label is None else str(label).strip(), source)
    return replace(sketch, parts=tuple(map(str, parts))) if isinstance(parts := fields.get("parts"), list) else sketch
