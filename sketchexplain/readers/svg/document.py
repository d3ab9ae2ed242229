"""Reading one SVG file."""

import numpy as np
from PIL import Image

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.pictures.image import sketch_from_image
from sketchexplain.readers.pictures.ink import line_width
from sketchexplain.readers.reader import attempt
from sketchexplain.readers.svg import paint, visibility
from sketchexplain.readers.svg.joining import as_drawn
from sketchexplain.readers.svg.lines import Line, points_of, total_length
from sketchexplain.readers.svg.parsing import Document, parse
from sketchexplain.readers.svg.rendering import rendered
from sketchexplain.readers.svg.scene import Scene, scene_of
from sketchexplain.readers.svg.styles import apply_styles
from sketchexplain.sketches.sketch import MAX_COORDINATE, Sketch, check_size
from sketchexplain.sketches.tracing import traced

_OWN_FILE_MARK = "data-sketchexplain"  # on the root of a file that holds exactly one path for each stroke
_WIDEST_PEN = 0.08  # of the drawing's size


def svg_picture(data: bytes, name: str) -> Image.Image:
    """The drawing as a browser shows it."""
    document, scene = _opened(data, name)
    paper, lines = _ink_on_page(scene, name)
    return rendered(document, scene, points_of(lines), paper).picture


def svg_sketch(data: bytes, name: str) -> Sketch:
    """The strokes that the file shows, or a `BadSketch` is raised."""
    document, scene = _opened(data, name)
    paper, lines = _ink_on_page(scene, name)
    if _OWN_FILE_MARK in document.root.attrib:
        # A dot is written with its point once more than it has, since a lone "M x y" would not show.
        return Sketch.from_strokes([line.points if line.length else line.points[:-1] for line in lines], source=name)
    lines = paint.without_colouring(lines, paper)
    if any(line.is_fill for line in lines) and (sketch := _traced_from_fills(document, scene, paper, lines)):
        return sketch
    needs_rendering, lines = visibility.may_be_hidden(scene, lines), as_drawn(lines)
    if needs_rendering:
        check_size(len(lines), 0, name)
        lines = visibility.shown_in(rendered(document, scene, points_of(lines), paper, side=400), lines)
    if not lines:
        raise BadSketch(f"{name}: all of its lines are hidden")
    return Sketch.from_strokes([line.points for line in lines], source=name)


def _opened(data: bytes, name: str) -> tuple[Document, Scene]:
    document = parse(data, name)
    try:
        with np.errstate(all="ignore"):
            apply_styles(document)
            scene = scene_of(document)
    except BadSketch:
        raise
    except Exception:  # the libraries let many types through on a malformed attribute
        raise BadSketch(f"{name}: damaged; a transform, length or style is malformed") from None
    for shape in scene.shapes:
        if not (shape.pen_width < MAX_COORDINATE and np.abs(np.concatenate(shape.lines)).max() < MAX_COORDINATE):
            raise BadSketch(f"{name}: a coordinate is NaN, infinite or missing")
    return document, scene


def _ink_on_page(scene: Scene, name: str) -> tuple[np.ndarray, list[Line]]:
    paper, lines = paint.paper_and_ink(scene)
    if not lines:
        raise BadSketch(f"{name}: it holds no lines")
    if not (lines := visibility.on_page(lines, scene.page)):
        raise BadSketch(f"{name}: all of its lines are off the page")
    return paper, lines


def _traced_from_fills(document: Document, scene: Scene, paper: np.ndarray, lines: list[Line]) -> Sketch | None:
    """Where lines were exported as the thin shapes that they fill, those are traced like a picture's."""
    fills, stroked = paint.large_fills(lines), total_length([line for line in lines if not line.is_fill])
    outlined = total_length([fill for fill in fills if paint.is_pen_outline(fill)])
    is_mostly_filled = not stroked or total_length(fills) > stroked
    if not is_mostly_filled and outlined <= 0.2 * stroked:
        return None
    picture = rendered(document, scene, points_of(lines), paper).picture
    ink = np.abs(np.asarray(picture) - 255 * paper).max(axis=2) > 32
    if line_width(ink) < _WIDEST_PEN * max(picture.size):
        found = attempt(sketch_from_image, picture, None, document.name)
        if isinstance(found, Sketch):
            return traced(found)
    if is_mostly_filled:
        raise BadSketch(f"{document.name}: it is mostly filled shapes, not lines; export it as PNG")
    return None
