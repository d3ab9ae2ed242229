"""Reading a file that a visitor opens."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

import sketchexplain as sx
from sketchexplain_cli.web.drawings import Drawing, Stroke, offered
from sketchexplain_cli.web.shelf import Shelf
from sketchexplain_cli.web.wording import without_flags

PAGE_SIZE = 12
MAX_DRAWINGS = 200_000
_SKIPPED_LISTED = 20
_NAME_BYTES = 200


@dataclass
class Upload:
    """A file's usable sketches, how many records were skipped, and the reasons for the first few."""

    sketches: list[sx.Sketch] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    skipped_count: int = 0


def page_of_file(name: str, data: bytes, first: int, shelf: Shelf, model_name: str | None) -> dict[str, Any]:
    """Some drawings from number `first` on. `refusal` says why the model cannot take the first of them, if so."""
    upload = _read(name, data, tuple(shelf.model(model_name, is_picture=False).classes))
    first = max(1, min(first, len(upload.sketches)))
    sketches = upload.sketches[first - 1 : first - 1 + PAGE_SIZE]
    refusals: list[sx.BadSketch] = []
    sx.acceptable(shelf.model(model_name, sketches[0].from_image), sx.SketchSet.of(sketches[:1]), refusals.append)
    return {
        "drawings": [_as_saved(data, sketch) or offered(sketch) for sketch in sketches],
        "first": first,
        "size": PAGE_SIZE,
        "count": len(upload.sketches),
        "skipped": upload.skipped,
        "skipped_count": upload.skipped_count,
        "refusal": without_flags(refusals[0]) if refusals else None,
    }


@lru_cache(maxsize=1)  # the page sends the file again to turn to its next drawings
def _read(name: str, data: bytes, classes: Sequence[str]) -> Upload:
    upload = Upload()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _harmless(name))
        path.write_bytes(data)

        def renamed(text: object) -> str:
            return str(text).replace(str(path), name)

        def skip(error: sx.BadSketch) -> None:
            sx.stop_point()
            upload.skipped_count += 1
            if len(upload.skipped) < _SKIPPED_LISTED:
                upload.skipped.append(renamed(error))

        try:
            for sketch in sx.read(path, MAX_DRAWINGS + 1, classes=classes, on_bad=skip):
                sx.stop_point()
                # A browser does not tell a file's folder, and the temporary one is no label.
                label = None if sketch.label == path.parent.name else sketch.label
                upload.sketches.append(replace(sketch, source=renamed(sketch.source), label=label))
        except sx.SketchExplainError as error:
            raise sx.SketchExplainError(renamed(error)) from None
    if not upload.sketches:
        raise sx.SketchExplainError(upload.skipped[0] if upload.skipped else f"{name}: it holds no drawings")
    if len(upload.sketches) > MAX_DRAWINGS:
        raise sx.SketchExplainError(f"{name}: past the page's limit of {MAX_DRAWINGS:,} drawings; use the command line")
    return upload


def _harmless(name: str) -> str:
    """A name that every file system takes. It keeps its words, which may be the label, and its suffixes."""
    plain = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", name).strip(". ") or "file"
    return plain.encode(errors="replace")[-_NAME_BYTES:].decode(errors="ignore")


def _as_saved(data: bytes, sketch: sx.Sketch) -> dict[str, Any] | None:
    """The pad as "Save as SVG" left it, with the strokes that were off. None for any other file, or an edited one."""
    if not data.startswith(b"<svg") or b"data-sketchexplain" not in data:
        return None
    try:
        strokes = [_saved_stroke(path) for path in ElementTree.fromstring(data)]
        drawing = Drawing(strokes=strokes, label=sketch.label, source=sketch.source)
        restored = drawing.sketch()
    except (ValueError, ElementTree.ParseError):
        return None
    is_same = np.array_equal(restored.pen_up, sketch.pen_up) and np.allclose(restored.points, sketch.points, atol=1e-5)
    return drawing.model_dump() if is_same else None


def _saved_stroke(path: ElementTree.Element) -> Stroke:
    points = [float(number) for number in re.sub("[ML]", " ", path.get("d", "")).split()]
    is_dot = points[:-2] == points[2:]  # which is written with its point once more
    return Stroke(points=points[:-2] if is_dot else points, off=path.get("display") == "none")
