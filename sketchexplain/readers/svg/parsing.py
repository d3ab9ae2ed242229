"""From bytes to a tree of SVG elements, stopping as soon as a limit is passed."""

import io
import re
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sketchexplain.common.errors import BadSketch

MAX_BYTES = 16 << 20
MAX_NESTING = 100
MAX_ELEMENTS = 50_000
MAX_PATH_VALUES = 400_000  # numbers and command letters

NAMESPACE = "http://www.w3.org/2000/svg"
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_PATH_VALUE = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[A-Za-z]")
_URL = re.compile(r"""url\(\s*["']?#([^"')]+)""")


@dataclass(frozen=True)
class Document:
    """Tags have no namespace, unless it is foreign, and every link is a plain `href`."""

    root: Element
    by_id: dict[str, Element]
    name: str

    def linked(self, element: Element) -> Element | None:
        """The element that `href` names."""
        link = element.get("href", "").strip()
        return self.by_id.get(link[1:]) if link.startswith("#") else None

    def named_by(self, value: str) -> Element | None:
        """The element that a value such as `url(#id)` names."""
        found = _URL.search(value)
        return self.by_id.get(found[1]) if found else None


@dataclass
class _Size:
    name: str
    elements: int = 0
    path_values: int = 0

    def add(self, depth: int, path_values: int = 0) -> None:
        self.elements += 1
        self.path_values += path_values
        if depth > MAX_NESTING:
            raise BadSketch(
                f"{self.name}: elements nest, or refer to each other, past the limit of {MAX_NESTING} levels"
            )
        if self.elements > MAX_ELEMENTS:
            raise BadSketch(f"{self.name}: past the limit of {MAX_ELEMENTS:,} elements")
        if self.path_values > MAX_PATH_VALUES:
            raise BadSketch(f"{self.name}: its paths are past the limit of {MAX_PATH_VALUES:,} numbers and commands")


def _count_of_values(path: str) -> int:
    """Counted only as far as the limit."""
    return _PATH_VALUE.subn("", path, MAX_PATH_VALUES + 1)[1]


def parse(data: bytes, name: str) -> Document:
    """The file's elements, with styles and references not yet applied."""
    if len(data) > MAX_BYTES:
        raise BadSketch(f"{name}: the file is past the limit of {MAX_BYTES:,} bytes")
    size, depth, elements = _Size(name), 0, []
    try:
        for event, element in ElementTree.iterparse(io.BytesIO(data.lstrip()), ("start", "end")):
            depth += 1 if event == "start" else -1
            if event == "start":
                size.add(depth)
                elements.append(element)
    except BadSketch:
        raise
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # the last two come from unknown encodings
        raise BadSketch(f"{name}: damaged, or not an SVG file ({error})") from None
    for element in elements:
        element.tag = element.tag.removeprefix(f"{{{NAMESPACE}}}")
        if _XLINK_HREF in element.attrib:
            element.attrib.setdefault("href", element.attrib.pop(_XLINK_HREF))
    if elements[0].tag != "svg":
        raise BadSketch(f"{name}: not an SVG file; its root is <{elements[0].tag.rpartition('}')[2]}>")
    return Document(elements[0], {each.attrib["id"]: each for each in elements[::-1] if "id" in each.attrib}, name)


def expanded_path_values(document: Document) -> int:
    """How many numbers and commands the paths hold once every reference is followed, if that is within the limits."""
    size, waiting = _Size(document.name), [(document.root, 1)]
    while waiting:
        element, depth = waiting.pop()
        size.add(depth, _count_of_values(element.get("d" if element.tag == "path" else "points", "")))
        references = [document.named_by(element.get(key, "")) for key in ("mask", "clip-path")]
        references.append(document.linked(element) if element.tag == "use" else None)
        waiting += [(child, depth + 1) for child in (*element, *references) if child is not None]
    return size.path_values
