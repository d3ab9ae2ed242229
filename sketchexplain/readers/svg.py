"""SVG line drawings: one stroke per subpath of each visible, stroked shape, in document order."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.reader import Item, attempt
from sketchexplain.sketches.sketch import Sketch, check_size

MAX_BYTES = 16 << 20
MAX_NESTING = 100
MAX_ELEMENTS = 50_000
_MAX_PATH_CHARACTERS = 3_000_000
_CURVE_SAMPLES = 16
_LARGEST_DOT = 0.12  # of the drawing's size: a fill this small, such as an eye, is drawn as its outline
_DRAWN_ONLY_BY_REFERENCE = ("symbol", "marker", "mask", "pattern", "clipPath")


def read_svg(stream: BinaryIO, name: str) -> Iterator[Item]:
    yield attempt(_sketch, stream.read(MAX_BYTES + 1), name)


def _sketch(data: bytes, name: str) -> Sketch:
    lines: list[tuple[np.ndarray, bool]] = []
    points = 0
    for element in _visible_elements(data, name):
        stroked = _paints(element, "stroke") and element.stroke_width != 0
        if stroked or (_paints(element, "fill") and not _is_paper(element)):
            for line in _subpaths(element):
                lines.append((line, stroked))
                points += len(line)
                check_size(len(lines), points, name)
    strokes = [line for line, stroked in lines if stroked]
    if not strokes:
        raise BadSketch(f"{name}: it holds no lines{', only filled shapes; export it as PNG' * bool(lines)}")
    size = np.ptp(np.concatenate(strokes), axis=0).max()
    kept = [(line, stroked or np.ptp(line, axis=0).max() <= _LARGEST_DOT * size) for line, stroked in lines]
    if _length([line for line, keep in kept if not keep]) > _length(strokes):
        raise BadSketch(f"{name}: it is mostly filled shapes, not lines; export it as PNG")
    return Sketch.from_strokes([line for line, keep in kept if keep], source=name)


def _visible_elements(data: bytes, name: str) -> Iterator[Any]:
    import svgelements

    try:
        document = svgelements.SVG.parse(io.BytesIO(_prepared(data, name)), reify=False, on_error="raise")
        elements = list(document.elements())
    except BadSketch:
        raise
    except Exception as error:  # svgelements lets many types through on a malformed attribute
        raise BadSketch(f"{name}: damaged, or not an SVG file ({error or 'a malformed attribute'})") from None
    for element in elements:
        if element.values.get("visibility") in ("hidden", "collapse") or _is_zero(element.values.get("opacity")):
            continue
        if isinstance(element, svgelements.Shape):
            yield element
        elif isinstance(element, svgelements.Image):
            raise BadSketch(f"{name}: it holds an embedded image, not only lines; remove it, or export as PNG")
        elif isinstance(element, svgelements.Text) and (element.text or "").strip():
            raise BadSketch(f"{name}: it holds text, not only lines; remove it, or export as PNG")


def _prepared(data: bytes, name: str) -> bytes:
    """The document within our limits, arranged so that svgelements draws what a browser would."""
    if len(data) > MAX_BYTES:
        raise BadSketch(f"{name}: the file is past the limit of {MAX_BYTES:,} bytes")
    root = ElementTree.fromstring(data.lstrip())
    if _tag(root) != "svg":
        raise BadSketch(f"{name}: not an SVG file; its root is <{_tag(root)}>")
    _check_expansion(root, name)
    definitions = ElementTree.Element("defs")
    for parent in list(root.iter()):
        for child in list(parent):
            # Style sheets apply wherever they stand, and these others are never drawn where they stand.
            if _tag(child) in ("style", *_DRAWN_ONLY_BY_REFERENCE):
                parent.remove(child)
                definitions.append(child)
            if _tag(child) == "symbol":
                child.tag = "g"
            if _is_zero(child.get("opacity")):
                child.set("display", "none")
    root.insert(0, definitions)
    return ElementTree.tostring(root)


def _check_expansion(root: ElementTree.Element, name: str) -> None:
    by_id = {f"#{element.get('id')}": element for element in root.iter()}
    waiting, count, characters = [(root, 1)], 0, 0
    while waiting:
        element, depth = waiting.pop()
        count, characters = count + 1, characters + len(element.get("d", "")) + len(element.get("points", ""))
        if depth > MAX_NESTING:
            raise BadSketch(f"{name}: elements nest, or refer to each other, past the limit of {MAX_NESTING} levels")
        if count > MAX_ELEMENTS or characters > _MAX_PATH_CHARACTERS:
            raise BadSketch(
                f"{name}: past the limit of {MAX_ELEMENTS:,} elements or {_MAX_PATH_CHARACTERS:,} characters of paths"
            )
        links = [value for key, value in element.items() if key.endswith("href") and _tag(element) == "use"]
        waiting += [(child, depth + 1) for child in (*element, *(by_id[link] for link in links if link in by_id))]


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _is_zero(value: Any) -> bool:
    return bool(value) and not str(value).strip("0.% ")


def _paints(shape: Any, kind: str) -> bool:
    colour = getattr(shape, kind)
    return colour is not None and colour.value is not None and colour.alpha != 0


def _is_paper(shape: Any) -> bool:
    """A white fill, or a rectangle that is a backdrop."""
    white = min(shape.fill.red, shape.fill.green, shape.fill.blue) > 240
    return white or (shape.values.get("tag") == "rect" and not any((shape.x, shape.y)))


def _subpaths(shape: Any) -> Iterator[np.ndarray]:
    import svgelements

    # Points are transformed, not segments: svgelements cannot skew an arc.
    matrix = shape.transform
    linear, shift = np.array([[matrix.a, matrix.b], [matrix.c, matrix.d]], float), np.array([matrix.e, matrix.f], float)
    pieces: list[Any] = []
    for segment in (*shape.segments(transformed=False), svgelements.Move()):
        if not isinstance(segment, svgelements.Move) and segment.end is not None:
            pieces = pieces or [[tuple(segment.start if segment.start is not None else segment.end)]]
            if isinstance(segment, svgelements.Linear):
                pieces.append([tuple(segment.end)])
            else:
                samples = _CURVE_SAMPLES * (2 if isinstance(segment, svgelements.Arc) else 1)
                pieces.append(segment.npoint(np.linspace(0, 1, samples + 1)[1:]))
        if isinstance(segment, svgelements.Move | svgelements.Close) and pieces:
            yield np.concatenate(pieces) @ linear + shift
            pieces = []


def _length(lines: list[np.ndarray]) -> float:
    return sum(float(np.hypot(*np.diff(line, axis=0).T).sum()) for line in lines)
