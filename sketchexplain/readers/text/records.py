"""From one record of JSON, or one row of a table, to a sketch."""

import json
import math
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sketchexplain.common.errors import BadSketch
from sketchexplain.common.safe_text import encodable
from sketchexplain.readers.reader import PendingSketch, attempt
from sketchexplain.readers.text.lines import check_text
from sketchexplain.sketches.sketch import Sketch

_DRAWING_KEYS = ("drawing", "strokes", "lines")
_LABEL_KEYS = ("word", "label")
# How Google's lines begin. Reading the label from there spares parsing a line that is not wanted.
_LEADING_LABEL = re.compile(r'\{"word": ?"([ -!#-\[\]-~]+)"')


def pending_line(line: str, source: str) -> PendingSketch:
    """From a line of ndjson."""
    check_text(line, source)
    leading = _LEADING_LABEL.match(line)
    if leading and leading[1].strip():
        return PendingSketch(source, leading[1].strip(), lambda: _sketch(_fields(parsed(line, source)), source))
    return pending_record(parsed(line, source), source)


def pending_record(record: Any, source: str) -> PendingSketch:
    """From an object with a `drawing`, or from the drawing alone."""
    fields = _fields(record)
    if not any(key in fields for key in _DRAWING_KEYS):
        raise _no_drawing(source)
    return PendingSketch(source, _label(fields), partial(_sketch, fields, source))


def is_stroke(value: Any) -> bool:
    """Whether a value in a JSON list is a stroke, which makes the list one drawing and not a list of drawings."""
    if isinstance(value, dict):
        keys = _fields(value).keys()
        return keys.isdisjoint(_DRAWING_KEYS + _LABEL_KEYS) and ("points" in keys or {"x", "y"} <= keys)
    first = next((item for item in value if item != []), None)
    if isinstance(first, dict):
        return _is_point(first)
    return not (isinstance(first, list) and isinstance(first[0], list | dict))


def parsed(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise invalid_json(error, source) from None


def invalid_json(error: Exception, source: str, line: int | None = None) -> BadSketch:
    if isinstance(error, RecursionError):
        return BadSketch(f"{source}: the JSON is nested too deeply to be a drawing")
    place = f" at line {line}" if line else ""
    return BadSketch(f"{source}: not valid JSON{place}, or cut short ({getattr(error, 'msg', error)})")


def _fields(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        return {"drawing": record}
    return {key.strip().lower(): value for key, value in record.items()}


def _label(fields: dict[str, Any]) -> str | None:
    """The first of `word` and `label` that is neither null nor blank. Table tools write NaN for null."""
    for key in _LABEL_KEYS:
        value = fields.get(key)
        is_nan = isinstance(value, float) and math.isnan(value)
        if isinstance(value, str | int | float) and not is_nan and str(value).strip():
            return encodable(str(value).strip())
    return None


def _sketch(fields: dict[str, Any], source: str) -> Sketch:
    drawing = next((fields[key] for key in _DRAWING_KEYS if key in fields), None)
    if isinstance(drawing, str):
        drawing = parsed(drawing, source)
    if not isinstance(drawing, list):
        raise _no_drawing(source)
    if drawing and _is_point(drawing[0]):
        drawing = [drawing]  # the points of a single stroke
    sketch = Sketch.from_drawing([_as_rows(stroke) for stroke in drawing], _label(fields), source)
    if fields.get("traced") is True:  # as `sketchexplain read` saves it
        sketch = replace(sketch, traced=True)
    parts = _parts(fields.get("parts"), drawing)
    return sketch if parts is None else replace(sketch, parts=parts)


def _no_drawing(source: str) -> BadSketch:
    return BadSketch(f'{source}: the record has no "drawing" with a list of strokes')


def _is_point(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(_fields(value).get("x"), int | float)


def _as_rows(stroke: Any) -> Any:
    """A stroke of pen apps' `{"x":, "y":}` points as `[xs, ys]`. Any other is left for `Sketch.from_drawing`."""
    if isinstance(stroke, dict):
        fields = _fields(stroke)
        if "points" not in fields:
            return [fields.get("x"), fields.get("y")]
        stroke = fields["points"]
        if isinstance(stroke, list) and all(isinstance(point, list) and len(point) >= 2 for point in stroke):
            return [[point[0] for point in stroke], [point[1] for point in stroke]]
    if isinstance(stroke, list) and stroke and isinstance(stroke[0], dict):
        points = [_fields(point) for point in stroke]
        return [[point.get("x") for point in points], [point.get("y") for point in points]]
    return stroke


def _parts(names: Any, drawing: list[Any]) -> tuple[str, ...] | None:
    """The names of the strokes that have points, if the record has one name for each stroke."""
    if isinstance(names, str):  # a table's cell
        names = attempt(parsed, names, "")
    if not isinstance(names, list) or len(names) != len(drawing):
        return None
    return tuple(encodable(str(name)) for name, stroke in zip(names, drawing, strict=True) if np.size(_as_rows(stroke)))
