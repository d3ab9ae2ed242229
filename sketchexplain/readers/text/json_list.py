"""A JSON list, one entry at a time. `json.loads` would build all of it, at up to 50 times the size of its text."""

import json
import re
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.reader import attempt
from sketchexplain.readers.text import lines
from sketchexplain.readers.text.records import invalid_json, parsed

_USUAL_ENTRY = 1 << 13
_SPACE = re.compile(r"\s*")
_END = re.compile(r"\]\s*\Z")
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|([\[{])|([\]}])')
_DECODER = json.JSONDecoder()


def list_entries(document: str, name: str) -> Iterator[tuple[str, Any]]:
    """The source of each entry of the list in `document`, and its value or `BadSketch`."""
    place = _after_space(document, 0)
    for number in count(1):
        source = f"{name}:{number}"
        continues = document.startswith("[" if number == 1 else ",", place)
        start = _after_space(document, place + 1) if continues else place
        if _END.match(document, start):
            return
        found = attempt(_entry_at, document, start, source) if continues else _unfinished(source)
        if isinstance(found, BadSketch):
            yield source, found
            return
        value, end = found
        yield source, value
        place = _after_space(document, end)


def _entry_at(document: str, start: int, source: str) -> tuple[Any, int]:
    """The value or `BadSketch` at `start`, and where it ends. It raises if the entry has no end."""
    try:
        value, size = _DECODER.raw_decode(document[start : start + _USUAL_ENTRY])
    except RecursionError as error:
        raise invalid_json(error, source) from None
    except ValueError:  # long or damaged, so it is measured before it is built
        end = _closing_bracket(document, start)
        text = document[start : min(end or len(document), start + lines.MAX_LINE + 1)]
        if end is None:
            raise _unfinished(source, lines.has_too_many_values(text)) from None
        return attempt(lines.check_text, text, source) or attempt(parsed, text, source), end
    return attempt(lines.check_text, document[start : start + size], source) or value, start + size


def _unfinished(source: str, is_large: bool = False) -> BadSketch:
    cause = "cut short, or far past the limit of a drawing's size" if is_large else "not valid JSON, or cut short"
    return BadSketch(f"{source}: {cause}; the rest of the list is not read")


def _closing_bracket(document: str, start: int) -> int | None:
    depth = 0
    for token in islice(_STRING_OR_BRACKET.finditer(document, start), 3 * lines.MAX_VALUES):
        opening, closing = token.groups()
        if opening:
            depth += 1
        elif closing:
            depth -= 1
        if depth <= 0:
            return token.end() if depth == 0 else None
    return None


def _after_space(text: str, place: int) -> int:
    space = _SPACE.match(text, place)
    return space.end() if space else place
