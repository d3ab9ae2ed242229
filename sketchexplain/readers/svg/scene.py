"""A document as a flat list of painted shapes on a page."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import numpy as np

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.svg import outlines
from sketchexplain.readers.svg.outlines import Units
from sketchexplain.readers.svg.parsing import Document, expanded_path_values
from sketchexplain.readers.svg.styles import INHERITED, Rgba, colour_of
from sketchexplain.sketches.sketch import MAX_POINTS

_CURVE_SAMPLES = 16
_WINDOW = Units(1000, 1000)  # what percentages refer to in a document that states no size
_DEFAULT_STYLE = {"fill": "black", "stroke": "none", "color": "black", "stroke-width": "1"}


@dataclass(frozen=True)
class Shape:
    """`lines` are [points, 2] in the page's pixels. `is_cut` says that a clip or a mask may hide some of them."""

    lines: list[np.ndarray]
    stroke: Rgba | None
    fill: Rgba | None
    pen_width: float
    is_cut: bool


@dataclass(frozen=True)
class Scene:
    """`shapes` are in the order of painting. `page` is a width and height, or None if the page has no edges."""

    shapes: list[Shape]
    page: tuple[float, float] | None
    background: Rgba | None


@dataclass(frozen=True)
class _Context:
    """What an element takes from those around it."""

    document: Document
    curve_samples: int
    matrix: np.ndarray
    units: Units
    style: dict[str, str]
    opacity: float = 1
    is_cut: bool = False


def scene_of(document: Document) -> Scene:
    """The shapes of a document whose styles have been applied."""
    root, page = document.root, _page(document.root)
    # A curve takes about seven values. A file of very many curves has small ones, which need fewer points.
    curve_samples = min(_CURVE_SAMPLES, max(2, 7 * MAX_POINTS // (expanded_path_values(document) + 1)))
    context = _entered(root, _Context(document, curve_samples, np.eye(3), _WINDOW, _DEFAULT_STYLE))
    matrix, units = outlines.viewport(root, *(page or (_WINDOW.width, _WINDOW.height)), context.units.font_size)
    context = replace(context, matrix=matrix, units=units)
    shapes = [shape for child in root for shape in _shapes(child, context)]
    return Scene(shapes, page, colour_of(root.get("background-color") or root.get("background", "")))


def _page(root: Element) -> tuple[float, float] | None:
    width, height = (_WINDOW.length(root.get(side), 0) for side in ("width", "height"))
    if width > 0 and height > 0:
        return width, height
    if box := outlines.view_box(root):
        scale = max(width / box[2], height / box[3]) if max(width, height) > 0 else 1
        return box[2] * scale, box[3] * scale
    return None


def _shapes(element: Element, outer: _Context, use: Element | None = None) -> Iterator[Shape]:
    context = _entered(element, outer)
    if element.get("display") == "none" or context.opacity == 0:
        return
    is_shown, name = context.style.get("visibility", "visible") == "visible", context.document.name
    if element.tag in outlines.SHAPES and is_shown:
        yield from _painted(element, context)
    elif element.tag == "image" and is_shown:
        raise BadSketch(f"{name}: it holds an embedded image, not only lines; remove it, or export as PNG")
    elif element.tag == "text" and is_shown and "".join(element.itertext()).strip():
        raise BadSketch(f"{name}: it holds text, not only lines; remove it, or export as PNG")
    elif element.tag == "use" and (used := context.document.linked(element)) is not None:
        moved = outlines.translation(*context.units.point(element, "x", "y")) @ context.matrix
        yield from _shapes(used, replace(context, matrix=moved), element)
    elif element.tag == "svg" or (element.tag == "symbol" and use is not None):
        context = _in_viewport(element, use, context)
        for child in element:
            yield from _shapes(child, context)
    elif element.tag in ("g", "a"):
        for child in element:
            yield from _shapes(child, context)
    elif element.tag == "switch":
        for child in [child for child in element if "requiredExtensions" not in child.attrib][:1]:
            yield from _shapes(child, context)


def _entered(element: Element, outer: _Context) -> _Context:
    own = {
        name: value for name, value in element.items() if name in INHERITED and value not in ("", "inherit", "unset")
    }
    size = outer.units.font_size
    return _Context(
        outer.document,
        outer.curve_samples,
        outlines.own_transform(element, outer.units) @ outer.matrix if "transform" in element.attrib else outer.matrix,
        Units(outer.units.width, outer.units.height, outer.units.length(own.get("font-size"), size, size)),
        outer.style | own,
        outer.opacity * _share(element.get("opacity")),
        outer.is_cut or "url(" in element.get("mask", "") or _is_clipped(element, outer),
    )


def _is_clipped(element: Element, outer: _Context) -> bool:
    """Some editors clip every drawing to its whole page, which hides nothing and need not be rendered."""
    clip = outer.document.named_by(element.get("clip-path", ""))
    if clip is None:
        return False
    is_plain = len(clip) == 1 and set(clip.keys()) == {"id"} and set(clip[0].keys()) <= {"width", "height", "fill"}
    if not is_plain or "transform" in element.attrib or element not in outer.document.root:
        return True
    return [0, 0, *outer.units.point(clip[0], "width", "height")] != outlines.view_box(outer.document.root)


def _in_viewport(element: Element, use: Element | None, context: _Context) -> _Context:
    sizes, outer = element.attrib | (use.attrib if use is not None else {}), context.units
    width = outer.length(sizes.get("width"), outer.width, outer.width)
    height = outer.length(sizes.get("height"), outer.height, outer.height)
    matrix, units = outlines.viewport(element, width, height, outer.font_size)
    matrix = matrix @ outlines.translation(*outer.point(element, "x", "y")) @ context.matrix
    return replace(context, matrix=matrix, units=units, is_cut=True)


def _painted(element: Element, context: _Context) -> Iterator[Shape]:
    linear, shift = context.matrix[:2, :2], context.matrix[2, :2]
    pen_width = context.units.length(context.style["stroke-width"], context.units.diagonal, 1)
    if element.get("vector-effect") != "non-scaling-stroke":
        pen_width *= math.sqrt(abs(linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0]))
    stroke = _paint("stroke", context) if pen_width > 0 else None
    fill = _paint("fill", context)
    if (stroke or fill) and (lines := outlines.subpaths(element, context.units, context.curve_samples)):
        fill = fill if max(map(len, lines)) > 2 else None
        yield Shape([line @ linear + shift for line in lines], stroke, fill, pen_width, context.is_cut)


def _paint(kind: str, context: _Context) -> Rgba | None:
    value = context.style[kind]
    if value.lower() == "currentcolor":
        value = context.style["color"]
    colour = _gradient_colour(value, context.document) if value.startswith("url(") else colour_of(value)
    if colour is None:
        return None
    alpha = colour[3] * context.opacity * _share(context.style.get(f"{kind}-opacity"))
    return (*colour[:3], alpha) if alpha > 0 else None


def _gradient_colour(value: str, document: Document) -> Rgba | None:
    """The mean of a gradient's stops. A pattern, such as a whiteboard's grid, has none and is not ink."""
    gradient = document.named_by(value)
    if gradient is None:
        return colour_of(value.partition(")")[2])
    template = document.linked(gradient)
    stops = gradient.findall("stop") or (template.findall("stop") if template is not None else [])
    colours = [colour_of(stop.get("stop-color", "")) or (0, 0, 0, 1) for stop in stops]
    return tuple(np.mean(colours, axis=0).tolist()) if colours else None


def _share(text: str | None) -> float:
    return min(1, max(0, _WINDOW.length(text, 1, 1)))
