"""Drawing a part of the page with resvg, to learn what a browser would show there."""

import copy
import io
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.svg.outlines import SHAPES
from sketchexplain.readers.svg.parsing import NAMESPACE, Document
from sketchexplain.readers.svg.scene import Scene

# Nothing else reaches the renderer. Images could name other files, and filters and patterns can take any time.
_RENDERED = {
    *SHAPES, "svg", "g", "a", "switch", "defs", "use", "symbol", "clipPath", "mask", "linearGradient", "radialGradient",
    "stop",
}  # fmt: skip
_IGNORED_ATTRIBUTES = ("stroke-dasharray", "filter", "background", "background-color")


@dataclass(frozen=True)
class View:
    """A picture of the page, whose top left corner is at `origin`, with `scale` pixels to each of the page's."""

    picture: Image.Image
    origin: np.ndarray
    scale: float


def rendered(document: Document, scene: Scene, around: np.ndarray, paper: np.ndarray, side: int = 640) -> View:
    """The part of the page that holds the points `around` [points, 2], on paper of a colour [3] from 0 to 1."""
    import resvg_py

    margin = 0.05 * np.ptp(around, axis=0).max() or 1.0
    origin, size = around.min(axis=0) - margin, np.ptp(around, axis=0) + 2 * margin
    scale = side / size.max()
    width, height = np.ceil(size * scale).astype(int).tolist()
    box = " ".join(map(str, [*origin.tolist(), width / scale, height / scale]))
    frame = ElementTree.Element("svg", xmlns=NAMESPACE, width=str(width), height=str(height), viewBox=box)
    frame.append(_plain_copy(document, scene))
    background = "rgb({},{},{})".format(*np.rint(255 * paper).astype(int))
    try:
        text = ElementTree.tostring(frame, "unicode")
        png = resvg_py.svg_to_bytes(text, background=background, skip_system_fonts=True, dpi=96)
    except ValueError as error:
        raise BadSketch(f"{document.name}: damaged; it cannot be drawn ({error})") from None
    return View(Image.open(io.BytesIO(png)).convert("RGB"), origin, scale)


def _plain_copy(document: Document, scene: Scene) -> ElementTree.Element:
    root = copy.deepcopy(document.root)
    for element in root.iter():
        element[:] = [child for child in element if child.tag in _RENDERED]
        for name in _IGNORED_ATTRIBUTES:
            element.attrib.pop(name, None)
    for name in ("x", "y", "transform"):
        root.attrib.pop(name, None)
    width, height = scene.page or (1000, 1000)
    root.attrib.update(width=str(width), height=str(height), overflow="hidden" if scene.page else "visible")
    root.attrib.setdefault("font-size", "16")
    return root
