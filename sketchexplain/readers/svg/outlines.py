"""The geometry of one element: lengths, transforms, and shapes as lines of points."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import svgelements

SHAPES = ("path", "line", "polyline", "polygon", "rect", "circle", "ellipse")
_PIXELS_PER_INCH = 96


@dataclass(frozen=True)
class Units:
    """What percentages and ems refer to."""

    width: float
    height: float
    font_size: float = 16

    def length(self, text: str | None, whole: float, default: float = 0) -> float:
        """In pixels, where 100% is `whole`. Anything that is no length, such as `auto`, gives the default."""
        if not text or not any(character.isdigit() for character in text):
            return default
        with suppress(ValueError):
            return float(text)
        length = svgelements.Length(text.lower().replace("rem", "pc"))  # both are 16 pixels
        value = length.value(_PIXELS_PER_INCH, float(whole), self.font_size, self.font_size / 2)
        return value if isinstance(value, float) else default

    def point(self, element: Element, x: str, y: str) -> tuple[float, float]:
        """The lengths that two attributes give, across and down."""
        return self.length(element.get(x), self.width), self.length(element.get(y), self.height)

    @property
    def diagonal(self) -> float:
        return math.hypot(self.width, self.height) / math.sqrt(2)


def translation(x: float, y: float) -> np.ndarray:
    """Matrices here are [3, 3], and are applied as `[x, y, 1] @ matrix`."""
    return np.array([[1, 0, 0], [0, 1, 0], [x, y, 1]], float)


def own_transform(element: Element, units: Units) -> np.ndarray:
    """The element's `transform`, about its `transform-origin`."""
    places = {"left": "0", "top": "0", "center": "50%", "right": "100%", "bottom": "100%"}
    x, y, *_ = [places.get(word, word) for word in element.get("transform-origin", "0 0").split()] + ["50%"] * 2
    left, top = units.length(x, units.width), units.length(y, units.height)
    return translation(-left, -top) @ _matrix(element.attrib["transform"], units) @ translation(left, top)


def view_box(element: Element) -> list[float] | None:
    """Left, top, width and height."""
    with suppress(ValueError):
        box = [float(number) for number in element.get("viewBox", "").replace(",", " ").split()]
        if len(box) == 4 and min(box[2:]) > 0:
            return box
    return None


def viewport(element: Element, width: float, height: float, font_size: float) -> tuple[np.ndarray, Units]:
    """The matrix that fits an element's `viewBox` to a width and height, and the units that hold inside it."""
    box = view_box(element)
    if box is None:
        return np.eye(3), Units(width, height, font_size)
    units = Units(box[2], box[3], font_size)
    fitting = svgelements.Viewbox.viewbox_transform(0, 0, width, height, *box, element.get("preserveAspectRatio"))
    return _matrix(fitting, units), units


def _matrix(text: str, units: Units) -> np.ndarray:
    matrix = svgelements.Matrix(text, ppi=_PIXELS_PER_INCH, width=units.width, height=units.height, font_size=16)
    return np.array([[matrix.a, matrix.b, 0], [matrix.c, matrix.d, 0], [matrix.e, matrix.f, 1]], float)


def subpaths(element: Element, units: Units, curve_samples: int) -> list[np.ndarray]:
    """One [points, 2] line for each subpath of a shape, before any transform."""
    if element.tag == "line":
        return [np.array([units.point(element, "x1", "y1"), units.point(element, "x2", "y2")])]
    lines: list[np.ndarray] = []
    pieces: list[Any] = []
    for segment in (*_segments(element, units), svgelements.Move()):
        if not isinstance(segment, svgelements.Move) and segment.end is not None:
            pieces = pieces or [[tuple(segment.end if segment.start is None else segment.start)]]
            if isinstance(segment, svgelements.Linear):
                pieces.append([(segment.end.x, segment.end.y)])
            elif isinstance(segment, svgelements.CubicBezier):  # by far the commonest curve, and much quicker so
                controls = (segment.start, segment.control1, segment.control2, segment.end)
                pieces.append(_cubic_weights(curve_samples) @ [(point.x, point.y) for point in controls])
            else:
                samples = curve_samples * (2 if isinstance(segment, svgelements.Arc) else 1)
                pieces.append(segment.npoint(np.arange(1, samples + 1) / samples))
        if isinstance(segment, svgelements.Move | svgelements.Close) and pieces:
            lines.append(np.concatenate(pieces))
            pieces = []
    return lines


@cache
def _cubic_weights(samples: int) -> np.ndarray:
    t = np.linspace(0, 1, samples + 1)[1:, None]
    return np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])


def _segments(element: Element, units: Units) -> list[Any]:
    if element.tag in ("circle", "ellipse"):
        radius = units.length(element.get("r"), units.diagonal)
        across, down = (radius, radius) if element.tag == "circle" else _radii(element, units)
        if min(across, down) <= 0:
            return []
        return svgelements.Ellipse(*units.point(element, "cx", "cy"), across, down).segments()
    if element.tag == "rect":
        size = units.point(element, "width", "height")
        if min(size) <= 0:
            return []
        return svgelements.Rect(*units.point(element, "x", "y"), *size, *_radii(element, units)).segments()
    text = element.get("d", "") if element.tag == "path" else "M" + element.get("points", "")
    path = svgelements.Path()
    with suppress(ValueError, TypeError):  # a browser draws a path up to its first mistake
        path.parse(text + ("Z" if element.tag == "polygon" else ""))
    return path.segments(transformed=False)


def _radii(element: Element, units: Units) -> tuple[float, float]:
    """`rx` and `ry`, of which either stands in for the other."""
    across, down = units.point(element, "rx", "ry")
    return (across if "rx" in element.attrib else down), (down if "ry" in element.attrib else across)
