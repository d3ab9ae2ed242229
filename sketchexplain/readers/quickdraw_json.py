"""QuickDraw's ndjson, raw or simplified: one `{"word": ..., "drawing": ...}` per line."""

import io
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from sketchexplain.errors import BadSketch, SketchExplainError
from sketchexplain.readers.reader import Item
from sketchexplain.sketch import Sketch

MAX_LINE = 16_000_000


def text_lines(stream: BinaryIO, name: str) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise SketchExplainError(f"{name}:{number}: the line is past the limit of {MAX_LINE:,} characters")
        yield line


def read_ndjson(stream: BinaryIO, name: str) -> Iterator[Item]:
    for number, line in enumerate(text_lines(stream, name), 1):
        if line.strip():
            source = f"{name}:{number}"
            try:
                yield sketch_from_record(parse_json(line, source), source)
            except BadSketch as error:
                yield error


def parse_json(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise BadSketch(f"{source}: not valid JSON, or cut short ({getattr(error, 'msg', error)})") from None
    except RecursionError:
        raise BadSketch(f"{source}: the JSON is nested too deeply to be a drawing") from None


def sketch_from_record(record: Any, source: str) -> Sketch:
    """From an object with a `drawing`, or from the drawing alone."""
    fields = {"drawing": record}
    if isinstance(record, dict):
        fields = {key.strip().lower(): value for key, value in record.items()}
    if not isinstance(fields.get("drawing"), list):
        raise BadSketch(f'{source}: the record has no "drawing" with a list of strokes')
    label = fields.get("word", fields.get("label"))
    return Sketch.from_drawing(fields["drawing"], None if label in (None, "") else str(label).strip(), source)
