"""QuickDraw's ndjson, and JSON documents of one drawing or a list of them."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO, TextIO

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.reader import Item, attempt
from sketchexplain.readers.text import lines
from sketchexplain.readers.text.json_list import list_entries
from sketchexplain.readers.text.records import invalid_json, is_stroke, parsed, pending_line, pending_record

MAX_DOCUMENT = 256_000_000
_ENTRIES_PROBED = 20
_LIST_OF_OBJECTS = re.compile(rb"\s*\[\s*\{")
_BEGINS_WITH_LIST = re.compile(r"\s*\[")
_BEGINS_WITH_DRAWING = re.compile(r"\s*\[\s*(\{|\[\s*\[\s*\[)")


def read_ndjson(stream: BinaryIO, name: str) -> Iterator[Item]:
    """One record on each line, or a JSON list of records under another name."""
    if _LIST_OF_OBJECTS.match(lines.first_bytes(stream)):
        return read_json(stream, name)
    return _records_by_line(lines.numbered_lines(lines.as_text(stream, name)), name)


def read_json(stream: BinaryIO, name: str) -> Iterator[Item]:
    """One drawing, a list of drawings, or ndjson under another name."""
    text = lines.as_text(stream, name)
    head = _first_lines(text)
    filled = [line for line in head if line.strip()]
    if len(filled) == 2 and _is_ndjson(*filled):
        yield from _records_by_line(chain(enumerate(head, 1), lines.numbered_lines(text, len(head) + 1)), name)
    elif filled:
        document = _whole("".join(head), text, name)
        if not _is_list_of_drawings(document):
            yield _single_drawing(document, name)
            return
        for source, record in list_entries(document, name):
            yield record if isinstance(record, BadSketch) else attempt(pending_record, record, source)


def _records_by_line(numbered: Iterable[tuple[int, str]], name: str) -> Iterator[Item]:
    for number, line in numbered:
        if not line.isspace():
            yield attempt(pending_line, line, f"{name}:{number}")


def _first_lines(text: TextIO) -> list[str]:
    """Up to the second line that is not blank, or the first that is too long to be a record."""
    head: list[str] = []
    filled = 0
    while filled < 2 and (line := text.readline(lines.MAX_LINE + 1)):
        head.append(line)
        if len(line) > lines.MAX_LINE:
            break
        if not line.isspace():
            filled += 1
    return head


def _is_ndjson(first: str, second: str) -> bool:
    """Whether the first line is a record by itself. If it is damaged, the second shows what was meant."""
    if first.startswith("{") and second.startswith("{"):
        return True
    return not lines.has_too_many_values(first) and not isinstance(attempt(parsed, first, ""), BadSketch)


def _whole(head: str, text: TextIO, name: str) -> str:
    pieces, size = [head], len(head)
    while piece := text.read(1 << 20):
        pieces.append(piece)
        size += len(piece)
        if size > MAX_DOCUMENT:
            raise BadSketch(f"{name}: past the limit of {MAX_DOCUMENT:,} characters; use ndjson")
    return "".join(pieces)


def _is_list_of_drawings(document: str) -> bool:
    """The first entry that holds anything decides: a stroke, or else a drawing."""
    if not _BEGINS_WITH_LIST.match(document):
        return False
    for _, entry in islice(list_entries(document, ""), _ENTRIES_PROBED):
        if isinstance(entry, BadSketch):
            return bool(_BEGINS_WITH_DRAWING.match(document))
        if entry and isinstance(entry, list | dict):
            return not is_stroke(entry)
    return False


def _single_drawing(document: str, name: str) -> Item:
    lines.check_text(document, name)
    try:
        drawing = json.loads(document)
    except (ValueError, RecursionError) as error:
        return invalid_json(error, name, getattr(error, "lineno", None) if "\n" in document.strip() else None)
    if isinstance(drawing, list) and drawing and all(map(_is_two_by_two, drawing)):
        logging.getLogger("sketchexplain").warning(
            "%s: every stroke is two rows of two numbers. They are read as [xs, ys]; if they are two points, "
            'write each as {"x":, "y":}.',
            name,
        )
    return attempt(pending_record, drawing, name)


def _is_two_by_two(stroke: Any) -> bool:
    return isinstance(stroke, list) and [len(row) if isinstance(row, list) else 0 for row in stroke] == [2, 2]
